"""Join the regions whose tear does not earn its place."""

import numpy as np

from kernatomy.compute.device import namespace, to_host
from kernatomy.compute.separable import smooth
from kernatomy.geometry.image import Image

_BAND = 6.0  # the reach of a tear's effect, in units of the subject's size
_SLIP = 1.0  # the least that counts, likewise
_WORTH = 0.14  # the least saving: this share of the mean loss, over an area of the body's volume to the power 2/3


def merge_groups(
    fields: np.ndarray, labels: Image, use: np.ndarray, smooth_loss: np.ndarray, torn_loss: np.ndarray, unit: float
) -> list[list[int]]:
    """Groups of regions to join, given their fields (regions, d, *shape) and the losses on the grid of `labels`.

    A boundary stays if its sides slip, and the loss beside it is clearly below that of a smooth motion.
    """
    xp, grid, count = namespace(fields), labels.grid, len(fields)
    use = use & xp.isfinite(smooth_loss + torn_loss)
    saving = smooth(xp.where(use, smooth_loss - torn_loss, 0), _BAND * unit / grid.spacing)
    saving /= float(smooth_loss[use].mean()) + 1e-6
    side = (int(use.sum()) * grid.voxel_volume) ** (1 - 1 / grid.ndim)
    areas, savings = np.zeros((2, count, count))
    for axis in range(grid.ndim):
        a, b = [(slice(None),) * axis + (part,) for part in (slice(-1), slice(1, None))]
        at = ((labels.data[a] != labels.data[b]) & use[a] & use[b]).nonzero()
        p, q, saved = labels.data[a][at], labels.data[b][at], (saving[a][at] + saving[b][at]) / 2
        slip = xp.linalg.norm(fields[p, :, *at] - fields[q, :, *at], axis=1)
        saved = xp.where(slip > _SLIP * unit, saved, xp.minimum(saved, 0))
        for total, weights in ((areas, None), (savings, to_host(saved))):
            sums = np.bincount(to_host(p * count + q), weights, count**2).reshape(count, count)
            total += (sums + sums.T) * grid.voxel_volume / grid.spacing[axis] / side
    return _agglomerate(areas, savings)


def _agglomerate(areas: np.ndarray, savings: np.ndarray) -> list[list[int]]:
    groups = [[region] for region in range(len(areas)) if areas[region].any()]
    while len(groups) > 1:
        member = np.array([np.isin(range(len(areas)), group) for group in groups], float)
        area, saving = member @ areas @ member.T, member @ savings @ member.T
        # Two regions that barely touch may both be real, so a small boundary is judged by its saving per area.
        idle = np.triu(area > 0, 1) & (saving < _WORTH * np.minimum(4 * area, 1))
        idle |= np.triu(area > 0, 1) & _earns_nothing(saving)
        if not idle.any():
            break
        p, q = np.unravel_index(np.argmin(np.where(idle, saving / (area + 1e-9), np.inf)), idle.shape)
        groups[p] += groups.pop(q)
    return groups


def _earns_nothing(saving: np.ndarray) -> np.ndarray:
    """For each pair of groups, whether all the boundaries of one of them together save too little."""
    poor = saving.sum(1) - saving.diagonal() < _WORTH
    return poor[:, None] | poor
