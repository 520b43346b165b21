"""Size the settings' levels for one subject."""

from collections.abc import Sequence
from dataclasses import dataclass

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.kernels.base import Kernel
from kernatomy.kernels.formula import parse_kernel
from kernatomy.kernels.nonstationary import Nonstationary
from kernatomy.registration.objective.loss import LOSSES
from kernatomy.registration.settings import Level, Settings


@dataclass(frozen=True, eq=False)
class Step:
    """A level for one subject: `level`'s lengths times `unit` are millimetres, and `kernel` is in millimetres."""

    level: Level
    unit: float
    kernel: Kernel

    @property
    def spacing(self) -> float:
        return self.level.spacing * self.unit

    @property
    def centres(self) -> float:
        return self.level.centres * self.unit


def plan(
    settings: Settings, subject: Grid, kernel: Kernel | Sequence[Kernel] | None = None, weights: Image | None = None
) -> list[Step]:
    """The steps for a subject that fills this grid, once the loss is chosen.

    One kernel is the last level's, which the others stretch.
    """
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
    steps = [Step(level, unit, own) for level, own in zip(settings.levels, kernels, strict=True)]
    return [step for step in steps if step.level.spacing <= LOSSES[settings.loss].coarsest] or steps
