"""Keep the two sides of a sliding boundary in contact.

A point x on region p's side lands at `T_p(x)`, which must lie on the other side's mapped surface. Its partner z is the
point of the boundary that `T_q` carries nearest there, and the separation is `n(z) · (T_p(x) − T_q(z))`. Equating the
normal motion at x itself would be wrong, because a point that slides on a curved wall follows a chord.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from kernatomy.compute.device import namespace, to_host
from kernatomy.compute.loops.matching import charbonnier
from kernatomy.compute.separable import smooth
from kernatomy.compute.slicing import neighbours
from kernatomy.geometry.cloud import Cloud
from kernatomy.geometry.image import Image
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.rescale import rescale, shrink
from kernatomy.geometry.transform import Deformation
from kernatomy.kernels.centres import Centres
from kernatomy.registration.objective.pair import Pair
from kernatomy.registration.objective.points import spread_forces
from kernatomy.registration.objective.problem import LevelProblem

# Lengths, in units of the subject's size.
_DETAIL = 3.0  # of the surface
_SPACING = 7.5  # of the points on it
_SLACK = 0.5  # the penalty on a separation is quadratic up to this, and linear beyond


@dataclass(frozen=True, eq=False)
class Surface:
    """The boundary of one region, as the zero level of a smooth function that is positive inside."""

    level: Image
    slopes: list[Image]
    unit: float

    @classmethod
    def of(cls, pair: Pair, regions: Partition, region: int, unit: float) -> Surface:
        xp, grid, source = namespace(regions.labels), pair.grid(_DETAIL * unit), regions.grid
        depth = Image(xp.where(regions.labels == region, np.float32(1), np.float32(-1)) * regions.depths, source)
        if not source.matches(grid):  # a user's label map: average its staircase away
            source = pair.grid(_DETAIL * unit / 2)
            depth = Image(shrink(Cloud.of_grid(source, xp).read_linear(depth), source, grid, 0.8), grid)
        soft = smooth(depth.data, [0.7] * grid.ndim)
        slopes = [
            xp.gradient(soft, float(step), axis=axis) if grid.shape[axis] > 1 else xp.zeros_like(soft)
            for axis, step in enumerate(grid.spacing)
        ]
        return cls(depth, [Image(slope, grid) for slope in slopes], unit)

    def project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Newton's steps onto the surface: the points reached, the inward normals there, and which have arrived."""
        xp = namespace(points)
        axes = xp.asarray(self.level.grid.direction.T)
        for _ in range(4):
            cloud = Cloud.of_points(points, len(axes))
            slopes = xp.stack([cloud.read_linear(slope) for slope in self.slopes], -1)
            steepness = xp.linalg.norm(slopes, axis=-1) + 1e-9
            normals = slopes / steepness[:, None] @ axes
            step = xp.clip(0.8 * cloud.read_linear(self.level) / steepness, -2 * self.unit, 2 * self.unit)
            points = points - step[:, None] * normals
        return points, normals, abs(step) < 0.15 * self.unit

    def points(self, body: Image) -> tuple[np.ndarray, float]:
        """Points spread over the surface inside the body, and the area that each stands for."""
        xp, fine = namespace(self.level.data), self.level.grid
        grid = fine.with_spacing(np.maximum(_SPACING * self.unit, fine.spacing))
        values, inside = shrink(self.level.data, fine, grid), rescale(body.data, body.grid, grid) > 0.9
        crossings = []
        for axis in range(grid.ndim):
            a, b = neighbours(axis)
            crossed = (values[a] * values[b] < 0) & inside[a]
            index, before, after = xp.argwhere(crossed).astype(float), values[a][crossed], values[b][crossed]
            index[:, axis] += before / (before - after)
            crossings.append(index)
        points, _, arrived = self.project(xp.asarray(grid.to_world(to_host(xp.concatenate(crossings)))))
        return points[arrived], grid.voxel_volume ** (1 - 1 / grid.ndim) / 1.5  # a surface crosses 1.5 edges a face


def contact(problem: LevelProblem) -> ContactTerm | None:
    """The term at each level that has a weight `contact`, if there are regions."""
    weight, unit = problem.step.level.contact, problem.step.unit
    applies = weight and problem.motion.regions.count > 1
    return ContactTerm(problem.pair, problem.motion, problem.centres, unit, weight) if applies else None


class ContactTerm:
    """`weight/2 · Σ area · charbonnier(separation / slack)`, as a function of what is added to `motion`.

    Partners and normals are those of `motion`. The argument is packed as the image term's is.
    """

    def __init__(self, pair: Pair, motion: Deformation, centres: Centres, unit: float, weight: float) -> None:
        xp, rows = namespace(centres.active), []
        for p in range(1, motion.regions.count):
            surface = Surface.of(pair, motion.regions, p, unit)
            points, area = surface.points(pair.fixed.body)
            beyond = motion.regions(points - unit * surface.project(points)[1])
            rows += [_partners(motion, centres, surface, points[beyond == q], p, q) for q in range(p)]
        self._columns, self._shares, self._normals, self._gaps = (
            xp.concatenate(part) for part in zip(*rows, strict=True)
        )
        self._slack, self._weight = _SLACK * unit, weight * area / unit ** (centres.lattice.ndim - 1)

    def __call__(self, u: np.ndarray) -> tuple[Any, np.ndarray]:
        xp = namespace(u)
        moved = xp.einsum("dnc,nc->nd", u.take(self._columns, 1), self._shares)
        separation = (self._gaps + (moved * self._normals).sum(1)) / self._slack
        penalty, slope = charbonnier(separation, np.float32(1))
        pushes = self._normals * (self._weight / self._slack * slope / 2)[:, None]
        force = spread_forces(pushes, self._columns, self._shares, u.shape[1])
        return self._weight / 2 * penalty.sum(dtype=float), force


def _partners(
    motion: Deformation, centres: Centres, surface: Surface, points: np.ndarray, p: int, q: int
) -> tuple[np.ndarray, ...]:
    """For points of region p that face region q: the centres that move the pair, their shares, normals and gaps."""
    xp, other = namespace(points), motion.piece(q)
    linear = motion.matrix[:-1, :-1]
    back, landed, partners = xp.asarray(np.linalg.inv(linear)), motion.piece(p)(points), points
    for _ in range(6):
        partners = partners + (landed - other(partners)) @ back.T
    partners, normals, arrived = surface.project(partners)
    normals = normals @ back
    gaps = ((landed - other(partners)) * normals).sum(1)
    (own, own_shares), (far, far_shares) = centres.around(points, p), centres.around(partners, q)
    kept = arrived & (own_shares.sum(1) > 0.5) & (far_shares.sum(1) > 0.5)
    shares = [part[kept] / part[kept].sum(1, keepdims=True) for part in (own_shares, far_shares)]
    numbers = xp.hstack([shares[0], -shares[1]]), (normals @ xp.asarray(centres.lattice.direction))[kept], gaps[kept]
    return xp.hstack([own, far])[kept], *(part.astype(np.float32) for part in numbers)
