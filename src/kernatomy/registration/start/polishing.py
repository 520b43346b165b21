"""Bring a rigid or affine map to a small fraction of a voxel.

Interpolation blurs least on the voxels and most between them, and that draws a shift by up to a tenth of a voxel. So
each round resamples the moving scan until the fixed samples land just halfway between its own, favouring no side.
"""

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.geometry.boxes import corners
from kernatomy.geometry.cloud import Cloud
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.rescale import rescale
from kernatomy.geometry.transform import Affine
from kernatomy.registration.objective.pair import Pair
from kernatomy.registration.start.linear import refine

_SAMPLES = 1_000_000  # at most
_BLUR = 0.5  # samples; linear interpolation shifts finer detail by the wrong amount
_HALFWAY_BLUR = 0.45  # samples, which reading halfway adds to the moving scan, and the fixed one must have too
_ROUNDS, _STILL = 6, 0.01  # the second is in samples


def polished(pair: Pair, matrix: np.ndarray, model: str) -> np.ndarray:
    """`model` is "rigid" or "affine"."""
    box, whole, xp = pair.fixed.counted, pair.moving.image.grid, namespace(pair.fixed.image.data)
    spacing = max(box.spacing.min(), box.spacing_for(_SAMPLES))
    grid, finer = (part.with_spacing(np.maximum(s, part.spacing)) for part, s in ((box, spacing), (whole, spacing / 2)))
    dense = box.with_spacing(np.maximum(spacing / 2, box.spacing))
    source, walls, blur = Image(pair.moving.shrunk(finer), finer), corners(box), _BLUR * grid.spacing
    halfway = Grid(np.add(grid.shape, 1), grid.spacing, grid.to_world([-0.5] * grid.ndim), grid.direction)
    fixed = pair.fixed.with_image(
        Image(rescale(pair.fixed.shrunk(dense), dense, grid, np.hypot(blur, _HALFWAY_BLUR * grid.spacing)), grid)
    )
    matrix = refine(pair, matrix, 2 * spacing, model)
    for _ in range(_ROUNDS):
        Affine(matrix).advance(cloud := Cloud.of_grid(dense, xp))
        values = rescale(cloud.read_linear(source), dense, halfway, blur)
        moving = pair.moving.with_image(Image(values, Grid.from_affine(halfway.shape, matrix @ halfway.affine)))
        before, matrix = matrix, refine(Pair(fixed, moving, pair.loss), matrix, 0, model, tolerance=3e-6)
        if abs(Affine(matrix)(walls) - Affine(before)(walls)).max() < _STILL * spacing:
            break
    return matrix
