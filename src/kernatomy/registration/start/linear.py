"""Improve a rigid or affine map. A lattice of one cell holds such a map exactly, so the levels' solver serves."""

import numpy as np

from kernatomy.errors import InputError
from kernatomy.geometry.transform import Affine
from kernatomy.optimize.lbfgs import lbfgs
from kernatomy.registration.objective.pair import Pair

_ITERATIONS = 15
_TOLERANCE = 3e-4  # of the loss per sample


def refine(pair: Pair, matrix: np.ndarray, spacing: float, model: str) -> np.ndarray:
    """The nearest minimum of the loss at this sample spacing, among "rigid" or "affine" matrices."""
    grid, ndim = pair.fixed.image.grid, len(matrix) - 1
    lattice = grid.centred(np.full(ndim, 2), grid.extent)
    try:
        term = pair.image_term(spacing, lattice, Affine(matrix).deformation)
    except InputError:  # nothing overlaps, so nothing pulls
        return matrix
    corners = lattice.points().reshape(-1, ndim).T - grid.centre[:, None]
    mapped = matrix[:-1, :-1] @ corners
    changes = rotation_generators(ndim) if model == "rigid" else np.eye(ndim**2).reshape(-1, ndim, ndim)
    modes = np.concatenate([changes @ mapped, np.eye(ndim)[:, :, None] * np.ones(2**ndim)])
    basis = np.linalg.qr(np.linalg.solve(lattice.direction, modes).reshape(len(modes), -1).T)[0].astype(np.float32)
    solution = lbfgs(
        term,
        lambda force: basis @ (force.ravel() @ basis),  # as a kernel, the projection onto the model's motions
        np.zeros(corners.shape, np.float32),
        ridge=0,
        iterations=_ITERATIONS,
        step=spacing / 2,
        tolerance=_TOLERANCE * len(term.samples.voxels),
        memory=6,
    )
    mapped += lattice.direction @ solution.values
    linear = np.linalg.lstsq(corners.T, mapped.T)[0].T
    if model == "rigid":
        left, _, right = np.linalg.svd(mapped @ corners.T)
        linear = left @ right
    if not 0.2 < np.linalg.det(linear) < 5:
        return matrix
    return about(linear, grid.centre, matrix[:-1] @ np.append(grid.centre, 1) + mapped.mean(1))


def rotation_generators(ndim: int) -> np.ndarray:
    """The skew matrices (planes, d, d) of which every small rotation is a sum."""
    axes = np.eye(ndim)
    return np.array([np.outer(a, b) - np.outer(b, a) for n, a in enumerate(axes) for b in axes[:n]])


def about(linear: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The homogeneous matrix with this linear part that takes `source` to `target`."""
    matrix = np.eye(len(linear) + 1)
    matrix[:-1, :-1], matrix[:-1, -1] = linear, target - linear @ source
    return matrix
