"""The loss at each sample, under a given motion."""

from dataclasses import dataclass

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.geometry.cloud import Cloud
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.transform import Deformation
from kernatomy.registration.objective.pair import Pair


@dataclass(frozen=True, eq=False)
class Residuals:
    """How well a motion explains the samples on `grid`, of which those in `use` count."""

    grid: Grid
    losses: np.ndarray  # (regions, *shape): under each region's motion, and NaN where that leaves the moving scan
    use: np.ndarray

    def own(self, regions: Partition) -> np.ndarray:
        """Each sample's loss under the motion of its own region."""
        labels = regions.on(self.grid).data[None]
        return namespace(self.losses).take_along_axis(self.losses, labels, 0)[0]


def residuals(pair: Pair, motion: Deformation, spacing: float) -> Residuals:
    fixed, moving = pair.views(spacing)
    xp, penalty = namespace(fixed.features), pair.penalty(spacing, motion)
    losses = xp.empty((len(motion.fields), *fixed.grid.shape), np.float32)
    for region in range(len(losses)):
        motion.piece(region).advance(cloud := Cloud.of_grid(fixed.grid, xp))
        landed = cloud.read_channels(moving.features, moving.grid, np.nan)
        losses[region] = pair.loss.weight * penalty(fixed.features, landed).sum(0)
    return Residuals(fixed.grid, losses, pair.usable(fixed.grid, motion))
