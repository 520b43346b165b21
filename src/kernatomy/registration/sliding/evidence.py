"""Redraw the regions: each voxel goes to the region whose motion explains it, and its like, best."""

from dataclasses import dataclass

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.separable import smooth
from kernatomy.compute.threads import later, thread_map
from kernatomy.geometry.cloud import Cloud
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.rescale import rescale
from kernatomy.geometry.transform import Deformation
from kernatomy.registration.objective.pair import Pair
from kernatomy.registration.sliding.averaging import EdgeAwareAverage
from kernatomy.registration.sliding.scores import margins, partition, specks

# Lengths, in units of the subject's size.
_SPACING = 3.0  # of the partition
_REACH = 12.0  # of the evidence
_SMOOTHING = 2.5  # of its boundary

_PULL = 0.01  # the loss that a voxel must save to leave its region
_CERTAIN = 0.03  # a saving beyond which more makes no difference


@dataclass(frozen=True, eq=False)
class Residuals:
    """How well a motion explains the samples on `grid`, of which those in `use` count."""

    grid: Grid
    losses: np.ndarray  # (regions, *shape): under each region's motion, and NaN where that leaves the moving scan
    use: np.ndarray


def residuals(pair: Pair, motion: Deformation, spacing: float) -> Residuals:
    fixed, moving = pair.views(spacing)
    xp = namespace(fixed.features)
    losses = xp.zeros((len(motion.fields), *fixed.grid.shape), np.float32)
    for region, total in enumerate(losses):
        cloud = Cloud.of_grid(fixed.grid, xp)
        motion.piece(region).advance(cloud)
        for own, other in zip(fixed.features, moving.features, strict=True):
            total += pair.loss.of(cloud.read_linear(Image(other, moving.grid), np.nan) - own)
    return Residuals(fixed.grid, losses, pair.usable(fixed.grid, motion))


def region_scores(pair: Pair, motion: Deformation, fit: Residuals, unit: float) -> tuple[Grid, np.ndarray]:
    """How well each region's motion suits the surroundings of each voxel, on the grid of the next partition."""
    xp, target, labels = namespace(fit.losses), pair.grid(_SPACING * unit), motion.regions.on(fit.grid).data

    def savings() -> list[np.ndarray]:
        """What each other region would save a sample, beyond what the first would."""
        own = xp.take_along_axis(fit.losses, labels[None], 0)[0]
        saved = [xp.nan_to_num(own - loss) + np.float32(_PULL) * (labels == p) for p, loss in enumerate(fit.losses)]
        return [other - saved[0] for other in saved[1:]]

    evidence = later(savings)
    average = EdgeAwareAverage(pair.fixed, fit.grid, fit.use, target, _REACH * unit)
    scores = xp.stack([xp.zeros(target.shape, np.float32), *map(average, evidence())])
    # Outside the body there is no evidence, and the present regions stand.
    present = xp.stack([motion.regions.labels == p for p in range(len(scores))])
    scores += rescale(present, motion.regions.grid, target) * (_PULL / 5)
    return target, scores


def redraw(pair: Pair, grid: Grid, scores: np.ndarray, unit: float) -> Partition:
    """The partition by best score, without specks and with a smooth boundary."""
    leads = namespace(scores).clip(margins(scores) / _CERTAIN, -1, 1)
    leads = smooth(leads, _SMOOTHING * unit / grid.spacing)
    body = rescale(pair.fixed.body.data, pair.fixed.body.grid, grid)

    def drop_specks(lead: np.ndarray) -> None:
        lead[specks(lead > 0, body)] = -3

    thread_map(drop_specks, leads)
    return partition(grid, leads)
