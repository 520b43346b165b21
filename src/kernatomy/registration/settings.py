"""What a registration is told. The presets are the TOML files beside this module."""

from __future__ import annotations

import dataclasses
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.registration.levels import Level, check_types
from kernatomy.registration.objective.losses import loss_names

_PRESETS = Path(__file__).with_name("presets")
_CHOICES = {
    "start": ("rigid", "affine", "none"),
    "model": ("deformable", "rigid", "affine"),
    "sparsity": ("auto",),
    "solver": ("lbfgs", "subgradient"),
}
_VOXEL_SHARE = 0.3  # how far lengths follow the voxels, and not the subject
_SPARSITY_PER_VOXEL = 0.18
_SUBGRADIENT_ONLY = "l1", "samples", "step", "threshold"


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
    model: str = "deformable"
    adapt: bool = False

    def __post_init__(self) -> None:
        check_types(self)
        for name, choices in (_CHOICES | {"loss": ("auto", *loss_names())}).items():
            if isinstance(value := getattr(self, name), str) and value not in choices:
                raise InputError(f"the setting {name} is {value!r}; choose from {', '.join(choices)}")
        if self.model == "deformable" and not self.levels:
            raise InputError("the settings have no levels; give at least one, or choose the preset rigid or affine")
        for name in ("levels", "sliding", "compose", "sparsity", "adapt") if self.model != "deformable" else ():
            if getattr(self, name):
                raise InputError(f"the model {self.model} has no use for the setting {name}; start from its preset")
        if self.sliding and self.compose:
            raise InputError("the settings sliding and compose exclude each other: a composed transform cannot tear")
        if self.compose and self.adapt:
            raise InputError("the settings adapt and compose exclude each other: composed steps are solved as listed")
        if self.compose and any(level.contact for level in self.levels):
            raise InputError("the settings contact and compose exclude each other: a composed transform has no regions")
        if self.compose and self.sparsity not in (0, "auto"):
            raise InputError("the settings sparsity and compose exclude each other: a sparse step could fold")
        for name in _SUBGRADIENT_ONLY if self.solver != "subgradient" else ():
            if any(getattr(level, name) for level in self.levels):
                raise InputError(
                    f"the levels set {name}, which the solver {self.solver} cannot use; choose subgradient"
                )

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
        if isinstance(self.sparsity, str):
            return 0.0 if self.compose else _SPARSITY_PER_VOXEL * _voxel(subject)
        return float(self.sparsity)

    def changed(self, /, **values: Any) -> Settings:
        """A copy with these settings replaced. `levels` holds `Level`s or mappings, and replaces all levels."""
        if values.get("compose") and "levels" not in values:  # those two were for the added levels
            values.setdefault("adapt", False)
            values["levels"] = [dataclasses.replace(level, contact=0.0) for level in self.levels]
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
