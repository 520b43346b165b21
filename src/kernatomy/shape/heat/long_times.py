"""Long times: only the lowest modes are still warm, and filtered subspace iteration finds them."""

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.linalg import eigsh
from scipy.special import i0e

from kernatomy.compute.threads import thread_map
from kernatomy.shape.heat.lanes import LANES
from kernatomy.shape.heat.laplacian import Laplacian
from kernatomy.shape.heat.loops import chebyshev_filter

GAIN = 1e4  # of the lowest mode over the unwanted ones, in a round; single precision leaves room for this
MEMORY = 1e9  # bytes of modes, past which their cost counts as steeply higher
SHARES = 8  # of a sum over rows; fixed, so that the number of threads does not change its round-off
ROWS = 1024  # of a block at a time, in double precision


def long_times(operator: Laplacian, times: np.ndarray, tolerance: float) -> np.ndarray:
    """The diagonal of `exp(−tL)`, (cells, times), from as many modes as the shortest time needs."""
    low, random = operator.lowest, np.random.default_rng(0)
    cutoff = _cutoff(operator, times.min(), tolerance)
    modes = _modes_below(operator, cutoff)
    block, previous = np.empty((len(operator), 0), np.float32), None
    while not _is_dense(operator, modes, cutoff):
        if modes > block.shape[1]:
            block = np.hstack([block, random.random((len(block), modes - block.shape[1]), np.float32) - 0.5])
        _filter(operator, block, cutoff)
        rates, values = _ritz(operator, block, times)
        if rates[-1] < cutoff:
            modes, previous = LANES * int(np.ceil(1.25 * modes / LANES)), None
            continue
        allowed = 10 * tolerance * (values.max(0) if operator.absorbing else values)
        if previous is not None and np.all(abs(values - previous) <= allowed):
            return values * np.exp(-low * times)
        previous = values
    return eigen_sum(operator, times, len(operator))


def eigen_sum(operator: Laplacian, times: np.ndarray, modes: int) -> np.ndarray:
    """`Σ exp(−λ_i t) φ_i²` over the lowest `modes` eigenpairs, (cells, times)."""
    if 4 * modes > len(operator):
        rates, vectors = np.linalg.eigh(operator.matrix.toarray())
    else:
        start = np.random.default_rng(0).random(len(operator))
        rates, vectors = eigsh(operator.matrix.tocsc(), modes, sigma=-1e-3 * operator.highest, v0=start)
    return vectors[:, :modes] ** 2 @ _decay(rates, times)[:modes]


def long_times_cost(operator: Laplacian, time: float, tolerance: float) -> float:
    """About the nanoseconds that `long_times` takes, from `time` on."""
    cutoff = _cutoff(operator, time, tolerance)
    modes = _modes_below(operator, cutoff)
    if _is_dense(operator, modes, cutoff):
        return 0.1 * len(operator) ** 3 + 60 * len(operator) ** 2
    crowding = max(12 * len(operator) * modes / MEMORY, 1) ** 8
    return 1e6 + 3 * len(operator) * modes * (0.4 * _degree(operator, cutoff) + 0.15 * modes + 10) * crowding


def _decay(rates: np.ndarray, times: np.ndarray) -> np.ndarray:
    """`exp(−λt)`, with the round-off taken from the rates that are zero, so that no time is too long."""
    return np.exp(-np.outer(np.where(rates > 1e-9 * rates.max(), rates, 0), times))


def _cutoff(operator: Laplacian, time: float, tolerance: float) -> float:
    """The modes above λ add at most `exp(−λt)` to an entry, and no entry is much below `floor`.

    Only a mode held in a few voxels comes near that bound, and such voxels are many times warmer than the floor.
    """
    floor = max(i0e(2 * time / operator.spacing**2).prod(), 1 / len(operator))  # free space, or even heat
    least = 10 / operator.length**2  # about the slowest rate; a lower cutoff would only lengthen the filter
    return operator.lowest + max(-np.log(3 * tolerance * floor) / time, least)


def _modes_below(operator: Laplacian, rate: float) -> int:
    """Weyl's law with its surface term, in whole blocks. Too low a guess costs a round, and no accuracy."""
    waves = np.minimum(np.sqrt(rate) * operator.spacing / np.pi, 1)
    count = waves.prod() * (
        len(operator) * np.pi / 6 + (not operator.absorbing) * operator.faces @ (1 / waves) * np.pi / 16
    )
    return LANES * int(count / LANES + 1.2)


def _is_dense(operator: Laplacian, modes: int, cutoff: float) -> bool:
    return 4 * modes > len(operator) or cutoff > 0.9 * operator.highest


def _degree(operator: Laplacian, cutoff: float) -> int:
    edge = 1 + 2 * (cutoff - operator.lowest) / (operator.highest - cutoff)
    return max(int(np.arccosh(GAIN) / np.arccosh(edge)), 1)


def _filter(operator: Laplacian, block: np.ndarray, cutoff: float) -> None:
    """Damp the modes above `cutoff`, in place."""
    stencil, degree = operator.stencil, _degree(operator, cutoff)

    def damp(start: int) -> None:
        chebyshev_filter(
            operator.neighbours, stencil, block[:, start : start + LANES], cutoff, operator.highest, degree
        )

    thread_map(damp, range(0, block.shape[1], LANES))


def _ritz(operator: Laplacian, block: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn `block` into its Ritz vectors. Return their rates, and their diagonal of `exp(−t (L − lowest))`."""
    parts = [slice(start, start + ROWS) for start in range(0, len(block), ROWS)]
    matrix, precise = operator.matrix, block.astype(float)

    def project(share: list[slice]) -> np.ndarray:
        total = np.zeros((2, block.shape[1], block.shape[1]))
        for rows in share:
            total += precise[rows].T @ (matrix[rows] @ precise), precise[rows].T @ precise[rows]
        return total

    shares = [parts[start::SHARES] for start in range(min(SHARES, len(parts)))]
    stiffness, mass = np.sum(thread_map(project, shares), 0)
    rates, rotation = eigh(stiffness, mass)
    decay = _decay(rates - operator.lowest, times)

    def rotate(rows: slice) -> np.ndarray:
        block[rows] = vectors = precise[rows] @ rotation
        return np.square(vectors, out=vectors) @ decay

    return rates, np.vstack(thread_map(rotate, parts))
