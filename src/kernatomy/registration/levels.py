"""One level of the coarse-to-fine search: as the settings state it, and sized for one subject."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

from kernatomy.errors import InputError
from kernatomy.kernels.base import Kernel
from kernatomy.kernels.formula import parse_kernel

_KINDS = {"float | str": (int, float, str), "float": (int, float), "int": (int,), "bool": (bool,), "str": (str,)}


@dataclass(frozen=True)
class Level:
    """One scale of the search. Lengths are in millimetres, for a subject of `Settings.size`."""

    kernel: str  # a formula
    centres: float  # the spacing of the control points
    iterations: int
    spacing: float = 0.0  # of the image samples; 0 takes the image's own voxels
    ridge: float = 0.0  # the weight λ of the RKHS penalty
    contact: float = 0.0  # the weight of the penalty on gaps and overlaps between regions
    slack: float = 0.0  # its tolerance in the sparse expansion, in multiples of `sparsity`; 0 leaves it out of that
    l1: float = 0.0  # the weight η of the l1 penalty, in the subgradient solver
    samples: int = 0  # random samples an iteration, in the subgradient solver; 0 takes all
    step: float = 0.0  # the most that a subgradient iteration moves a control point; 0 takes a quarter of `centres`
    threshold: float = 0.0  # τ: the subgradient solver enables only control points with a greater gradient

    def __post_init__(self) -> None:
        check_types(self)
        parse_kernel(self.kernel)
        if not self.centres:
            raise InputError("the setting centres is 0; it must be positive")


@dataclass(frozen=True, eq=False)
class SizedLevel:
    """A level for one subject: `level`'s lengths times `unit` are millimetres, and `kernel` is in millimetres."""

    level: Level
    unit: float
    kernel: Kernel
    judged: bool = False  # whether what it finds decides on further levels

    @property
    def spacing(self) -> float:
        return self.level.spacing * self.unit

    @property
    def centres(self) -> float:
        return self.level.centres * self.unit


def check_types(record: Any) -> None:
    """Raise unless each plain field of a record of settings has its declared type, and no number is negative."""
    for field in dataclasses.fields(record):
        declared = str(field.type)
        name, value, kinds = field.name, getattr(record, field.name), _KINDS.get(declared)
        if kinds and (not isinstance(value, kinds) or isinstance(value, bool) != (bool in kinds)):
            raise InputError(f"the setting {name} is {value!r}; it must be of type {declared}")
        if isinstance(value, int | float) and not 0 <= value < math.inf:
            raise InputError(f"the setting {name} is {value}; it must be finite and not negative")
