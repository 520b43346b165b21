"""Join the regions whose tear does not earn its place."""

import numpy as np

from kernatomy.compute.device import namespace, to_host
from kernatomy.compute.separable import smooth
from kernatomy.compute.slicing import neighbours
from kernatomy.geometry.image import Image
from kernatomy.registration.objective.loss import gradients

_BAND = 6.0  # the reach of a tear's effect, in units of the subject's size
_SLIP = 1.0  # the least that counts, likewise
_ACROSS = {2: 0.5, 3: 0.43}  # the most of the slip that may cross the boundary; by chance, 0.64 and 0.5 do
_WORTH = 0.14  # the least saving: this share of the mean loss, over an area of the body's volume to the power 2/3


def merge_groups(
    fields: np.ndarray, labels: Image, use: np.ndarray, smooth_loss: np.ndarray, torn_loss: np.ndarray, unit: float
) -> list[list[int]]:
    """Groups of regions to join, given their fields (regions, d, *shape) and the losses on the grid of `labels`.

    A boundary stays if the loss beside it is clearly below that of a smooth motion, and its sides slip along it. Two
    fields can always fit better than one; but where nothing slides, their difference points anywhere.
    """
    xp, grid, count = namespace(fields), labels.grid, len(fields)
    use = use & xp.isfinite(smooth_loss + torn_loss)
    band = _BAND * unit / grid.spacing
    saving = smooth(xp.where(use, smooth_loss - torn_loss, 0), band) / (float(smooth_loss[use].mean()) + 1e-6)
    slopes = xp.stack([gradients(smooth(labels.data == p, band), 1 / grid.spacing) for p in range(count)])
    side = (int(use.sum()) * grid.voxel_volume) ** (1 - 1 / grid.ndim)
    totals = np.zeros((4, count, count))
    for axis in range(grid.ndim):
        a, b = neighbours(axis)
        at = ((labels.data[a] != labels.data[b]) & use[a] & use[b]).nonzero()
        p, q, saved = labels.data[a][at], labels.data[b][at], (saving[a][at] + saving[b][at]) / 2
        jumps, normals = (vectors[p, :, *at] - vectors[q, :, *at] for vectors in (fields, slopes))
        normals = normals @ xp.asarray(grid.direction.T, np.float32)
        slip = xp.linalg.norm(jumps, axis=1)
        across = abs((jumps * normals).sum(1)) / (xp.linalg.norm(normals, axis=1) + 1e-9)
        gained = xp.maximum(saved, 0) * (slip > _SLIP * unit)
        parts = xp.ones_like(saved), gained + xp.minimum(saved, 0), gained * slip, gained * across
        for total, weights in zip(totals, parts, strict=True):
            sums = np.bincount(to_host(p * count + q), to_host(weights), count**2).reshape(count, count)
            total += (sums + sums.T) * grid.voxel_volume / grid.spacing[axis] / side
    return _agglomerate(totals, _ACROSS[grid.ndim])


def _agglomerate(totals: np.ndarray, most_across: float) -> list[list[int]]:
    """`totals` has, for each two regions' boundary, its area, its saving, and its slip in all and across itself."""
    groups = [[region] for region, areas in enumerate(totals[0]) if areas.any()]
    while len(groups) > 1:
        member = np.array([np.isin(range(totals.shape[1]), group) for group in groups], float)
        area, saving, slip, across = member @ totals @ member.T * (1 - np.eye(len(groups)))
        saving = np.where(across < most_across * slip, saving, np.minimum(saving, 0))
        # Two regions that barely touch may both be real, so a small boundary is judged by its saving per area.
        poor = saving.sum(1) < _WORTH
        idle = np.triu(area > 0) & ((saving < _WORTH * np.minimum(4 * area, 1)) | poor | poor[:, None])
        if not idle.any():
            break
        p, q = np.unravel_index(np.argmin(np.where(idle, saving / (area + 1e-9), np.inf)), idle.shape)
        groups[p] += groups.pop(q)
    return groups
