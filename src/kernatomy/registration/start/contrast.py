"""Tell whether two scans have the same contrast, and prepare them for the loss that does not need it."""

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.separable import smooth
from kernatomy.geometry.cloud import EDGE, Cloud
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.transform import Affine
from kernatomy.registration.objective.loss import gradients
from kernatomy.registration.prepare.scans import Scan
from kernatomy.registration.start.edges import Sketches, covered

_FLOOR = 0.01  # of the range of values, per sample: gentler slopes are no edges
_PARALLEL = np.cos(np.radians(3))


def opposed_share(sketches: Sketches, matrix: np.ndarray) -> float:
    """Of the edges that `matrix` lays on each other, the share that rise in one scan and fall in the other.

    An edge counts with the fourth power of the local correlation of the gradients. Where motion is left, that is
    small, whatever its sign. `matrix` maps the smaller subject to the larger.
    """
    small, large = sketches.values
    cloud, grid = Affine(matrix).moved(small.grid), small.grid
    ours, theirs = (gradients(v, grid.spacing.min() / grid.spacing) for v in (small.data, cloud.read_linear(large)))
    products = np.stack([(a * b).sum(0) for a, b in ((ours, theirs), (ours, ours), (theirs, theirs))])
    cross, *energies = smooth(products, [1.0] * grid.ndim)
    seen = Image(covered(sketches.pair.moving, large.grid).astype(np.float32), large.grid)
    weights = (cross * cross / ((energies[0] + _FLOOR**2) * (energies[1] + _FLOOR**2))) ** 2
    weights *= covered(sketches.pair.fixed, grid) & (cloud.read_linear(seen, 0) > 0.5)
    return float(weights[cross < 0].sum() / (weights.sum() or 1))


def turned(scan: Scan, axes: np.ndarray) -> Scan:
    """The scan on a grid whose axes run along the columns of `axes`, unless its own nearly do."""
    grid, xp = scan.image.grid, namespace(scan.image.data)
    left, _, right = np.linalg.svd(axes)
    axes = left @ right
    cosines = axes.T @ grid.direction
    if cosines.diagonal().min() > _PARALLEL:
        return scan

    def carried(image: Image, fill: float) -> Image:
        spacing = 1 / np.linalg.norm(cosines / image.grid.spacing, axis=1)
        shape = np.ceil(abs(cosines) @ grid.extent / spacing)
        onto = Grid(shape, spacing, grid.centre - axes @ ((shape - 1) / 2 * spacing), axes)
        source = Image(xp.ascontiguousarray(image.data), image.grid)
        return Image(Cloud.of_grid(onto, xp).read_linear(source, fill), onto, image.name)

    image = carried(scan.image, EDGE)
    valid = scan.valid and carried(scan.valid, 0)
    return Scan(image, scan.window, carried(scan.body, 0), valid, scan.whole)
