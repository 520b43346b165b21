"""A first guess at the regions, from a smooth motion.

A smooth motion smears a tear. Along the direction of sliding, it then runs ahead of its own local mean on one side
and lags behind it on the other. Each large patch that does either seeds a region.
"""

import numpy as np

from kernatomy.compute.device import namespace, to_host
from kernatomy.compute.separable import smooth
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.rescale import rescale
from kernatomy.geometry.transform import Deformation
from kernatomy.registration.levels import SizedLevel
from kernatomy.registration.objective.pair import Pair
from kernatomy.registration.sliding.averaging import EdgeAwareAverage
from kernatomy.registration.sliding.scores import partition, pieces

# Lengths, in units of the subject's size.
_SPACING = 5.0
_LOCAL = 30.0  # the reach of the local mean
_REACH = 20.0  # of the edge-aware average
_DEPTH = 12.0  # from which a point is in the core of its region

_CORE = 0.5  # of the mean lead or lag
_WEAKEST = 0.12  # of the strongest seed
_MOST = 6


def seed_regions(pair: Pair, motion: Deformation, unit: float) -> Partition | None:
    """None if the motion gives no two seeds."""
    grid, xp = pair.grid(_SPACING * unit), namespace(motion.fields)
    use = pair.usable(grid, motion)
    field, weight = rescale(motion.fields[0], motion.lattice, grid), use.astype(np.float32)
    reach = _LOCAL * unit / grid.spacing
    field -= smooth(field * weight, reach) / (smooth(weight, reach) + 1e-4)
    vectors = field[:, use]
    direction = np.linalg.eigh(to_host(vectors @ vectors.T))[1][:, -1]
    along = xp.tensordot(xp.asarray(direction), field, 1)
    lead = EdgeAwareAverage(pair.fixed, grid, use, grid, _REACH * unit)(along)
    if not (typical := float(abs(lead)[use].mean())) > 1e-3 * unit:
        return None
    lead /= _CORE * typical

    seeds = []
    for side in (lead, -lead):
        numbers, strengths = pieces((side > 1) & use, side)
        seeds += [(strengths[n], side, numbers == n) for n in np.argsort(-strengths)[:_MOST].tolist() if strengths[n]]
    seeds.sort(key=lambda seed: -seed[0])
    seeds = [seed for seed in seeds[:_MOST] if seed[0] > _WEAKEST * seeds[0][0]]
    if len(seeds) < 2:
        return None
    # A voxel joins the seed that is near and on its side.
    scores = []
    for _, side, core in seeds:
        nearness = smooth(core, reach / 2) + 1e-2 * smooth(core, 3 * reach) + 1e-12
        scores.append(xp.log(nearness) / 4 + xp.clip(side, -1, 1))
    return partition(grid, xp.stack(scores))


def region_starts(pair: Pair, motion: Deformation, regions: Partition, first: SizedLevel) -> Deformation:
    """For each region, the smooth motion of its core, averaged so widely that the level `first` can correct it.

    Near a boundary the smooth motion has learnt from the wrong side, and that would linger.
    """
    grid, lattice, xp = (
        pair.grid(2 * _SPACING * first.unit),
        pair.fixed.lattice(first.centres),
        namespace(motion.fields),
    )
    labels, use = regions.on(grid).data, pair.usable(grid, motion)
    field = rescale(motion.fields[0], motion.lattice, grid)
    field, fields = xp.concatenate([field, xp.ones_like(field[:1])]), []
    for region in range(regions.count):
        core = smooth(labels == region, _DEPTH * first.unit / grid.spacing) ** 6 * (use & (labels == region))
        weighted = field * core
        sums = rescale(weighted, grid, lattice, 3 * first.spacing)
        everywhere = weighted.sum(tuple(range(1, field.ndim)), keepdims=True) + 1e-9
        sums += 1e-3 * everywhere / everywhere[-1]
        fields.append(sums[:-1] / sums[-1])
    return Deformation(motion.matrix, lattice, xp.stack(fields), regions)
