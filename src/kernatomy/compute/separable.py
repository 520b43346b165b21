"""Smoothing and resampling, one axis at a time, as small matrix products."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from kernatomy.compute.device import namespace, on_device
from kernatomy.compute.threads import thread_map

_BAND = 16  # rows of a matrix that are multiplied together, against just the columns that they touch
_WORTH_THREADS = 2**17  # elements
_SLAB, _THINNEST = 2**17, 8  # elements; planes

Band = tuple[slice, slice, np.ndarray]  # rows and columns of a matrix, and its entries there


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


def apply_matrices(array: np.ndarray, matrices: Sequence[Any]) -> np.ndarray:
    """Multiply each of the array's last axes by its (new length, old length) matrix, or None. The result is float32."""
    xp, first = namespace(array), array.ndim - len(matrices)
    steps = [(axis, matrix) for axis, matrix in enumerate(matrices, first) if not _is_identity(matrix)]
    lengths = dict(enumerate(array.shape)) | {axis: len(matrix) for axis, matrix in steps}
    out = xp.empty(tuple(lengths.values()), np.float32)
    # Shrink first and grow last, so that the products in between are small.
    steps.sort(key=lambda step: len(step[1]) / step[1].shape[1])
    if on_device(array) or max(array.size, out.size) < _WORTH_THREADS:
        _multiply(array, [(axis, [(slice(None), slice(None), xp.asarray(m))]) for axis, m in steps], out)
        return out

    # A slab of the result is finished while it is in the processor's cache.
    rest = [(axis, _bands(m, _BAND * (2 if axis == array.ndim - 1 else 1))) for axis, m in steps if axis != first]
    before, mixed = (slice(None),) * first, len(rest) < len(steps)

    def fill(slab: Band) -> None:
        rows, columns, block = slab
        across = [(first, _bands(block, _BAND))] if mixed else []
        _multiply(array[(*before, columns)], across + rest, out[(*before, rows)])

    leading = matrices[0] if mixed else np.eye(lengths[first], dtype=bool)
    slabs = max(min(max(array.size, out.size) // _SLAB, len(leading) // _THINNEST), 2)
    thread_map(fill, _bands(leading, -(-len(leading) // slabs)))
    return out


def smooth(array: np.ndarray, sigmas: Sequence[float] | np.ndarray) -> np.ndarray:
    """A Gaussian blur of the last axes, with deviations in steps."""
    counts = array.shape[array.ndim - len(sigmas) :]
    axes = zip(counts, sigmas, strict=True)
    return apply_matrices(array, [line_matrix(n, np.arange(n), sigma) if sigma else None for n, sigma in axes])


def _is_identity(matrix: np.ndarray | None) -> bool:
    if matrix is None:
        return True
    count = len(matrix)
    return count == matrix.shape[1] and abs(matrix.diagonal() - 1).max() < 1e-5 and abs(matrix).sum() < count + 1e-2


def _bands(matrix: np.ndarray, height: int) -> list[Band]:
    """The matrix, this many rows at a time, with just the columns that those touch."""
    bands = []
    for start in range(0, len(matrix), height):
        rows = slice(start, start + height)
        touched = np.flatnonzero(matrix[rows].any(0))
        columns = slice(touched[0], touched[-1] + 1) if len(touched) else slice(0)
        bands.append((rows, columns, matrix[rows, columns]))
    return bands


def _multiply(array: np.ndarray, steps: list[tuple[int, list[Band]]], out: np.ndarray) -> None:
    xp, direct = namespace(array), False
    for done, (axis, bands) in enumerate(steps, 1):
        shape = (*array.shape[:axis], out.shape[axis], *array.shape[axis + 1 :])
        direct = done == len(steps) and out.flags.c_contiguous
        lines = xp.asarray(array, np.float32).reshape(math.prod(shape[:axis]), array.shape[axis], -1)
        array = out if direct else xp.empty(shape, np.float32)
        target = array.reshape(len(lines), shape[axis], -1)
        for rows, columns, block in bands:
            if lines.shape[2] == 1:
                xp.matmul(lines[:, columns, 0], block.T, out=target[:, rows, 0])
            else:
                xp.matmul(block, lines[:, columns], out=target[:, rows])
    if not direct:
        out[...] = array
