"""Register two images: prepare them, find the start, solve the levels, and estimate the error."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from kernatomy.compute.device import array_library, record_on_host
from kernatomy.compute.progress import Progress, part_of
from kernatomy.compute.threads import thread_map, use_threads
from kernatomy.errors import InputError
from kernatomy.geometry.identity import Ends
from kernatomy.geometry.image import Image
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.transform import Affine, Registered, Transform
from kernatomy.kernels.base import Kernel
from kernatomy.kernels.expansion import KernelTransform
from kernatomy.registration.deformable import adapted, as_rigid, finished, from_start
from kernatomy.registration.guides import Guides
from kernatomy.registration.memory import require_memory
from kernatomy.registration.objective.equalisation import at_each_scale
from kernatomy.registration.objective.losses import loss_named
from kernatomy.registration.objective.pair import Pair
from kernatomy.registration.objective.problem import Term
from kernatomy.registration.objective.terms.contact import contact
from kernatomy.registration.prepare.scans import Scan, prepare
from kernatomy.registration.quality.assessment import Quality, Scoring, assess
from kernatomy.registration.quality.uncertainty import estimate
from kernatomy.registration.result import Registration
from kernatomy.registration.settings import Settings
from kernatomy.registration.solve.composed import solve_composed
from kernatomy.registration.solve.continuing import as_levels, continued, corrected
from kernatomy.registration.solve.level import Journal, LevelSolver, descend
from kernatomy.registration.solve.schedule import schedule
from kernatomy.registration.solve.sparsity import zero_counts
from kernatomy.registration.solve.stochastic import descend_on_samples
from kernatomy.registration.start.hypotheses import given_start, searched_start
from kernatomy.registration.start.polishing import polished
from kernatomy.registration.start.search import Search, stored_turn

_UNGUIDED, _UNSCORED = Guides(), Scoring()


def register(
    fixed: Image,
    moving: Image,
    settings: Settings,
    *,
    kernel: Kernel | Sequence[Kernel] | None = None,
    regions: Image | Partition | None = None,
    fixed_mask: Image | None = None,
    moving_mask: Image | None = None,
    weights: Image | None = None,
    initial: Transform | None = None,
    guides: Guides = _UNGUIDED,
    terms: Sequence[Term] = (),
    check: bool = False,
    device: str = "cpu",
    progress: Progress | None = None,
) -> Registration:
    """The motion from `fixed` to `moving`. The public `register` in `workflows` explains the arguments."""
    started, xp = time.perf_counter(), array_library(device)
    _require_usable(fixed, moving, regions, initial)
    if settings.model != "deformable" and (kernel or regions or weights or terms or guides.terms):
        raise InputError(f"a {settings.model} registration takes no kernel, regions, weights, guides or terms")
    require_memory(fixed, moving, settings)
    with use_threads(None if xp is np else 1):  # one thread feeds a GPU
        scans = _prepared(fixed, moving, fixed_mask, moving_mask, settings.loss, xp)
        subject, turn = scans[0].image.grid, stored_turn(fixed.grid, moving.grid)
        given = Partition.from_labels(regions) if isinstance(regions, Image) else regions
        base = as_levels(initial, scans[0], _finest_lattice(settings, scans[0]), given) if initial else None
        search = Search(scans[0], scans[1])
        if base or settings.start == "none":
            start = given_start(search, settings, (base or Affine(np.eye(subject.ndim + 1))).deformation)
        else:
            start = searched_start(search, settings, turn, guides.landmarks)
        settings = settings.changed(loss=start.loss, sparsity=settings.tolerance(subject))
        require_memory(fixed, moving, settings)  # again, now that the loss is known
        steps = schedule(settings, subject, kernel, weights)
        given = given or (steps[-1].kernel.split().regions if steps else None)
        if settings.compose and (given or guides.terms or terms):
            raise InputError(
                "regions, guides and terms cannot be given with the setting compose, whose steps know none"
            )
        sampled = partial(descend_on_samples, rng=np.random.default_rng(settings.seed))
        journal = Journal(len(steps), part_of(progress, 0, 0.85 if check else 1))
        solver = LevelSolver(
            journal, (contact, *guides.terms, *terms), descend if settings.solver == "lbfgs" else sampled
        )
        pair, coarse = at_each_scale(start.pair, settings.unit(subject)), None
        motion: Transform
        if settings.model != "deformable":
            motion = Affine(polished(pair, start.matrix, settings.model))
        elif settings.compose:
            motion = solve_composed(start.pair, steps, initial or Affine(start.matrix), solver)
        elif base and guides.landmarks and len(guides.terms) == 1 and not terms:
            motion = finished(corrected(start.pair, steps, base, guides.landmarks, solver), guides, settings.adapt)
        else:
            for step in steps[-2:]:
                pair.expect(step.spacing)
            if base:
                levels = continued(pair, steps, base, solver)
            else:
                levels, coarse = from_start(pair, steps, start, given, settings.sliding, solver)
            rigid = settings.adapt and not (given or guides.terms or terms) and as_rigid(levels, pair, start)
            motion = rigid or finished(adapted(levels, pair, steps, settings, solver), guides, settings.adapt)
        found = motion.regions if isinstance(motion, KernelTransform) else Partition.whole(subject.ndim)
        counts = [zero_counts(level, found, pair.fixed.body) for level in getattr(motion, "levels", ())]
        motion, found = record_on_host(motion), record_on_host(found)
        searched = (replace(start, pair=pair), coarse) if coarse and start.searched else None
        uncertainty = estimate(motion, start.search, turn, guides, searched) if check else None
        part_of(progress)("done", 1)
    ends = Ends.of(fixed.identity, moving.identity)
    return Registration(
        Registered(motion, fixed.grid, moving.grid, ends, None, uncertainty.radius if uncertainty else None),
        found,
        getattr(motion, "matrix", start.matrix),
        settings,
        fixed,
        moving,
        Pair(scans[0], scans[1], start.pair.loss),  # without the features, which are large
        guides,
        uncertainty,
        journal.traces,
        counts,
        time.perf_counter() - started,
        device,
    )


def judged(result: Registration, scoring: Scoring = _UNSCORED) -> tuple[Registration, Quality]:
    """The result with its verdict in its transform, and the figures behind that."""
    quality = assess(
        result.transform, result.pair.fixed, result.pair.moving, result.uncertainty, result.guides, scoring
    )
    return replace(result, transform=replace(result.transform, verdict=quality.verdict)), quality


def _prepared(
    fixed: Image, moving: Image, fixed_mask: Image | None, moving_mask: Image | None, loss: str, xp: Any
) -> list[Scan]:
    if loss != "auto" and loss_named(loss).shared_window:
        scan = prepare(fixed, fixed_mask, xp=xp)
        return [scan, prepare(moving, moving_mask, scan.window, xp)]
    return thread_map(lambda inputs: prepare(*inputs, xp=xp), [(fixed, fixed_mask), (moving, moving_mask)])


def _finest_lattice(settings: Settings, fixed: Scan) -> float:
    spacings = [level.centres * settings.unit(fixed.image.grid) for level in settings.levels]
    return min(spacings, default=fixed.size / 16)


def _require_usable(fixed: Image, moving: Image, regions: Image | Partition | None, initial: Transform | None) -> None:
    others = {moving.name: moving.grid, "the regions": regions and regions.grid, "the initial transform": initial}
    for name, other in others.items():
        if other and other.ndim != fixed.grid.ndim:
            raise InputError(f"{fixed.name} is {fixed.grid.ndim}-D and {name} is {other.ndim}-D")
