"""Smoothing and resampling, one axis at a time, as small matrix products."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from kernatomy.compute.device import namespace, on_device
from kernatomy.compute.threads import thread_map

_BAND = 24  # rows of a matrix that are multiplied together, against just the columns that they touch
_WORTH_THREADS = 2**17  # elements


def line_matrix(count: int, places: np.ndarray, sigma: float = 0.0) -> np.ndarray:
    """The matrix that smooths `count` values by a Gaussian of `sigma` steps, then interpolates them at `places`.

    Each row sums to one, so the ends of the line do not darken.
    """
    build = _line_matrix if count * len(places) < _WORTH_THREADS else _line_matrix.__wrapped__  # keep only small ones
    return build(count, np.clip(places, 0, count - 1).astype(np.float32).tobytes(), max(float(sigma), 0.01))


@lru_cache(128)
def _line_matrix(count: int, packed_places: bytes, sigma: float) -> np.ndarray:
    places = np.frombuffer(packed_places, np.float32)
    low, reach = np.floor(places).astype(int), min(int(3.3 * sigma), count)
    taps = np.arange(-reach, reach + 1)
    matrix = np.zeros((len(places), count + 2 * reach + 1), np.float32)
    for centres, share in ((low, 1 - (places - low)), (np.minimum(low + 1, count - 1), places - low)):
        columns = centres[:, None] + taps
        bell = np.exp(-0.5 * (taps / sigma) ** 2) * ((columns >= 0) & (columns < count))
        matrix[np.arange(len(places))[:, None], columns + reach] += bell * (share / bell.sum(1))[:, None]
    return np.ascontiguousarray(matrix[:, reach : reach + count])


def apply_matrices(array: np.ndarray, matrices: Sequence[np.ndarray]) -> np.ndarray:
    """Multiply each of the array's last axes by its (new length, old length) matrix. The result is float32."""
    result, axes = array, range(array.ndim - len(matrices), array.ndim)
    # Shrink first and grow last, so that the products in between are small.
    for axis, matrix in sorted(zip(axes, matrices, strict=True), key=lambda pair: len(pair[1]) / pair[1].shape[1]):
        if not _is_identity(matrix):
            result = _along(result, matrix, axis)
    return array.astype(np.float32, order="C") if result is array else result


def smooth(array: np.ndarray, sigmas: Sequence[float] | np.ndarray) -> np.ndarray:
    """A Gaussian blur of the last axes, with deviations in steps."""
    counts = array.shape[array.ndim - len(sigmas) :]
    return apply_matrices(array, [line_matrix(n, np.arange(n), s) for n, s in zip(counts, sigmas, strict=True)])


def _is_identity(matrix: np.ndarray) -> bool:
    count = len(matrix)
    return count == matrix.shape[1] and abs(matrix.diagonal() - 1).max() < 1e-5 and abs(matrix).sum() < count + 1e-2


def _along(array: np.ndarray, matrix: np.ndarray, axis: int) -> np.ndarray:
    xp = namespace(array)
    shape = (*array.shape[:axis], len(matrix), *array.shape[axis + 1 :])
    lines = xp.asarray(array, np.float32).reshape(math.prod(shape[:axis]), array.shape[axis], -1)
    if on_device(array):
        if lines.shape[2] == 1:
            return (lines[:, :, 0] @ xp.asarray(matrix).T).reshape(shape)
        return (xp.asarray(matrix) @ lines).reshape(shape)
    out = np.empty((len(lines), len(matrix), lines.shape[2]), np.float32)

    def multiply(first: int) -> None:
        rows = slice(first, first + band)
        touched = np.flatnonzero(matrix[rows].any(0)) if band < len(matrix) else [0, matrix.shape[1]]
        columns = slice(touched[0], touched[-1] + 1) if len(touched) else slice(0)
        if lines.shape[2] == 1:
            np.matmul(lines[:, columns, 0], matrix[rows, columns].T, out=out[:, rows, 0])
        else:
            np.matmul(matrix[rows, columns], lines[:, columns], out=out[:, rows])

    band = len(matrix) if max(lines.size, out.size) < _WORTH_THREADS else _BAND * (2 if lines.shape[2] == 1 else 1)
    thread_map(multiply, range(0, len(matrix), band))
    return out.reshape(shape)
