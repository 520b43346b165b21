"""Choose the loss by how the contrasts of two scans relate, and prepare them for it."""

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.geometry.cloud import EDGE, Cloud
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.rotations import nearest_rotation
from kernatomy.geometry.transform import Deformation
from kernatomy.registration.prepare.scans import Scan
from kernatomy.registration.start.search import Search

_ALIKE = 1.1  # one contrast gives 1.2 or more, even between two people, and different ones give 1 or less
_CERTAIN = np.arctanh(0.97)  # beyond this correlation the ratio of the two says little
_PARALLEL = np.cos(np.radians(3))


def same_contrast(search: Search, motion: Deformation) -> bool:
    """Whether the intensities that `motion` lays on each other agree better than the directions of the edges do."""
    fixed, moving = search.at(1, intensity=True)
    theirs = moving.laid(motion, motion.matrix[:-1, :-1], fixed.grid) * fixed.body
    ours = fixed.channels * theirs[-1]
    directions, intensity = (
        np.arctanh(0.9999 * np.vdot(a, b) / (np.sqrt(np.vdot(a, a) * np.vdot(b, b)) + 1e-9))
        for a, b in ((ours[:5], theirs[:5]), (ours[6], theirs[6]))
    )
    return bool(intensity > min(_ALIKE * directions, _CERTAIN))


def turned(scan: Scan, axes: np.ndarray) -> Scan:
    """The scan on a grid whose axes run along the columns of `axes`, unless its own nearly do."""
    grid, xp = scan.image.grid, namespace(scan.image.data)
    axes = nearest_rotation(axes)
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
