"""The inverse of a transform, solved point by point and region by region, so that it is right at a tear."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kernatomy.compute.device import on_device
from kernatomy.compute.launch import lift_matrix
from kernatomy.compute.loops import inversion
from kernatomy.errors import InputError
from kernatomy.geometry.cloud import Cloud, addressing
from kernatomy.geometry.folds import least_determinants, own_cells
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.transform import Affine, Chain, Deformation, Piecewise, Registered, Transform, determinant

_MOST_SEEDS = 2**18
_SEED_VOXELS = 96  # at most, along a side of the box that holds the seeds


def invert(transform: Transform) -> Transform:
    """The map from moving to fixed points. A point that no point maps to, or that several do, gets `nan`.

    The inverse of a registration's transform knows its grids too, the other way round.
    """
    match transform:
        case Registered():
            ends = transform.ends and transform.ends.swapped()
            return Registered(invert(transform.transform), transform.moving, transform.fixed, ends, transform.verdict)
        case Chain():
            return Chain(tuple(invert(step) for step in reversed(transform.steps)))
        case Inverse():
            return transform.forward
        case Affine():
            return Affine(_inverted(transform.matrix))
        case Deformation() | Piecewise():
            return Inverse(transform)
    raise InputError(f"a {type(transform).__name__} cannot be inverted; write its field, and invert that")


@dataclass(frozen=True, eq=False)
class Inverse(Transform):
    """Solves `forward(x) = y` in each region, and keeps the x that lies in the region it was solved in."""

    forward: Deformation | Piecewise

    @property
    def ndim(self) -> int:
        return self.forward.ndim

    def advance(self, cloud: Cloud) -> None:
        np.copyto(cloud.offsets[-self.ndim :], np.nan, where=self.retreat(cloud) != 1)

    def differentiate(self, cloud: Cloud) -> np.ndarray:
        self.advance(origins := cloud.copy())
        known, slopes = np.isfinite(origins.vectors).all(-1), self.forward.differentiate(origins)
        slopes[known], slopes[~known] = np.linalg.inv(slopes[known]), np.nan
        return slopes

    def retreat(self, cloud: Cloud) -> np.ndarray:
        """Move the points back, and count the points that map to each: 0, 1, or 2 for several.

        A point in a gap moves to where a region's motion, continued past its boundary, would have taken it from.
        """
        if on_device(cloud.offsets):
            raise InputError("an inverse is solved on the device cpu only")
        counts = np.empty(cloud.offsets.shape[1:], np.uint8)
        cloud.run(inversion.retreat, *self._for_loops, counts, cost=20)
        return counts

    @cached_property
    def _for_loops(self) -> tuple[object, ...]:
        forward = self.forward if isinstance(self.forward, Deformation) else self.forward.deformation
        linear = forward.matrix @ forward.lattice.affine
        maps = tuple(lift_matrix(matrix) for matrix in (linear, _inverted(linear), forward.lattice.affine))
        handedness = float(np.sign(np.linalg.det(linear)))
        fields, regions = (forward.flat_fields, *addressing(forward.lattice)), forward.regions
        cells = own_cells(forward)
        seeds = _seeds(forward, cells[least_determinants(forward, cells) <= 0])
        labels = regions.labels.ravel(), regions.depths.ravel(), *addressing(regions.grid)
        return maps, handedness, fields, labels, seeds


def _seeds(forward: Deformation, cells: np.ndarray) -> tuple[object, ...]:
    """Points inside the folds of these cells (region, index), filed in voxels by where they map to."""
    lattice, ndim = forward.lattice, forward.ndim
    side = int(np.clip((_MOST_SEEDS / max(len(cells), 1)) ** (1 / ndim), 1, 4))
    places = (np.indices((side,) * ndim).reshape(ndim, -1).T + 0.5) / side
    regions, indices = cells[:, 0].repeat(len(places)), (cells[:, None, 1:] + places).reshape(-1, ndim)
    points = lattice.to_world(indices)
    inside = forward.regions(points) == regions
    inside[inside] = determinant(forward.jacobian(points[inside])) * np.linalg.det(forward.matrix) <= 0
    if not inside.any():
        return np.full(4, -1.0), *addressing(Grid((1,) * ndim))
    landed = forward(points[inside])
    step = max(lattice.spacing.min() / 2, np.ptp(landed, axis=0).max() / _SEED_VOXELS)
    box = Grid(np.ptp(landed, axis=0) // step + 4, step, landed.min(0) - step)
    starts, at = np.full((*box.shape, 4), -1.0), np.rint(box.to_index(landed)).astype(int)
    values = np.column_stack([regions[inside], np.zeros((len(at), 3 - ndim)), indices[inside]])
    for shift in (*np.eye(ndim, dtype=int), *-np.eye(ndim, dtype=int), 0):  # a voxel's own seed comes last, and stays
        starts[*(at + shift).T] = values
    return starts.ravel(), *addressing(box)


def _inverted(matrix: np.ndarray) -> np.ndarray:
    if np.linalg.matrix_rank(matrix[:-1, :-1]) < len(matrix) - 1:
        raise InputError(f"the transform flattens space, so it has no inverse: its matrix is {matrix.tolist()}")
    return np.linalg.inv(matrix)
