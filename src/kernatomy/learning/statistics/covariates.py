"""Covariates such as age, sex and site, as columns of numbers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kernatomy.errors import InputError


@dataclass(frozen=True)
class Covariate:
    """A number, or with `levels` a factor, which becomes one column of 0 and 1 for each level."""

    name: str
    levels: tuple[str, ...] | None

    @classmethod
    def of(cls, name: str, values: np.ndarray) -> Covariate:
        return cls(name, tuple(np.unique(values).tolist()) if values.dtype.kind == "U" else None)

    def encode(self, values: np.ndarray) -> np.ndarray:
        if self.levels is None:
            return values[:, None].astype(float)
        if unknown := sorted(set(values.tolist()) - set(self.levels)):
            raise InputError(f"{self.name} has the values {unknown}, and the model knows only {list(self.levels)}")
        return (values[:, None] == np.array(self.levels)).astype(float)


def design(covariates: Sequence[Covariate], columns: Mapping[str, np.ndarray], rows: int) -> np.ndarray:
    return np.hstack([np.zeros((rows, 0))] + [covariate.encode(columns[covariate.name]) for covariate in covariates])


def strata(columns: Iterable[np.ndarray], rows: int) -> np.ndarray:
    """Number the combinations of the factors, and of the numbers that have only two values."""
    codes = [np.unique(values, return_inverse=True)[1] for values in columns if _is_factor(values)]
    return np.unique(np.column_stack([np.zeros(rows, int), *codes]), axis=0, return_inverse=True)[1]


def _is_factor(values: np.ndarray) -> bool:
    return values.dtype.kind == "U" or len(np.unique(values)) <= 2
