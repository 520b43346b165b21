"""Kernels of distance alone. Each has k(x, x) = 1, and is positive definite in up to three dimensions."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from kernatomy.errors import InputError
from kernatomy.kernels.base import Kernel
from kernatomy.kernels.mixture import length


@dataclass(frozen=True)
class Radial(Kernel):
    """A function of r = ‖x − y‖ / `radius`, with the radius in millimetres."""

    radius: float

    def __post_init__(self) -> None:
        if not 0 < self.radius < np.inf:
            raise InputError(f"the radius of {type(self).__name__} is {self.radius}; it must be positive")
        object.__setattr__(self, "radius", float(self.radius))  # a NumPy scalar would widen float32 arrays

    def __call__(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        axes = zip(np.asarray(x, float).T, np.asarray(y, float).T, strict=True)
        return self.profile(length([a[:, None] - b for a, b in axes]))

    @property
    def support(self) -> float:
        return self.radius

    @property
    def stationary(self) -> bool:
        return True

    def stretched(self, factor: float) -> Self:
        return replace(self, radius=self.radius * factor)

    def _rest(self, distance: np.ndarray) -> np.ndarray:
        return np.maximum(1 - distance / self.radius, 0)


class Gaussian(Radial):
    """`exp(−r²)`."""

    @property
    def support(self) -> float:
        return 4 * self.radius

    def profile(self, distance: np.ndarray) -> np.ndarray:
        return np.exp(-((distance / self.radius) ** 2))


class WendlandC0(Radial):
    """`(1 − r)₊²`: continuous, with a cusp at zero."""

    def profile(self, distance: np.ndarray) -> np.ndarray:
        return self._rest(distance) ** 2


class WendlandC2(Radial):
    """`(1 − r)₊⁴ (1 + 4r)`."""

    def profile(self, distance: np.ndarray) -> np.ndarray:
        return (self._rest(distance) ** 2) ** 2 * (1 + 4 * distance / self.radius)


class WendlandC4(Radial):
    """`(1 − r)₊⁶ (1 + 6r + 35r²/3)`."""

    def profile(self, distance: np.ndarray) -> np.ndarray:
        r, square = distance / self.radius, self._rest(distance) ** 2
        return square**2 * square * (1 + 6 * r + 35 / 3 * r**2)
