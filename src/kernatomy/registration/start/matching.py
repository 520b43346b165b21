"""A discrete search for large local motion: each block tries every shift, and its neighbours pull on its choice."""

import numpy as np

from kernatomy.compute.launch import lift
from kernatomy.compute.loops import blocks
from kernatomy.compute.separable import smooth
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.rescale import rescale
from kernatomy.geometry.transform import Affine, Deformation
from kernatomy.registration.start.descriptors import Descriptor

_POOLING = 0.8  # blocks: the deviation of the Gaussian over which scores are summed
_SMOOTHING = 1.1  # blocks: and over which the chosen shifts are averaged
_PULLS = 0.001, 0.003, 0.01, 0.03, 0.1  # towards that average, for each cell² of distance, round by round


def matched(fixed: Descriptor, moving: Descriptor, motion: Deformation, reach: int) -> Deformation:
    """`motion`, after each block of two cells a side has first shifted by up to `reach` cells along each axis."""
    grid, ndim = fixed.grid, fixed.grid.ndim
    counts, reaches = -(-np.array(grid.shape) // 2), np.minimum(reach, np.array(grid.shape) - 1)
    lattice = Grid(counts, 2 * grid.spacing, grid.to_world([0.5] * ndim), grid.direction)
    around = Grid(2 * (counts + reaches), grid.spacing, grid.to_world(-reaches), grid.direction)
    theirs = moving.laid(motion, motion.matrix[:-1, :-1], around)
    # With the body's mask as the last channel, the inner product is then minus half the squared distance, above chance.
    theirs[-1] = (theirs[-1] - np.einsum("c...,c...->...", theirs[:-1], theirs[:-1])) / 2
    ours = np.pad(fixed.channels, [(0, 0), *((0, n % 2) for n in grid.shape)])
    shifts = np.indices((1, *(2 * reaches + 1))[-3:]).reshape(3, -1)
    offsets = blocks.CHANNELS * np.asarray(np.ravel_multi_index(tuple(shifts), (1, *around.shape)[-3:]))
    scores = np.empty((*(1, *counts)[-3:], len(offsets)), np.float32)
    blocks.score_shifts(counts, _by_cell(ours), _by_cell(theirs), offsets, ndim - 1, scores, cost=len(offsets) / 3)
    scores = smooth(scores, [_POOLING] * 3 + [0]).reshape(lattice.size, -1)

    weights = smooth(rescale(fixed.body, grid, lattice), [_POOLING] * ndim)
    trust, steps = weights**2 + 1e-4, np.float32(shifts - shifts.mean(1, keepdims=True))
    total, field = smooth(trust, [_SMOOTHING] * ndim), np.zeros((3, *counts), np.float32)
    for pull in _PULLS:
        pulls, chosen = np.float32(pull * 2**ndim) * weights.ravel(), np.empty_like(field)
        columns = field.reshape(3, -1), chosen.reshape(3, -1)
        blocks.best_shift((lattice.size,), scores, steps, pulls + np.float32(1e-3), *columns, cost=len(offsets) / 30)
        field = smooth(chosen * trust, [_SMOOTHING] * ndim) / total
    points = lattice.points()
    landed = motion(points + np.moveaxis(field[-ndim:], 0, -1) @ grid.affine[:-1, :-1].T)
    return through(points, landed, lattice, motion.matrix)


def through(points: np.ndarray, landed: np.ndarray, lattice: Grid, matrix: np.ndarray) -> Deformation:
    """The deformation on this matrix that maps the lattice's points to `landed`."""
    field = np.moveaxis(landed - Affine(matrix)(points), -1, 0).astype(np.float32, order="C")
    return Deformation(matrix, lattice, field[None], Partition.whole(lattice.ndim))


def _by_cell(channels: np.ndarray) -> np.ndarray:
    cells = np.ascontiguousarray(np.moveaxis(lift(channels, channels.ndim - 1), 0, -1))
    return cells.reshape(*cells.shape[:2], -1)
