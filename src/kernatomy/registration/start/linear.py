"""Improve a rigid or affine map. A lattice of one cell holds such a map exactly, so the levels' solver serves."""

import numpy as np

from kernatomy.compute.device import namespace, to_host
from kernatomy.errors import InputError
from kernatomy.geometry.rotations import about, nearest_rotation, rotation_generators
from kernatomy.geometry.transform import Affine, Deformation
from kernatomy.optimize.lbfgs import lbfgs
from kernatomy.registration.objective.pair import Pair

_ITERATIONS = 15
_TOLERANCE = 3e-4  # of the loss per sample


def refine(pair: Pair, matrix: np.ndarray, spacing: float, model: str, tolerance: float = _TOLERANCE) -> np.ndarray:
    """The nearest minimum of the loss at this sample spacing, among "rigid" or "affine" matrices."""
    grid, ndim = pair.fixed.image.grid, len(matrix) - 1
    lattice = grid.centred(np.full(ndim, 2), grid.extent)
    try:
        term = pair.image_term(spacing, lattice, Affine(matrix).deformation)
    except InputError:  # nothing overlaps, so nothing pulls
        return matrix
    nodes = lattice.points().reshape(-1, ndim).T - grid.centre[:, None]
    mapped = matrix[:-1, :-1] @ nodes
    changes = rotation_generators(ndim) if model == "rigid" else np.eye(ndim**2).reshape(-1, ndim, ndim)
    modes = np.concatenate([changes @ mapped, np.eye(ndim)[:, :, None] * np.ones(2**ndim)])
    basis = np.linalg.qr(np.linalg.solve(lattice.direction, modes).reshape(len(modes), -1).T)[0]
    xp = namespace(pair.fixed.image.data)
    basis = xp.asarray(basis, np.float32)
    solution = lbfgs(
        term,
        lambda force: basis @ (force.ravel() @ basis),  # as a kernel, the projection onto the model's motions
        xp.zeros(nodes.shape, np.float32),
        ridge=0,
        iterations=_ITERATIONS,
        step=float(pair.grid(spacing).spacing.min()) / 2,
        tolerance=tolerance * len(term.samples.voxels),
        memory=6,
    )
    mapped += lattice.direction @ to_host(solution.values)
    linear = np.linalg.lstsq(nodes.T, mapped.T)[0].T
    if model == "rigid":
        linear = nearest_rotation(mapped @ nodes.T)
    if not 0.2 < np.linalg.det(linear) < 5:
        return matrix
    return about(linear, grid.centre, matrix[:-1] @ np.append(grid.centre, 1) + mapped.mean(1))


def fitted(motion: Deformation, weights: np.ndarray, model: str) -> np.ndarray:
    """The rigid or affine matrix nearest to `motion`, by least squares with these weights on its lattice."""
    points, w = motion.lattice.points().reshape(-1, motion.ndim), weights.reshape(-1, 1) + 1e-9
    landed, linear = motion(points), motion.matrix[:-1, :-1]
    source, target = ((part * w).sum(0) / w.sum() for part in (points, landed))
    spread, cross = ((part.T * w.T) @ (points - source) for part in (points - source, landed - target))
    prior = 1e-3 * np.trace(spread)  # a flat stack of slices says nothing of its thin axis
    if model == "affine":
        return about((cross + prior * linear) @ np.linalg.inv(spread + prior * np.eye(motion.ndim)), source, target)
    return about(nearest_rotation(cross + prior * linear), source, target)
