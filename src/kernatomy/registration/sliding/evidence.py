"""Redraw the regions: each voxel goes to the region whose motion explains it, and its like, best."""

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.separable import smooth
from kernatomy.compute.threads import later, thread_map
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.rescale import rescale
from kernatomy.geometry.transform import Deformation
from kernatomy.registration.objective.pair import Pair
from kernatomy.registration.objective.residuals import Residuals
from kernatomy.registration.sliding.averaging import EdgeAwareAverage
from kernatomy.registration.sliding.scores import margins, partition, specks

# Lengths, in units of the subject's size.
_SPACING = 3.0  # of the partition
_REACH = 12.0  # of the evidence
_SMOOTHING = 2.5  # of its boundary

_PULL = 0.01  # the loss that a voxel must save to leave its region
_CERTAIN = 0.03  # a saving beyond which more makes no difference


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
