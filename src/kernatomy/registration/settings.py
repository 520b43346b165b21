"""What a registration is told. The presets are the TOML files beside this module."""

from __future__ import annotations

import dataclasses
import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.kernels.formula import parse_kernel

_PRESETS = Path(__file__).with_name("presets")
_CHOICES = {
    "loss": ("auto", "normalised", "mind", "charbonnier", "squared"),
    "start": ("rigid", "affine", "none"),
    "sparsity": ("auto",),
    "solver": ("lbfgs", "subgradient"),
}
_VOXEL_SHARE = 0.3  # how far lengths follow the voxels, and not the subject
_SPARSITY_PER_VOXEL = 0.18
_KINDS = {"float | str": (int, float, str), "float": (int, float), "int": (int,), "bool": (bool,), "str": (str,)}


@dataclass(frozen=True)
class Level:
    """One scale of the search. Lengths are in millimetres, for a subject of `Settings.size`."""

    kernel: str  # a formula
    centres: float  # the spacing of the lattice
    iterations: int
    spacing: float = 0.0  # of the image samples; 0 takes the image's own voxels
    ridge: float = 0.0  # the weight λ of the RKHS penalty
    contact: float = 0.0  # the weight of the penalty on gaps and overlaps between regions
    slack: float = 0.0  # its tolerance in the sparse expansion, in multiples of `sparsity`; 0 leaves it out of that
    l1: float = 0.0  # the weight η of the l1 penalty, in the subgradient solver
    samples: int = 0  # random samples an iteration, in the subgradient solver; 0 takes all
    step: float = 0.0  # the most that a subgradient iteration moves a centre; 0 takes a quarter of `centres`
    threshold: float = 0.0  # τ: the subgradient solver enables only centres with a greater gradient

    def __post_init__(self) -> None:
        _check(self)
        parse_kernel(self.kernel)
        if not self.centres:
            raise InputError("the setting centres is 0; it must be positive")


@dataclass(frozen=True)
class Settings:
    """The settings of one registration. `presets/default.toml` explains each."""

    levels: tuple[Level, ...]
    size: float = 0.0
    voxel: float = 0.0
    loss: str = "auto"
    start: str = "rigid"
    solver: str = "lbfgs"
    sliding: bool = False
    compose: bool = False
    sparsity: float | str = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        _check(self)
        if not self.levels:
            raise InputError("the settings have no levels; give at least one")
        if self.sliding and self.compose:
            raise InputError("the settings sliding and compose exclude each other: a composed transform cannot tear")

    @classmethod
    def preset(cls, name: str = "default") -> Settings:
        return cls.from_mapping(tomllib.loads(preset_text(name)))

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Settings:
        return _record(cls, _with_levels(values))

    def unit(self, subject: Grid) -> float:
        """The millimetres that a length of 1 in the levels stands for, for a subject that fills this grid."""
        if not self.size:
            return 1.0
        relative = float(subject.extent.max()) / self.size
        return relative * (_voxel(subject) / self.voxel / relative) ** _VOXEL_SHARE if self.voxel else relative

    def tolerance(self, subject: Grid) -> float:
        """`sparsity` in millimetres."""
        return _SPARSITY_PER_VOXEL * _voxel(subject) if isinstance(self.sparsity, str) else self.sparsity

    def changed(self, **values: Any) -> Settings:
        """A copy with these settings replaced. `levels` holds `Level`s or mappings, and replaces all levels."""
        return self.from_mapping(vars(self) | values)


def preset_text(name: str) -> str:
    names = sorted(path.stem for path in _PRESETS.glob("*.toml"))
    if name not in names:
        raise InputError(f"there is no preset {name!r}; choose from {', '.join(names)}")
    return (_PRESETS / f"{name}.toml").read_text(encoding="utf-8")


def _voxel(grid: Grid) -> float:
    return grid.voxel_volume ** (1 / grid.ndim)


def _with_levels(values: Mapping[str, Any]) -> dict[str, Any]:
    levels = values.get("levels", ())
    if not isinstance(levels, list | tuple) or not all(isinstance(level, Level | Mapping) for level in levels):
        raise InputError(f"the setting levels is {levels!r}; it must be a list of tables")
    return {**values, "levels": tuple(level if isinstance(level, Level) else _record(Level, level) for level in levels)}


def _record(kind: Any, values: Mapping[str, Any]) -> Any:
    fields = {field.name: field for field in dataclasses.fields(kind)}
    for name in values.keys() - fields.keys():
        raise InputError(f"there is no setting {name!r}; the known ones there are {', '.join(fields)}")
    for name in fields.keys() - values.keys():
        if fields[name].default is dataclasses.MISSING:
            raise InputError(f"a level lacks the setting {name!r}")
    return kind(**values)


def _check(record: Any) -> None:
    for field in dataclasses.fields(record):
        name, value, kinds = field.name, getattr(record, field.name), _KINDS.get(str(field.type))
        if kinds and (not isinstance(value, kinds) or isinstance(value, bool) != (bool in kinds)):
            raise InputError(f"the setting {name} is {value!r}; it must be of type {field.type}")
        if isinstance(value, str) and name in _CHOICES and value not in _CHOICES[name]:
            raise InputError(f"the setting {name} is {value!r}; choose from {', '.join(_CHOICES[name])}")
        if isinstance(value, int | float) and not 0 <= value < math.inf:
            raise InputError(f"the setting {name} is {value}; it must be finite and not negative")
