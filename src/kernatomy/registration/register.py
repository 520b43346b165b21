"""Register two images."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from kernatomy.compute.device import array_library, record_on_host
from kernatomy.compute.threads import thread_map, use_threads
from kernatomy.errors import InputError
from kernatomy.geometry.image import Image
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.transform import Registered, Transform
from kernatomy.kernels.base import Kernel
from kernatomy.kernels.expansion import KernelTransform
from kernatomy.registration.objective.equalisation import EqualisedPair
from kernatomy.registration.objective.loss import LOSSES
from kernatomy.registration.objective.pair import Pair
from kernatomy.registration.prepare.memory import require_memory
from kernatomy.registration.prepare.scans import prepare
from kernatomy.registration.prepare.weights import automatic_weights
from kernatomy.registration.settings import Settings
from kernatomy.registration.sliding.search import solve_sliding
from kernatomy.registration.solve.composed import solve_composed
from kernatomy.registration.solve.level import Journal, Progress, Trace, descend, solve_level
from kernatomy.registration.solve.schedule import Step, plan
from kernatomy.registration.solve.sparsity import sparsify, zero_counts
from kernatomy.registration.solve.stochastic import descend_on_samples
from kernatomy.registration.start.alignment import align


@dataclass(frozen=True, eq=False)
class Registration:
    """`transform` maps fixed to moving points. `settings` are those used, with each "auto" resolved."""

    transform: Registered
    regions: Partition
    start: np.ndarray  # the rigid or affine matrix
    settings: Settings
    pair: Pair
    traces: list[Trace]
    zero_counts: list[tuple[int, int]]  # zero and all coefficients of each level, in the body and their own region
    seconds: float
    device: str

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
    *,
    preset: str | Settings = "default",
    kernel: Kernel | Sequence[Kernel] | None = None,
    regions: Image | Partition | None = None,
    fixed_mask: Image | None = None,
    moving_mask: Image | None = None,
    weights: Image | str | None = None,
    initial: Registration | None = None,
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress | None = None,
    **changes: Any,
) -> Registration:
    """Find the motion that carries each point of `fixed` to the same tissue in `moving`.

    Args:
        preset: "default", "fast", "smooth", "paper", or whole `Settings`. Further keywords change single settings.
        kernel: the finest level's kernel in millimetres, which coarser levels stretch; or one kernel a level.
        regions: a label map of the fixed image's sliding regions, in place of the automatic ones.
        fixed_mask, moving_mask: only voxels where these are positive are compared.
        weights: an image that makes the kernel wider where it is greater, or "auto" for one that stiffens bone in CT.
        initial: a registration of the same fixed image to a similar moving one. Its regions are kept, and only the
            finer levels are solved.
        threads: the most to use; by default, one a core.
        device: "cpu", or "cuda" for an NVIDIA GPU. The transform comes back on the host.
        progress: called with the present stage and the share of the work done.
    """
    started = time.perf_counter()
    settings = (Settings.preset(preset) if isinstance(preset, str) else preset).changed(**changes)
    if fixed.grid.ndim != moving.grid.ndim:
        raise InputError(f"{fixed.name} is {fixed.grid.ndim}-D and {moving.name} is {moving.grid.ndim}-D")
    if isinstance(weights, str) and weights != "auto":
        raise InputError(f"the weights are {weights!r}; give an image, or 'auto'")
    require_memory(fixed, moving, settings)
    xp = array_library(device)
    with use_threads(threads if xp is np else 1):  # one thread feeds a GPU
        loss, pair, matrix = _aligned(fixed, moving, fixed_mask, moving_mask, settings, initial, xp)
        subject = pair.fixed.image.grid
        tolerance = settings.tolerance(subject)
        settings = settings.changed(loss=loss, sparsity=tolerance)
        require_memory(fixed, moving, settings)  # again, now that the loss is known
        if isinstance(weights, str):
            weights = automatic_weights(fixed, solver=settings.solver)
        steps = plan(settings, subject, kernel, weights)
        given = _given_regions(regions or steps[-1].kernel.split().regions, fixed, settings)
        journal = Journal(len(steps), progress)
        start = KernelTransform(matrix, (), (given or Partition.whole(subject.ndim)).using(xp))
        if settings.compose:
            motion: Transform = solve_composed(pair, steps, matrix, journal)
            found, counts = start.regions, []
        else:
            summed = _solve(pair, settings, steps, start, initial, journal, settings.sliding and not given)
            motion = summed = sparsify(summed, pair, steps, tolerance) if tolerance else summed
            found = summed.regions
            counts = [zero_counts(part, found, pair.fixed.body) for part in summed.levels]
    pair = Pair(pair.fixed, pair.moving, pair.loss)  # without the features, which are large and cannot be pickled
    transform, found = Registered(record_on_host(motion), fixed.grid, moving.grid), record_on_host(found)
    seconds = time.perf_counter() - started
    return Registration(transform, found, matrix, settings, pair, journal.traces, counts, seconds, device)


def _aligned(
    fixed: Image,
    moving: Image,
    fixed_mask: Image | None,
    moving_mask: Image | None,
    settings: Settings,
    initial: Registration | None,
    xp: Any,
) -> tuple[str, Pair, np.ndarray]:
    loss = initial.settings.loss if initial else settings.loss
    if initial or (loss != "auto" and LOSSES[loss].shared_window):
        scan = initial.pair.fixed if initial else prepare(fixed, fixed_mask, xp=xp)
        other = prepare(moving, moving_mask, scan.window if LOSSES[loss].shared_window else None, xp)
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
    settings: Settings,
    steps: list[Step],
    motion: KernelTransform,
    initial: Registration | None,
    journal: Journal,
    find_regions: bool,
) -> KernelTransform:
    if settings.loss == "normalised":
        pair = EqualisedPair.of(pair, steps[0].unit)
    for step in steps[-2:]:
        pair.expect(step.spacing)
    if initial and isinstance(initial.transform.transform, KernelTransform):
        motion, steps = initial.transform.transform, steps[len(steps) // 3 :]
        journal.expect(len(steps))
    elif find_regions and settings.solver == "lbfgs":
        return solve_sliding(pair, steps, motion, journal)
    sampled = partial(descend_on_samples, rng=np.random.default_rng(settings.seed))
    for step in steps:
        motion = solve_level(pair, step, motion, journal, "motion", descend if settings.solver == "lbfgs" else sampled)
    return motion
