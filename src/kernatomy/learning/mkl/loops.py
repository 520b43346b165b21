"""The compiled loops of multiple kernel learning."""

import numpy as np
from numba import njit

MAX_STEPS = 2_000_000
_REORDER = {"reassoc", "contract"}  # lets sums use vector registers, and keeps NaN


@njit(cache=True, nogil=True, error_model="numpy")
def minimise_quadratic(
    matrix: np.ndarray, target: np.ndarray, lower: np.ndarray, upper: np.ndarray, x: np.ndarray, tolerance: float
) -> float:
    """Minimise `½ xᵀAx − targetᵀx` within the bounds and with `Σx` fixed, in place, from a feasible `x`.

    Each step moves the best pair of variables (Fan, Chen and Lin's rule), until no pair's gradients differ by
    `tolerance`. Returns the multiplier of the sum, which is a support vector machine's bias.
    """
    size = len(x)
    slope, diagonal, gains = target.copy(), np.empty(size), np.empty(size)
    for i in range(size):
        diagonal[i] = matrix[i, i]
        if x[i] != 0:
            for k in range(size):
                slope[k] -= x[i] * matrix[i, k]
    top = bottom = 0.0
    for _ in range(MAX_STEPS):
        i, top, bottom = 0, -np.inf, np.inf
        for k in range(size):
            rise = slope[k] if x[k] < upper[k] else -np.inf
            bottom = min(bottom, slope[k] if x[k] > lower[k] else np.inf)
            if rise > top:
                i, top = k, rise
        if not top - bottom > tolerance:
            break
        for k in range(size):
            difference = top - slope[k] if x[k] > lower[k] else 0.0
            gains[k] = difference * abs(difference) / max(diagonal[i] + diagonal[k] - 2 * matrix[i, k], 1e-12)
        j, best = 0, -np.inf
        for k in range(size):
            if gains[k] > best:
                j, best = k, gains[k]
        step = min(best / (top - slope[j]), upper[i] - x[i], x[j] - lower[j])
        # A variable that round-off left a hair from its bound would count as free, and alone set the multiplier.
        x[i] = upper[i] if upper[i] - x[i] - step < 1e-12 * (upper[i] - lower[i]) else x[i] + step
        x[j] = lower[j] if x[j] - lower[j] - step < 1e-12 * (upper[j] - lower[j]) else x[j] - step
        for k in range(size):
            slope[k] -= step * (matrix[i, k] - matrix[j, k])
    return (top + bottom) / 2


@njit(cache=True, nogil=True, fastmath=_REORDER)
def combine(grams: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`Σ weights_m grams_m`, reading only the matrices that have weight."""
    total = np.zeros(grams.shape[1:])
    kept = np.flatnonzero(weights)
    for i in range(grams.shape[1]):
        for m in kept:
            weight = weights[m]
            for j in range(grams.shape[2]):
                total[i, j] += weight * grams[m, i, j]
    return total


@njit(cache=True, nogil=True, fastmath=_REORDER)
def products(grams: np.ndarray, kernels: np.ndarray, rows: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """These rows of `grams_m @ vector`, (kernels, rows)."""
    result = np.empty((len(kernels), len(rows)))
    for a, m in enumerate(kernels):
        for b, i in enumerate(rows):
            total = 0.0
            for j in range(len(vector)):
                total += grams[m, i, j] * vector[j]
            result[a, b] = total
    return result


@njit(cache=True, nogil=True, fastmath=_REORDER)
def quadratic_forms(grams: np.ndarray, kernels: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """`vectorᵀ grams_m vector` for these kernels, reading only the lower triangles' rows that count."""
    result = np.zeros(len(kernels))
    rows = np.flatnonzero(vector)
    for a, m in enumerate(kernels):
        for i in rows:
            total = 0.0
            for j in range(i):
                total += grams[m, i, j] * vector[j]
            result[a] += vector[i] * (2 * total + grams[m, i, i] * vector[i])
    return result


@njit(cache=True, nogil=True)
def add_submatrix(gram: np.ndarray, rows: np.ndarray, columns: np.ndarray, total: np.ndarray) -> None:
    """`total += gram[rows][:, columns]`."""
    for a, i in enumerate(rows):
        for b, j in enumerate(columns):
            total[a, b] += gram[i, np.uintp(j)]
