"""Scans whose headers are moved by a known matrix."""

import numpy as np
from scipy.spatial.transform import Rotation

import kernatomy as ka


def rigid(ndim, degrees, shift, seed=0):
    random = np.random.default_rng(seed)
    axis, way = random.normal(size=3) if ndim == 3 else np.array([0, 0, 1]), random.normal(size=ndim)
    matrix = np.eye(ndim + 1)
    matrix[:-1, :-1] = Rotation.from_rotvec(degrees * axis / np.linalg.norm(axis), True).as_matrix()[:ndim, :ndim]
    matrix[:-1, -1] = shift * way / np.linalg.norm(way)
    return matrix


def moved(image, matrix):
    return ka.Image(image.data, ka.Grid.from_affine(image.grid.shape, matrix @ image.grid.affine))


def errors(transform, points, targets):
    return np.linalg.norm(transform(points) - targets, axis=-1)
