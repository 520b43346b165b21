"""Convolutions as a change of basis, a product with eigenvalues, and the change back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

Linear = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Diagonal:
    """`backward(eigenvalues · forward(x))`. `forward` pads a box with zeros, and `backward` may overwrite its input."""

    forward: Linear
    backward: Linear
    eigenvalues: np.ndarray

    def __call__(self, array: np.ndarray) -> np.ndarray:
        spectrum = self.forward(array)
        spectrum *= self.eigenvalues
        return self.backward(spectrum)


def even_convolution(orthant: np.ndarray, shape: Sequence[int], xp: Any = np) -> Diagonal:
    """Convolution on a box with a kernel that is even along each axis, given at steps 0, 1, ... of each.

    This is the zero-padded Fourier transform in its real basis of cosines and sines, as one small matrix an axis. The
    padding is never computed, and on axes of up to a few hundred points it takes half the time of an FFT.
    """
    periods = [count + taps - 1 for count, taps in zip(shape, orthant.shape, strict=True)]
    waves = [xp.asarray(_waves(count, period)) for count, period in zip(shape, periods, strict=True)]
    cosines = [xp.asarray(_cosines(taps, period)) for taps, period in zip(orthant.shape, periods, strict=True)]
    ahead, back = [(len(waves) - 1 - n, m) for n, m in enumerate(waves[::-1])], [(n, m.T) for n, m in enumerate(waves)]
    eigenvalues = _multiply(orthant, list(enumerate(cosines)))
    return Diagonal(lambda array: _multiply(array, ahead), lambda array: _multiply(array, back), eigenvalues)


def _multiply(array: np.ndarray, matrices: list[tuple[int, np.ndarray]]) -> np.ndarray:
    for axis, matrix in matrices:
        at = array.ndim - len(matrices) + axis
        before, after = array.shape[:at], array.shape[at + 1 :]
        lines = (
            matrix @ array.reshape(*before, array.shape[at], -1)
            if after
            else array.reshape(-1, array.shape[at]) @ matrix.T
        )
        array = lines.reshape(*before, len(matrix), *after)
    return array


def _angles(count: int, period: int) -> np.ndarray:
    """Row r has the frequency ⌈r / 2⌉."""
    return 2 * np.pi / period * np.outer((np.arange(period) + 1) // 2, np.arange(count))


@lru_cache(256)
def _waves(count: int, period: int) -> np.ndarray:
    """The orthonormal basis 1, cos, sin, cos, sin, ... of a period, at its first `count` points."""
    rows, angles = np.arange(period)[:, None], _angles(count, period)
    single = (rows == 0) | (rows == period - 1) & (period % 2 == 0)
    waves = np.where((rows % 2 == 1) | (rows == 0), np.cos(angles), np.sin(angles))
    return (waves * np.sqrt(np.where(single, 1, 2) / period)).astype(np.float32)


def _cosines(taps: int, period: int) -> np.ndarray:
    return (np.cos(_angles(taps, period)) * np.where(np.arange(taps), 2, 1)).astype(np.float32)
