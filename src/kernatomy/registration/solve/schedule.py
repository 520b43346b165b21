"""Size the settings' levels for one subject."""

from collections.abc import Sequence
from dataclasses import replace

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.kernels.base import Kernel
from kernatomy.kernels.formula import parse_kernel
from kernatomy.kernels.nonstationary import Nonstationary
from kernatomy.registration.levels import SizedLevel
from kernatomy.registration.objective.losses import loss_named
from kernatomy.registration.settings import Settings


def schedule(
    settings: Settings, subject: Grid, kernel: Kernel | Sequence[Kernel] | None = None, weights: Image | None = None
) -> list[SizedLevel]:
    """The steps for a subject that fills this grid, once the loss is chosen.

    One kernel is the last level's, which the others stretch.
    """
    if not settings.levels:
        return []
    unit = settings.unit(subject)
    kernels = [parse_kernel(level.kernel).stretched(unit) for level in settings.levels]
    if isinstance(kernel, Kernel):
        kernels = [kernel.stretched(own.support / kernels[-1].support) for own in kernels]
    elif kernel is not None:
        if len(kernel) != len(kernels):
            raise InputError(f"{len(kernel)} kernels were given for {len(kernels)} levels; give one, or one a level")
        kernels = list(kernel)
    if weights is not None:
        kernels = [Nonstationary(own, weights) for own in kernels]
    steps = [SizedLevel(level, unit, own) for level, own in zip(settings.levels, kernels, strict=True)]
    steps[-1] = replace(steps[-1], judged=settings.adapt)
    return [step for step in steps if step.level.spacing <= loss_named(settings.loss).coarsest] or steps
