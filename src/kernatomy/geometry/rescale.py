"""Move values between grids that share their axes."""

import numpy as np
from numpy.typing import ArrayLike

from kernatomy.compute.separable import apply_matrices, line_matrix
from kernatomy.geometry.grid import Grid


def places(source: Grid, target: Grid) -> list[np.ndarray]:
    """For each axis, the continuous indices in `source` of the planes of `target`."""
    first, step = source.to_index(target.origin), target.spacing / source.spacing
    return [first[axis] + step[axis] * np.arange(count) for axis, count in enumerate(target.shape)]


def rescale(array: np.ndarray, source: Grid, target: Grid, blur: ArrayLike = 0.0) -> np.ndarray:
    """Interpolate (..., *source.shape) at the points of `target`, after a Gaussian blur of `blur` millimetres."""
    axes = zip(source.shape, places(source, target), np.asarray(blur) / source.spacing, strict=True)
    return apply_matrices(array, [line_matrix(count, at, sigma) for count, at, sigma in axes])


def shrink(array: np.ndarray, source: Grid, target: Grid, softness: float = 0.5) -> np.ndarray:
    """`rescale` without aliasing: a blur of `softness` voxels in the source becomes as many voxels in the target."""
    return rescale(array, source, target, softness * np.sqrt(np.maximum(target.spacing**2 - source.spacing**2, 0)))
