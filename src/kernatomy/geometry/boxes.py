"""Where a grid lies, and which part of one a transform takes into another."""

import itertools
from collections.abc import Sequence

import numpy as np

from kernatomy.geometry.grid import Grid
from kernatomy.geometry.transform import Transform

_PROBES = 32  # along each axis
_ROUNDS = 4


def corners(grid: Grid) -> np.ndarray:
    """The outermost voxel centres, (2^d, d)."""
    return grid.to_world(list(itertools.product(*[(0, n - 1) for n in grid.shape])))


def covering(lattice: Grid, points: np.ndarray, margin: int = 0) -> Grid:
    """The smallest box that holds the points, and `margin` voxels more, of the endless lattice that a grid lies on."""
    index = lattice.to_index(points)
    low, high = np.floor(index.min(axis=0) + 1e-3) - margin, np.ceil(index.max(axis=0) - 1e-3) + margin
    return Grid(high - low + 1, lattice.spacing, lattice.to_world(low), lattice.direction)


def overlap(first: Grid, second: Grid) -> bool:
    """Whether their boxes meet, as seen along the axes of each."""
    for grid, other in ((first, second), (second, first)):
        index = grid.to_index(corners(other))
        if (index.max(axis=0) < -0.5).any() or (index.min(axis=0) > np.array(grid.shape) - 0.5).any():
            return False
    return True


def same_box(first: Grid, second: Grid) -> bool:
    """Whether they have the same corners to a tenth of a voxel, in whichever order they store their axes."""
    distances = np.linalg.norm(corners(first)[:, None] - corners(second), axis=-1)
    return bool(distances.min(axis=1).max() < 0.1 * first.spacing.min())


def preimage(transform: Transform | None, target: Grid, within: Sequence[Grid]) -> np.ndarray:
    """The corners of a box around the points that map into `target`, among those of the grids `within`.

    The box is found by probing, ever more finely, so it needs no inverse. With no such point there are no corners.
    """
    box = covering(within[0], np.concatenate([corners(grid) for grid in within]))
    limits = np.array([np.zeros(box.ndim), np.array(box.shape) - 1])
    for _ in range(_ROUNDS):
        steps = np.maximum((limits[1] - limits[0]) / (_PROBES - 1), 1e-3)
        probes = Grid([_PROBES] * box.ndim, steps * box.spacing, box.to_world(limits[0]), box.direction)
        points = probes.points().reshape(-1, box.ndim)
        index = target.to_index(transform(points) if transform else points)
        reach = 1 + 1.5 * np.linalg.norm(probes.spacing) / target.spacing  # enough for a threefold stretch
        found = box.to_index(points[((index > -reach) & (index < target.shape + reach)).all(axis=1)])
        if not len(found):
            return found
        limits = np.clip([found.min(axis=0) - steps, found.max(axis=0) + steps], *limits)
    return box.to_world(list(itertools.product(*limits.T)))


def square_axes(direction: np.ndarray) -> np.ndarray:
    """DICOM's axes for a grid with this direction: row, column and row × column."""
    row = direction[:, 0]
    column = direction[:, 1] - (direction[:, 1] @ row) * row
    column /= np.linalg.norm(column)
    return np.column_stack([row, column, np.cross(row, column)])
