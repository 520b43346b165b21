"""Short times: heat stays near its source, so each voxel needs only its own neighbourhood.

`δᵀ exp(−tL) δ` is an integral over the spectrum. Lanczos steps from δ give its Gauss rule, which serves all times.
"""

import numpy as np
from scipy.special import ive

from kernatomy.compute.threads import thread_map
from kernatomy.shape.heat.lanes import LANES
from kernatomy.shape.heat.laplacian import Laplacian
from kernatomy.shape.heat.loops import local_moments

MAX_STEPS = 100  # beyond this, single precision shows


def short_times(operator: Laplacian, times: np.ndarray, tolerance: float) -> np.ndarray:
    """The diagonal of `exp(−tL)`, (cells, times)."""
    radius, steps = reach(operator, times.max(), tolerance)
    low, high = operator.lowest, operator.highest
    orders = np.arange(3 * steps + 4)
    series = ive(orders[:, None], times * (high - low) / 2) * np.exp(-low * times)
    series[1:] *= 2 * (-1.0) ** orders[1:, None]
    stencil, points = operator.stencil / np.float32(high), operator.cells * operator.spacing
    values = np.empty((len(operator), len(times)))

    def solve(sources: np.ndarray) -> None:
        moments = np.empty((len(orders), len(sources)))
        local_moments(operator.neighbours, stencil, points, sources, radius, steps, low / high, moments)
        values[sources] = moments.T @ series

    order = _compact_order(points, np.arange(len(points)))
    batch = LANES * max(8, len(order) // (256 * LANES))
    thread_map(solve, np.split(order, range(batch, len(order), batch)))
    return values


def short_times_cost(operator: Laplacian, time: float, tolerance: float) -> float:
    """About the nanoseconds that `short_times` takes, up to `time`."""
    radius, steps = reach(operator, time, tolerance)
    if steps > MAX_STEPS:
        return np.inf
    ball = 4.2 * np.prod(radius / operator.spacing + 2)
    cells = (ball**-0.75 + len(operator) ** -0.75) ** (-1 / 0.75)
    return len(operator) * (0.35 * cells * (steps + 2) + 1.5 * steps**2)


def reach(operator: Laplacian, time: float, tolerance: float) -> tuple[float, int]:
    """The radius in mm, and the number of steps, that meet the tolerance.

    Heat that goes out to r and comes back is damped by about `exp(−r²/t)`, and the Chebyshev series of `exp(−tL)`
    falls as `exp(−k²/(t λ_max))`. A rule of m nodes is exact to the degree 2m − 1.
    """
    digits = -np.log(tolerance)
    radius = np.sqrt(time * (digits + 3)) + operator.spacing.max() * digits / 14
    return radius, int(np.sqrt(time * operator.highest * (digits + 4.5)) / 2 + 1.3)


def _compact_order(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The rows in an order in which each run of LANES lies close together: the leaves of a k-d tree."""
    if len(rows) <= LANES:
        return rows
    part = points[rows]
    half = LANES * -(-len(rows) // (2 * LANES))
    rows = rows[np.argsort(part[:, part.var(0).argmax()], kind="stable")]
    return np.concatenate([_compact_order(points, rows[:half]), _compact_order(points, rows[half:])])
