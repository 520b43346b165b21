"""Rotations, and the rigid matrices built from them."""

import numpy as np


def rotation_generators(ndim: int) -> np.ndarray:
    """The skew matrices (planes, d, d) of which every small rotation is a sum."""
    axes = np.eye(ndim)
    return np.array([np.outer(a, b) - np.outer(b, a) for n, a in enumerate(axes) for b in axes[:n]])


def rotation(angles: np.ndarray, ndim: int) -> np.ndarray:
    """The rotation by these radians in the planes of `rotation_generators`, by Rodrigues' formula."""
    angle, skew = np.linalg.norm(angles), np.tensordot(angles, rotation_generators(ndim), 1)
    return np.eye(ndim) + np.sinc(angle / np.pi) * skew + np.sinc(angle / 2 / np.pi) ** 2 / 2 * skew @ skew


def about(linear: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The homogeneous matrix with this linear part that takes `source` to `target`."""
    matrix = np.eye(len(linear) + 1)
    matrix[:-1, :-1], matrix[:-1, -1] = linear, target - linear @ source
    return matrix


def nearest_rotation(linear: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(linear)
    return left @ right


def proper_rotation(linear: np.ndarray) -> np.ndarray:
    """As `nearest_rotation`, for a stack of matrices too, but never a mirror."""
    left, _, right = np.linalg.svd(linear)
    left[..., -1] *= np.sign(np.linalg.det(left @ right))[..., None]
    return left @ right


def rigid_fit(points: np.ndarray, landed: np.ndarray) -> np.ndarray:
    """The rigid matrix that takes `points` nearest to `landed`. A turn that they leave open is none."""
    source, target = points.mean(0), landed.mean(0)
    cross = (landed - target).T @ (points - source)
    return about(proper_rotation(cross + 1e-9 * (1 + abs(cross).max()) * np.eye(len(cross))), source, target)
