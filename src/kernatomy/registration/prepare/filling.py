"""Replace voxels that do not count by a smooth continuation of those that do, so that they leave no edge."""

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.rescale import rescale, shrink

_ENOUGH = 0.25  # the share of valid voxels from which their mean needs no help from further away


def fill(values: np.ndarray, weights: np.ndarray, grid: Grid) -> None:
    """Overwrite `values` where `weights` is 0 and not 1. What they held has no effect, and may be NaN."""
    xp, missing = namespace(values), weights == 0
    values[missing] = 0
    xp.copyto(values, _continued(values, weights, grid), where=missing)


def _continued(weighted: np.ndarray, weights: np.ndarray, grid: Grid) -> np.ndarray:
    """Weighted means over twice the spacing, with the gaps in those filled likewise."""
    xp = namespace(weighted)
    if max(grid.shape) <= 2:
        return xp.full_like(weighted, weighted.sum() / weights.sum())
    step = 2 * grid.spacing[np.array(grid.shape) > 2].min()
    half = grid.with_spacing(np.maximum(step, grid.spacing))
    sums, shares = (shrink(array, grid, half, 0.6) for array in (weighted, weights))
    trusted = xp.maximum(shares, _ENOUGH)
    return rescale(sums / trusted + (1 - shares / trusted) * _continued(sums, shares, half), half, grid)
