"""Keep bone and implants rigid: each connected part of a mask moves as one rigid body."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cc3d
import numpy as np

from kernatomy.compute.device import to_host
from kernatomy.compute.slicing import bounding_box
from kernatomy.geometry.image import Image
from kernatomy.geometry.rotations import proper_rotation
from kernatomy.geometry.spread import spread_in
from kernatomy.geometry.transform import Deformation
from kernatomy.optimize.lbfgs import DataTerm
from kernatomy.registration.objective.points import FollowedPoints
from kernatomy.registration.objective.problem import LevelProblem

_POINTS = 8000
_WEIGHT = 10.0  # against the image term, for a departure of one sample; more would slow the solver


@dataclass(frozen=True, eq=False)
class RigidityTerm:
    """`Σ |T(x) − R(x)|²` over the mask, where R is the rigid motion that fits x's part best."""

    mask: Image
    points: np.ndarray
    parts: np.ndarray  # the number of each point's part

    @classmethod
    def of(cls, mask: Image) -> RigidityTerm:
        mask = Image(mask.data > 0, mask.grid, mask.name)
        mask = mask[bounding_box(mask.data)]
        points = spread_in(mask, _POINTS)
        voxels = np.rint(mask.grid.to_index(points)).astype(int).clip(0, np.array(mask.grid.shape) - 1)
        return cls(mask, points, np.unique(_parts(mask.data)[*voxels.T], return_inverse=True)[1])

    def __call__(self, problem: LevelProblem) -> DataTerm:
        followed = FollowedPoints(problem.motion, problem.centres, self.points)
        volume = self.mask.data.sum() * self.mask.grid.voxel_volume
        weight = _WEIGHT * volume / problem.grid.voxel_volume / len(self.points) / problem.sample_spacing**2

        def penalty(u: np.ndarray) -> tuple[Any, np.ndarray]:
            landed = to_host(followed.landed(u))
            departure = followed.xp.asarray(
                landed - _rigid_motions(self.points, landed, self.parts, self.points, self.parts)
            )
            return weight * (departure**2).sum(), followed.gradient(2 * weight * departure)

        return penalty

    def enforced(self, motion: Deformation) -> np.ndarray:
        """The fields of `motion`, exactly rigid on every cell of its lattice that holds some of the mask.

        Parts that share a corner of a cell become one body.
        """
        lattice, ndim = motion.lattice, motion.ndim
        corners, held = np.indices((2,) * ndim).reshape(ndim, -1).T, np.zeros(lattice.shape, bool)

        def cells(points: np.ndarray) -> np.ndarray:
            return np.floor(lattice.to_index(points)).astype(int).clip(0, np.array(lattice.shape) - 2)

        points = np.concatenate([self.points, self.mask.grid.to_world(np.argwhere(self.mask.data))])
        firsts = np.unique(np.ravel_multi_index(tuple(cells(points).T), lattice.shape))
        held[*(np.column_stack(np.unravel_index(firsts, lattice.shape))[:, None] + corners).T] = True
        bodies, nodes = _parts(held) - 1, lattice.to_world(np.argwhere(held))
        points = points[:: 1 + len(points) // 200_000]
        sources, owners = np.concatenate([points, nodes]), np.concatenate([bodies[*cells(points).T], bodies[held]])
        rigid = _rigid_motions(sources, motion(sources), owners, nodes, bodies[held])
        fields = to_host(motion.fields).copy()
        fields[:, :, held] = (rigid - nodes @ motion.matrix[:-1, :-1].T - motion.matrix[:-1, -1]).T
        return fields


def _parts(mask: np.ndarray) -> np.ndarray:
    return cc3d.connected_components(np.ascontiguousarray(mask), connectivity=8 if mask.ndim == 2 else 26).astype(int)


def _rigid_motions(
    points: np.ndarray, landed: np.ndarray, parts: np.ndarray, others: np.ndarray, their_parts: np.ndarray
) -> np.ndarray:
    """Where `others` land under the rigid motions that take each part's `points` nearest to `landed`."""

    def sums(values: np.ndarray) -> np.ndarray:
        columns = [np.bincount(parts, column) for column in values.reshape(len(parts), -1).T]
        return np.stack(columns, -1).reshape(-1, *values.shape[1:])

    sources, targets = (sums(side) / np.bincount(parts)[:, None] for side in (points, landed))
    turns = proper_rotation(sums((landed - targets[parts])[:, :, None] * (points - sources[parts])[:, None]))
    return np.einsum("nab,nb->na", turns[their_parts], others - sources[their_parts]) + targets[their_parts]
