"""Register two images."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kernatomy.compute.threads import use_threads
from kernatomy.errors import InputError
from kernatomy.geometry.image import Image
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.transform import Registered, Transform
from kernatomy.kernels.base import Kernel
from kernatomy.kernels.expansion import KernelTransform
from kernatomy.kernels.formula import parse_kernel
from kernatomy.registration import stochastic
from kernatomy.registration.levels import Journal, Progress, Step, Trace, solve_level
from kernatomy.registration.losses import LOSSES
from kernatomy.registration.normalisation import equalised
from kernatomy.registration.pair import Pair
from kernatomy.registration.scans import prepare
from kernatomy.registration.settings import Settings
from kernatomy.registration.sliding.search import solve_sliding
from kernatomy.registration.start import align


@dataclass(frozen=True, eq=False)
class Registration:
    """`transform` maps fixed to moving points. `settings` are those used, with the loss that "auto" chose."""

    transform: Registered
    regions: Partition
    settings: Settings
    pair: Pair
    traces: list[Trace]
    zero_shares: list[float]  # of each saved level's coefficients, counting centres in the body and their own region
    seconds: float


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
        progress: called with the present stage and the share of the work done.
    """
    started = time.perf_counter()
    settings = (Settings.preset(preset) if isinstance(preset, str) else preset).changed(**changes)
    if fixed.grid.ndim != moving.grid.ndim:
        raise InputError(f"{fixed.name} is {fixed.grid.ndim}-D and {moving.name} is {moving.grid.ndim}-D")
    with use_threads(threads):
        loss = initial.settings.loss if initial else settings.loss
        scan = prepare(fixed, fixed_mask)
        other = prepare(moving, moving_mask, scan.window if loss != "auto" and LOSSES[loss].shared_window else None)
        loss, pair, matrix = align(scan, other, loss, "none" if initial else settings.start)
        settings = settings.changed(loss=loss)
        steps = _steps(settings, pair, kernel)
        given = Partition.from_labels(regions) if isinstance(regions, Image) else regions
        given = given or steps[-1].kernel.split().regions
        if given and given.grid.ndim != fixed.grid.ndim:
            raise InputError(f"the regions are {given.grid.ndim}-D, and {fixed.name} is {fixed.grid.ndim}-D")
        if given and settings.compose:
            raise InputError("regions cannot be given with the setting compose: a composed transform cannot tear")
        if weights is not None:
            steps = _weighted(steps, weights, fixed)
        journal = Journal(len(steps), progress)
        solved = Pair(*equalised(pair.fixed, pair.moving), pair.loss) if loss == "normalised" else pair
        start = KernelTransform(matrix, (), given or Partition.whole(fixed.grid.ndim))
        motion = _solve(solved, settings, steps, start, initial, journal, find_regions=settings.sliding and not given)
        shares = []
    found = motion.regions if isinstance(motion, KernelTransform) else start.regions
    transform = Registered(motion, fixed.grid, moving.grid)
    return Registration(transform, found, settings, pair, journal.traces, shares, time.perf_counter() - started)


def _solve(
    pair: Pair,
    settings: Settings,
    steps: list[Step],
    motion: KernelTransform,
    initial: Registration | None,
    journal: Journal,
    find_regions: bool,
) -> Transform:
    if settings.compose:
        from kernatomy.registration.composed import solve_composed

        return solve_composed(pair, steps, motion.matrix, journal)
    if initial and isinstance(initial.transform.transform, KernelTransform):
        motion, steps = initial.transform.transform, steps[len(steps) // 3 :]
        journal.expected = len(steps)
    elif find_regions and settings.solver == "lbfgs":
        return solve_sliding(pair, steps, motion, journal)
    rng = np.random.default_rng(settings.seed)
    for step in steps:
        if settings.solver == "lbfgs":
            motion = solve_level(pair, step, motion, journal, "motion")
        else:
            motion = stochastic.solve_level(pair, step, motion, journal, "motion", rng)
    return motion


def _weighted(steps: list[Step], weights: Image | str, fixed: Image) -> list[Step]:
    from kernatomy.kernels.nonstationary import Nonstationary
    from kernatomy.registration.weights import automatic_weights

    if isinstance(weights, str) and weights != "auto":
        raise InputError(f"the weights are {weights!r}; give an image, or 'auto'")
    image = weights if isinstance(weights, Image) else automatic_weights(fixed)
    return [replace(step, kernel=Nonstationary(step.kernel, image)) for step in steps]


def _steps(settings: Settings, pair: Pair, kernel: Kernel | Sequence[Kernel] | None) -> list[Step]:
    grid = pair.fixed.image.grid
    unit = settings.unit(pair.fixed.size, grid.voxel_volume ** (1 / grid.ndim))
    kernels = [parse_kernel(level.kernel).stretched(unit) for level in settings.levels]
    if isinstance(kernel, Kernel):
        kernels = [kernel.stretched(own.support / kernels[-1].support) for own in kernels]
    elif kernel is not None:
        if len(kernel) != len(kernels):
            raise InputError(f"{len(kernel)} kernels were given for {len(kernels)} levels; give one, or one a level")
        kernels = list(kernel)
    return [Step(level, unit, own) for level, own in zip(settings.levels, kernels, strict=True)]
