"""The compiled loops of heat diffusion. Vectors are arrays of shape (rows, LANES): one vector a lane."""

import numpy as np
from numba import njit
from numba.extending import register_jitable

from kernatomy.shape.heat.lanes import LANES, load, spread, store
from kernatomy.shape.heat.laplacian import NEIGHBOURS

_CHUNK = 64  # rows summed in single precision before the sum moves to double


@register_jitable
def _vectors(rows: int) -> np.ndarray:
    """Zeros that start on a cache line."""
    flat = np.zeros((rows + 1) * LANES, np.float32)
    skip = -(np.intp(flat.ctypes.data) // 4) % 16
    return flat[skip : skip + rows * LANES].reshape(rows, LANES)


@register_jitable(inline="always")
def _apply(neighbours: np.ndarray, stencil: np.ndarray, u: np.ndarray, row: int) -> np.ndarray:
    total = spread(stencil[row, NEIGHBOURS]) * load(u, row)
    for side in range(NEIGHBOURS):
        total = total + spread(stencil[row, side]) * load(u, neighbours[row, side])
    return total


@njit(cache=True, nogil=True)
def chebyshev_filter(
    neighbours: np.ndarray, stencil: np.ndarray, block: np.ndarray, low: float, high: float, degree: int
) -> None:
    """Replace `block` by `T_degree(L) block`, with the polynomial's interval [−1, 1] mapped to [low, high]."""
    rows = len(block)
    now, before = _vectors(rows), _vectors(rows)
    for row in range(rows):
        for lane in range(LANES):
            now[row, lane] = block[row, lane]
    centre = spread((high + low) / 2)
    for step in range(degree):
        gain = spread((4 if step else 2) / (high - low))
        for row in range(rows):
            shifted = _apply(neighbours, stencil, now, row) - centre * load(now, row)
            store(before, row, gain * shifted - load(before, row))
        now, before = before, now
    for row in range(rows):
        for lane in range(LANES):
            block[row, lane] = now[row, lane]


@register_jitable
def _neighbourhood(
    neighbours: np.ndarray,
    points: np.ndarray,
    sources: np.ndarray,
    radius: float,
    place: np.ndarray,
    members: np.ndarray,
    links: np.ndarray,
    within: np.ndarray,
) -> int:
    """Number, breadth first, the cells within `radius` of the sources' box, and return their count.

    `members` lists them from index 1, `place` is its inverse and `links` their neighbours; 0 stands for any cell
    outside. `within[k]` ends the cells that are at most k links from a source.
    """
    low, high = np.full(3, np.inf), np.full(3, -np.inf)
    end = 1
    for cell in sources:
        members[end], place[cell] = cell, end
        end += 1
        for axis in range(3):
            low[axis], high[axis] = min(low[axis], points[cell, axis]), max(high[axis], points[cell, axis])
    start = 1
    for level in range(len(within)):
        within[level] = end
        for row in range(start, end):
            for side in range(NEIGHBOURS):
                cell = neighbours[members[row], side]
                if place[cell] == 0 and level + 1 < len(within):
                    square = 0.0
                    for axis in range(3):
                        square += max(low[axis] - points[cell, axis], points[cell, axis] - high[axis], 0.0) ** 2
                    if square <= radius * radius:
                        members[end], place[cell] = cell, end
                        end += 1
                links[row, side] = place[cell]
        start = within[level]
    return end


@register_jitable
def _flush(lanes: np.ndarray, scratch: np.ndarray, totals: np.ndarray) -> None:
    store(scratch, 0, lanes)
    for lane in range(LANES):
        totals[lane] += scratch[0, lane]


@register_jitable
def _lanczos(
    links: np.ndarray, stencil: np.ndarray, within: np.ndarray, now: np.ndarray, before: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each lane's tridiagonal matrix: the diagonal in `alpha[1:-1]`, and in `beta[k]` the link of k to k + 1.

    The vectors stay unnormalised, with the inverses of their norms beside them, which saves a pass.
    """
    steps = len(within) - 1
    alpha, beta = np.zeros((steps + 2, LANES)), np.zeros((steps + 2, LANES))
    scratch, factors = np.zeros((1, LANES), np.float32), np.zeros((3, LANES), np.float32)
    factors[0] = 1
    for step in range(1, steps + 1):
        end = within[step]
        scale, back = load(factors, 0), load(factors, 1)
        for start in range(1, end, _CHUNK):
            total = spread(0.0)
            for row in range(start, min(start + _CHUNK, end)):
                value = scale * _apply(links, stencil, now, row) - back * load(before, row)
                store(before, row, value)
                total = total + value * load(now, row)
            _flush(total, scratch, alpha[step])
        if step < steps:
            for lane in range(LANES):
                factors[2, lane] = alpha[step, lane] * factors[0, lane] ** 2
            along = load(factors, 2)
            for start in range(1, end, _CHUNK):
                total = spread(0.0)
                for row in range(start, min(start + _CHUNK, end)):
                    value = load(before, row) - along * load(now, row)
                    store(before, row, value)
                    total = total + value * value
                _flush(total, scratch, beta[step])
        for lane in range(LANES):
            norm = np.sqrt(beta[step, lane])
            beta[step, lane] = norm = norm if norm > 1e-6 else 0.0  # a small piece has run out of directions
            alpha[step, lane] *= factors[0, lane]
            factors[1, lane] = norm * factors[0, lane]
            factors[0, lane] = 1 / norm if norm else 0.0
        now, before = before, now
    return alpha, beta


@register_jitable
def _moments(alpha: np.ndarray, beta: np.ndarray, lowest: float, count: int) -> np.ndarray:
    """The first entry of `T_k(J)` for k < count, for each lane's tridiagonal J, whose spectrum is in [lowest, 1]."""
    moments = np.ones((count, LANES))
    now, before = np.zeros(alpha.shape), np.zeros(alpha.shape)
    now[1] = 1
    for k in range(1, count):
        gain = (4 if k > 1 else 2) / (1 - lowest)
        for row in range(1, min(k + 2, count - k + 1, len(alpha) - 1)):
            for lane in range(LANES):
                value = (alpha[row, lane] - (1 + lowest) / 2) * now[row, lane]
                value += beta[row - 1, lane] * now[row - 1, lane] + beta[row, lane] * now[row + 1, lane]
                before[row, lane] = gain * value - before[row, lane]
        now, before = before, now
        for lane in range(LANES):
            moments[k, lane] = now[1, lane]
    return moments


@njit(cache=True, nogil=True, error_model="numpy")
def local_moments(
    neighbours: np.ndarray,
    stencil: np.ndarray,
    points: np.ndarray,
    sources: np.ndarray,
    radius: float,
    steps: int,
    lowest: float,
    moments: np.ndarray,
) -> None:
    """Fill `moments[:, s]` with the Chebyshev moments of the Gauss rule of `steps` nodes at the cell `sources[s]`.

    The spectrum is in [lowest, 1]. Each run of LANES sources should lie close together, as they share one
    neighbourhood.
    """
    size = len(points) + 1
    place, members = np.zeros(size, np.int32), np.empty(size, np.int32)
    links, local = np.empty((size, NEIGHBOURS), np.int32), np.empty((size, NEIGHBOURS + 1), np.float32)
    within = np.empty(steps + 1, np.intp)
    now, before = _vectors(0), _vectors(0)
    for start in range(0, len(sources), LANES):
        group = sources[start : start + LANES]
        end = _neighbourhood(neighbours, points, group, radius, place, members, links, within)
        if end > len(now):
            now, before = _vectors(2 * end), _vectors(2 * end)
        for row in range(1, end):
            for side in range(NEIGHBOURS + 1):
                local[row, side] = stencil[members[row], side]
            place[members[row]] = 0
            store(now, row, spread(0.0))
            store(before, row, spread(0.0))
        for lane in range(len(group)):
            now[lane + 1, lane] = 1
        alpha, beta = _lanczos(links, local, within, now, before)
        found = _moments(alpha, beta, lowest, len(moments))
        for k in range(len(moments)):
            for lane in range(len(group)):
                moments[k, start + lane] = found[k, lane]
