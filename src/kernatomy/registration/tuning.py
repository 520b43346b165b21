"""Choose settings by landmark error, and estimate the choice's error on pairs that had no say in it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from kernatomy.errors import InputError
from kernatomy.kernels.formula import parse_kernel, write_kernel
from kernatomy.registration.quality.landmarks import LandmarkPair, landmark_errors
from kernatomy.registration.register import register
from kernatomy.registration.settings import Level, Settings

MAX_CANDIDATES = 200
Trials = Mapping[str, Sequence[Any]]
"""The values to try. `radius` and the numbers of a level take factors, for all levels; other settings take values."""

_FACTORS = {part.name: part.type for part in fields(Level) if part.name != "kernel"} | {"radius": "float"}
_VALUES = [part.name for part in fields(Settings) if part.name != "levels"]


@dataclass(frozen=True, eq=False)
class Case:
    """A pair with landmarks. Cases of one `subject` are left out together. `keywords` go to `register`."""

    fixed: Any
    moving: Any
    landmarks: LandmarkPair
    subject: str = ""
    keywords: Mapping[str, Any] = field(default_factory=dict)

    def errors(self, settings: Settings) -> np.ndarray:
        result = register(self.fixed, self.moving, **{**self.keywords, "settings": settings})
        return landmark_errors(result.transform, self.landmarks).after


@dataclass(frozen=True)
class Candidate:
    choices: Mapping[str, Any]
    settings: Settings

    @property
    def name(self) -> str:
        parts = [
            f"{name} × {value:g}" if name in _FACTORS else f"{name} = {value}" for name, value in self.choices.items()
        ]
        return ", ".join(parts) or "untuned"


@dataclass(frozen=True, eq=False)
class Tuning:
    """`errors` (candidates, cases) are mean landmark errors in millimetres. The first candidate is the untuned one."""

    candidates: list[Candidate] = field(repr=False)
    errors: np.ndarray = field(repr=False)
    subjects: list[str]

    @property
    def best(self) -> Candidate:
        """By all cases. Its own error on them is too low, as they chose it."""
        return self.candidates[self.errors.mean(1).argmin()]

    @property
    def folds(self) -> list[object]:
        """What is left out together: each subject or, if there is only one, each case."""
        named: list[object] = [subject or index for index, subject in enumerate(self.subjects)]
        return named if len(set(named)) > 1 else list(range(len(named)))

    @property
    def left_out(self) -> np.ndarray:
        """Each case's error under the candidate that the cases of the other folds choose."""
        folds = self.folds
        chosen = [self.errors[:, [other != fold for other in folds]].mean(1).argmin() for fold in folds]
        return self.errors[chosen, range(len(folds))]


def tune(cases: Iterable[Case], trials: Trials | None, base: Settings, done: Callable[[], None] | None) -> Tuning:
    """Register two or more cases with every combination of `trials`. `done` is called after each registration."""
    tried = candidates(base, trials)
    errors, subjects = [], []
    for case in cases:
        subjects.append(case.subject)
        for candidate in tried:
            errors.append(case.errors(candidate.settings).mean())
            if done:
                done()
    if len(subjects) < 2:
        raise InputError(f"tuning needs 2 pairs or more, so that one can be left out, and was given {len(subjects)}")
    return Tuning(tried, np.reshape(errors, (len(subjects), -1)).T, subjects)


def candidates(base: Settings, trials: Trials | None = None) -> list[Candidate]:
    """`base`, and each other combination. By default, three radii and three weights of the solver's own penalty."""
    trials = trials or {"radius": (0.7, 1, 1.4), "l1" if base.solver == "subgradient" else "ridge": (0.3, 1, 3)}
    if (count := math.prod(map(len, trials.values()))) > MAX_CANDIDATES:
        raise InputError(f"the values to try make {count:,} combinations, and the limit is {MAX_CANDIDATES}")
    found = {base: Candidate({}, base)}
    for values in itertools.product(*trials.values()):
        choices = dict(zip(trials, values, strict=True))
        settings = _varied(base, choices)
        found.setdefault(settings, Candidate(choices, settings))
    return list(found.values())


def _varied(base: Settings, choices: Mapping[str, Any]) -> Settings:
    levels = base.levels
    for name, value in choices.items():
        if name in _FACTORS:
            if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
                raise InputError(f"{name} takes factors, such as 0.5 or 2, and was given {value!r}")
            if name != "radius" and not any(getattr(level, name) for level in base.levels):
                raise InputError(f"{name} is 0 at every level, so a factor changes nothing; set it with a config file")
            levels = tuple(_times(level, name, value) for level in levels)
        elif name not in _VALUES:
            raise InputError(f"there is no setting {name!r} to try; choose from {', '.join([*_FACTORS, *_VALUES])}")
    return base.changed(levels=levels, **{name: value for name, value in choices.items() if name in _VALUES})


def _times(level: Level, name: str, factor: float) -> Level:
    if factor == 1:
        return level
    if name == "radius":
        return replace(level, kernel=write_kernel(parse_kernel(level.kernel).stretched(factor)))
    value: Any = float(f"{getattr(level, name) * factor:.6g}")
    return replace(level, **{name: math.ceil(value) if _FACTORS[name] == "int" else value})
