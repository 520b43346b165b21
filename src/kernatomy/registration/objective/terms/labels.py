"""Guide labels: each structure is matched through its signed distance."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from kernatomy.compute.device import to_host
from kernatomy.compute.loops.matching import charbonnier
from kernatomy.compute.separable import smooth
from kernatomy.compute.slicing import bounding_box
from kernatomy.geometry.cloud import Cloud
from kernatomy.geometry.image import Image
from kernatomy.geometry.rescale import shrink
from kernatomy.geometry.spread import spread_in
from kernatomy.optimize.lbfgs import DataTerm
from kernatomy.registration.objective.loss import gradients
from kernatomy.registration.objective.points import FollowedPoints
from kernatomy.registration.objective.problem import LevelProblem

_VOXELS = 600_000  # at most, in the box around a structure
_MARGIN = 0.6  # of the structure's longest side, by which that box is larger on each side
_POINTS = 60_000  # at most, over all structures
_WEIGHT = 20.0  # against the image term: a contour is meant to overrule the images
_BAND = 2.0  # samples on each side of a surface


@dataclass(frozen=True, eq=False)
class LabelTerm:
    """`Σ (moving distance at T(x) − fixed distance at x)²`, near each surface and where the structures disagree."""

    fixed: list[Image]  # the signed distance of each structure
    moving: list[Image]  # likewise, with its slopes along the world's axes: the last axis has 1 + d values

    @classmethod
    def of(cls, structures: list[tuple[Image, Image]]) -> LabelTerm:
        """From each structure's mask in the fixed and in the moving scan."""
        fixed, moving = ([signed_distance(pair[side]) for pair in structures] for side in (0, 1))
        return cls(fixed, [_with_slopes(distance) for distance in moving])

    def __call__(self, problem: LevelProblem) -> DataTerm:
        spacing, parts = problem.sample_spacing, []
        for fixed, moving in zip(self.fixed, self.moving, strict=True):
            channels = np.moveaxis(moving.data, -1, 0)
            landed = to_host(problem.motion.moved(fixed.grid).read_channels(channels[:1], moving.grid)[0])
            chosen = (abs(fixed.data) < _BAND * spacing) | (landed * fixed.data < 0)
            volume = chosen.sum() * fixed.grid.voxel_volume
            count = int(min(_POINTS / len(self.fixed), 8 * volume / problem.grid.voxel_volume + 1))
            points = spread_in(Image(chosen, fixed.grid), count)
            followed = FollowedPoints(problem.motion, problem.centres, points)
            wanted = followed.xp.asarray(Cloud.of_points(points, fixed.grid.ndim).read_linear(fixed))
            weight = _WEIGHT * volume / problem.grid.voxel_volume / count
            parts.append((followed, wanted, followed.xp.asarray(channels), moving.grid, weight))

        def penalty(u: np.ndarray) -> tuple[Any, np.ndarray]:
            total: Any = 0.0
            gradient = 0 * u
            for followed, wanted, channels, grid, weight in parts:
                found = Cloud.of_points(followed.landed(u), grid.ndim).read_channels(channels, grid)
                cost, slope = charbonnier((found[0] - wanted) / spacing, 1.0)
                total += weight * cost.sum()
                gradient += followed.gradient((weight / spacing * slope * found[1:]).T)
            return total, gradient

        return penalty


def signed_distance(mask: Image) -> Image:
    """Millimetres to the mask's surface, negative inside, in a box around it. The image's edge is no surface."""
    from scipy.ndimage import distance_transform_edt

    grid = mask.grid[bounding_box(mask.data)]
    mask = mask[bounding_box(mask.data, np.ceil(_MARGIN * grid.extent.max() / grid.spacing).astype(int))]
    grid = mask.grid.with_spacing(np.maximum(mask.grid.spacing_for(_VOXELS), mask.grid.spacing))
    inside = shrink(mask.data, mask.grid, grid)
    inside = inside >= min(0.5, inside.max())
    outer, inner = (distance_transform_edt(side, grid.spacing) for side in (~inside, inside))
    half = grid.spacing.min() / 2
    return Image(smooth(np.where(inside, half - inner, outer - half), [0.5] * grid.ndim), grid)


def _with_slopes(distance: Image) -> Image:
    grid = distance.grid
    slopes = np.tensordot(grid.direction, gradients(distance.data, 1 / grid.spacing), 1)
    return Image(np.moveaxis(np.concatenate([distance.data[None], slopes], dtype=np.float32), 0, -1), grid)
