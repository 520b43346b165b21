"""Register two images."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kernatomy.compute.threads import use_threads
from kernatomy.errors import InputError
from kernatomy.geometry.image import Image
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.transform import Registered
from kernatomy.kernels.base import Kernel
from kernatomy.kernels.expansion import KernelTransform
from kernatomy.kernels.formula import parse_kernel
from kernatomy.registration.levels import Journal, Progress, Step, Trace, solve_level
from kernatomy.registration.losses import LOSSES
from kernatomy.registration.pair import Pair
from kernatomy.registration.scans import prepare
from kernatomy.registration.settings import Settings
from kernatomy.registration.start import find_start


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
        if settings.loss == "auto":
            settings = settings.changed(loss="normalised")
        loss = LOSSES[settings.loss]
        scan = prepare(fixed, fixed_mask)
        pair = Pair(scan, prepare(moving, moving_mask, scan.window if loss.shared_window else None), loss)
        steps = _steps(settings, pair, kernel)
        given = Partition.from_labels(regions) if isinstance(regions, Image) else regions
        given = given or steps[-1].kernel.split().regions
        journal = Journal(len(steps), progress)
        if initial:
            motion, steps = initial.transform.transform, steps[len(steps) // 2 :]
        else:
            motion = KernelTransform(find_start(pair, settings.start), (), given or Partition.whole(fixed.grid.ndim))
        for step in steps:
            motion = solve_level(pair, step, motion, journal, "motion")
    transform = Registered(motion, fixed.grid, moving.grid)
    shares = [0.0] * len(motion.levels)
    return Registration(
        transform, motion.regions, settings, pair, journal.traces, shares, time.perf_counter() - started
    )


def _steps(settings: Settings, pair: Pair, kernel: Kernel | Sequence[Kernel] | None) -> list[Step]:
    unit = pair.fixed.size / settings.size if settings.size else 1.0
    kernels = [parse_kernel(level.kernel).stretched(unit) for level in settings.levels]
    if isinstance(kernel, Kernel):
        kernels = [kernel.stretched(own.support / kernels[-1].support) for own in kernels]
    elif kernel is not None:
        if len(kernel) != len(kernels):
            raise InputError(f"{len(kernel)} kernels were given for {len(kernels)} levels; give one, or one a level")
        kernels = list(kernel)
    return [Step(level, unit, own) for level, own in zip(settings.levels, kernels, strict=True)]
