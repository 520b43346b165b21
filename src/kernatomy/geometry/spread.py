"""Points that fill a volume evenly, and never line up with a lattice or a flat boundary."""

import numpy as np

from kernatomy.geometry.image import Image

_RATIOS = {2: 1.324717957244746, 3: 1.2207440846057596}  # the roots of x^(d+1) = x + 1


def spread(count: int, ndim: int) -> np.ndarray:
    """(count, ndim) points of the unit cube: the additive sequence of the generalised golden ratio."""
    points = _RATIOS[ndim] ** -np.arange(1.0, ndim + 1)[:, None] * np.arange(count) + 0.5
    return (points - np.floor(points)).T


def spread_in(mask: Image, count: int) -> np.ndarray:
    """(count, d) world points in the voxels where `mask` is over a half, of which there must be one."""
    voxels = np.flatnonzero(mask.data > 0.5)
    chosen = voxels[np.arange(count) * len(voxels) // count]
    indices = np.column_stack(np.unravel_index(chosen, mask.grid.shape))
    return mask.grid.to_world(indices + spread(count, mask.grid.ndim) - 0.5)
