"""Register two images."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from kernatomy.compute.device import array_library, record_on_host
from kernatomy.compute.progress import Progress
from kernatomy.compute.threads import thread_map, use_threads
from kernatomy.errors import InputError
from kernatomy.geometry.identity import Ends
from kernatomy.geometry.image import Image
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.transform import Registered, Transform
from kernatomy.kernels.base import Kernel
from kernatomy.kernels.expansion import KernelTransform
from kernatomy.registration.levels import SizedLevel
from kernatomy.registration.memory import require_memory
from kernatomy.registration.objective.equalisation import EqualisedPair
from kernatomy.registration.objective.losses import loss_named
from kernatomy.registration.objective.pair import Pair
from kernatomy.registration.objective.problem import Term
from kernatomy.registration.objective.terms.contact import contact
from kernatomy.registration.prepare.scans import prepare
from kernatomy.registration.settings import Settings
from kernatomy.registration.sliding.search import solve_sliding
from kernatomy.registration.solve.composed import solve_composed
from kernatomy.registration.solve.level import Journal, LevelSolver, Trace, descend
from kernatomy.registration.solve.schedule import schedule
from kernatomy.registration.solve.sparsity import sparsify, zero_counts
from kernatomy.registration.solve.stochastic import descend_on_samples
from kernatomy.registration.start.alignment import align


@dataclass(frozen=True, eq=False, repr=False)
class Registration:
    """`transform` maps fixed to moving points. `settings` are those used, with each "auto" resolved."""

    transform: Registered
    regions: Partition
    start: np.ndarray  # the rigid or affine matrix
    settings: Settings
    fixed: Image
    moving: Image
    pair: Pair
    traces: list[Trace]
    zero_counts: list[tuple[int, int]]  # zero and all coefficients of each level, in the body and their own region
    seconds: float
    device: str

    def __repr__(self) -> str:
        return (
            f"Registration(fixed={self.fixed!r}, moving={self.moving!r}, loss={self.settings.loss!r}, "
            f"regions={self.regions.count}, seconds={self.seconds:.2f})"
        )

    def _repr_html_(self) -> str:
        from kernatomy.report.registration.notebook import notebook_view

        return notebook_view(self)

    @property
    def zero_shares(self) -> list[float]:
        return [zeros / count if count else 1.0 for zeros, count in self.zero_counts]

    @property
    def zero_share(self) -> float:
        """Over all levels."""
        return sum(zeros for zeros, _ in self.zero_counts) / max(sum(count for _, count in self.zero_counts), 1)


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
    initial: Registration | None = None,
    terms: Sequence[Term] = (),
    device: str = "cpu",
    progress: Progress | None = None,
) -> Registration:
    """The motion from `fixed` to `moving`. The public `register` in `workflows` explains the arguments."""
    started = time.perf_counter()
    if fixed.grid.ndim != moving.grid.ndim:
        raise InputError(f"{fixed.name} is {fixed.grid.ndim}-D and {moving.name} is {moving.grid.ndim}-D")
    require_memory(fixed, moving, settings)
    xp = array_library(device)
    with use_threads(None if xp is np else 1):  # one thread feeds a GPU
        loss, pair, matrix = _aligned(fixed, moving, fixed_mask, moving_mask, settings, initial, xp)
        subject = pair.fixed.image.grid
        tolerance = settings.tolerance(subject)
        settings = settings.changed(loss=loss, sparsity=tolerance)
        require_memory(fixed, moving, settings)  # again, now that the loss is known
        steps = schedule(settings, subject, kernel, weights)
        given = _given_regions(regions or steps[-1].kernel.split().regions, fixed, settings)
        sampled = partial(descend_on_samples, rng=np.random.default_rng(settings.seed))
        optimiser = descend if settings.solver == "lbfgs" else sampled
        solver = LevelSolver(Journal(len(steps), progress), (contact, *terms), optimiser)
        start = KernelTransform(matrix, (), (given or Partition.whole(subject.ndim)).using(xp))
        if settings.compose:
            motion: Transform = solve_composed(pair, steps, matrix, solver)
            found, counts = start.regions, []
        else:
            summed = _solve(pair, steps, start, initial, solver, settings.sliding and not given)
            motion = summed = sparsify(summed, pair, steps, tolerance) if tolerance else summed
            found = summed.regions
            counts = [zero_counts(part, found, pair.fixed.body) for part in summed.levels]
    pair = Pair(pair.fixed, pair.moving, pair.loss)  # without the features, which are large and cannot be pickled
    transform = Registered(record_on_host(motion), fixed.grid, moving.grid, Ends.of(fixed.identity, moving.identity))
    traces, seconds = solver.journal.traces, time.perf_counter() - started
    return Registration(
        transform, record_on_host(found), matrix, settings, fixed, moving, pair, traces, counts, seconds, device
    )


def _aligned(
    fixed: Image,
    moving: Image,
    fixed_mask: Image | None,
    moving_mask: Image | None,
    settings: Settings,
    initial: Registration | None,
    xp: Any,
) -> tuple[str, Pair, np.ndarray]:
    loss = initial.settings.loss if initial and settings.loss == "auto" else settings.loss
    if loss != "auto" and loss_named(loss).shared_window:
        scan = prepare(fixed, fixed_mask, xp=xp)
        other = prepare(moving, moving_mask, scan.window, xp)
    else:
        scan, other = thread_map(lambda inputs: prepare(*inputs, xp=xp), [(fixed, fixed_mask), (moving, moving_mask)])
    return align(scan, other, loss, initial.start if initial else settings.start)


def _given_regions(regions: Image | Partition | None, fixed: Image, settings: Settings) -> Partition | None:
    if regions and regions.grid.ndim != fixed.grid.ndim:
        raise InputError(f"the regions are {regions.grid.ndim}-D, and {fixed.name} is {fixed.grid.ndim}-D")
    if regions and settings.compose:
        raise InputError("regions cannot be given with the setting compose: a composed transform cannot tear")
    return Partition.from_labels(regions) if isinstance(regions, Image) else regions


def _solve(
    pair: Pair,
    steps: list[SizedLevel],
    motion: KernelTransform,
    initial: Registration | None,
    solver: LevelSolver,
    find_regions: bool,
) -> KernelTransform:
    if pair.loss.fine:
        pair = EqualisedPair.of(pair, steps[0].unit)
    for step in steps[-2:]:
        pair.expect(step.spacing)
    if initial and isinstance(initial.transform.transform, KernelTransform):
        motion, steps = initial.transform.transform, steps[len(steps) // 3 :]
        solver.journal.expect(len(steps))
    elif find_regions:
        return solve_sliding(pair, steps, motion, solver)
    return solver.solve(pair, steps, motion, "motion")
