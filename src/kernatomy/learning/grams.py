"""From a table of features to Gram matrices. Everything here is learnt from training rows alone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from kernatomy.errors import InputError

Profile = Literal["gaussian", "linear"]
MAX_ENTRIES = 400_000_000  # of all the Gram matrices together


@dataclass(frozen=True)
class FeatureBlock:
    """The columns that one kernel sees."""

    columns: tuple[int, ...]
    profile: Profile


@dataclass(frozen=True)
class Features:
    """Features (n, columns), the covariates (n, any) to regress out of them, and which columns to standardise."""

    values: np.ndarray
    covariates: np.ndarray
    standardised: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> Features:
        return Features(self.values[rows], self.covariates[rows], self.standardised)


@dataclass(frozen=True)
class Scaling:
    """`(values − centre − covariates @ slopes) / scale`."""

    centre: np.ndarray
    slopes: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, table: Features) -> Scaling:
        mean, middle = table.values.mean(0), table.covariates.mean(0)
        slopes = np.linalg.pinv(table.covariates - middle, 1e-10) @ (table.values - mean)
        centre = mean - middle @ slopes
        deviation = (table.values - table.covariates @ slopes).std(0)
        varies = deviation > 1e-10 * abs(table.values).max(0)
        return cls(centre, slopes, np.where(varies & table.standardised, deviation, 1.0))

    def __call__(self, table: Features) -> np.ndarray:
        return (table.values - self.centre - table.covariates @ self.slopes) / self.scale


@dataclass(frozen=True)
class FeatureKernel:
    """`factor · exp(−gamma ‖x − y‖²)` on some columns, or `factor · x·y` if gamma is 0."""

    columns: np.ndarray
    gamma: float
    factor: float

    def __call__(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        x, y = first[:, self.columns], second[:, self.columns]
        return self.factor * (np.exp(-self.gamma * _squared_distances(x, y)) if self.gamma else x @ y.T)


def fit_kernel(rows: np.ndarray, block: FeatureBlock) -> tuple[FeatureKernel, np.ndarray]:
    """The kernel under which the rows have variance 1, and its Gram matrix. A Gaussian's σ is their median distance.

    Centring is left out, as a machine with a bias is blind to it.
    """
    columns = np.array(block.columns)
    x, gamma = rows[:, columns], 0.0
    if block.profile == "linear":
        gram = x @ x.T
    else:
        gram = _squared_distances(x, x)
        sample = gram[:: max(len(x) // 200, 1)]
        apart = sample[sample > 1e-10 * (x * x).sum(1).mean()]
        gamma = 0.5 / float(np.median(apart)) if apart.size else 1.0
        np.exp(np.multiply(gram, -gamma, out=gram), out=gram)
    variance = gram.diagonal().mean() - gram.mean()
    factor = 1 / variance if variance > 1e-12 else 0.0
    gram *= factor
    return FeatureKernel(columns, gamma, float(factor)), gram


def check_size(rows: int, kernels: int) -> None:
    if rows * rows * kernels > MAX_ENTRIES:
        most = int(np.sqrt(MAX_ENTRIES / kernels))
        raise InputError(
            f"{rows:,} subjects are too many for {kernels} kernels: use at most {most:,}, or fewer kernels"
        )


def _squared_distances(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    squares = (-2 * x) @ y.T
    squares += (x * x).sum(1)[:, None]
    squares += (y * y).sum(1)
    return np.maximum(squares, 0, out=squares)
