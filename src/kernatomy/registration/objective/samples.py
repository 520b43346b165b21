"""The voxels at which images are compared, sorted by region and by the lattice cell that holds them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.launch import lift
from kernatomy.compute.loops import matching
from kernatomy.compute.threads import later
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.rescale import places
from kernatomy.kernels.centres import Centres

UNUSED = 255
"""The owner of a voxel that is not sampled."""


@dataclass(frozen=True, eq=False)
class Samples:
    """Cell n holds samples `starts[n]` to `starts[n + 1]`, all of one region. Each region lists its own cells."""

    centres: Centres  # the corners of the cells
    around: np.ndarray  # (cells, 8): each cell's corners, as columns of the centres
    beside: np.ndarray  # (centres, 8): the cell of which a centre is each corner, or −1
    starts: np.ndarray
    places: np.ndarray  # (3, samples): where in its cell a sample lies, from 0 to 1
    voxels: np.ndarray  # flat indices into the fixed image

    @classmethod
    def sort(cls, owners: Image, regions: int, lattice: Grid) -> Samples:
        """`owners` (uint8) names each voxel's region, or is `UNUSED`. The lattice shares its axes and covers it."""
        xp, ndim = namespace(owners.data), lattice.ndim
        shape = (1, *lattice.shape)[-3:]
        edges, shares = [], []
        for count, at in zip(shape, [np.zeros(1), *places(lattice, owners.grid)][-3:], strict=True):
            cell = np.clip(np.floor(at + 1e-6), 0, max(count - 2, 0))
            edges.append(xp.asarray(np.searchsorted(cell, np.arange(count + 1))))
            shares.append(xp.asarray(np.clip(at - cell, 0, 1), np.float32))
        voxel_owners = lift(xp.ascontiguousarray(owners.data), ndim)
        counts = xp.zeros((regions, *shape), np.int32)
        cost = owners.grid.size / lattice.size / 4
        matching.count_samples(shape, voxel_owners, tuple(edges), counts, cost=cost)

        first = xp.flatnonzero(counts)
        corners = later(partial(_corners, first, regions, lattice))
        starts = xp.concatenate([xp.zeros(1, np.int64), counts.ravel()[first].cumsum()])
        total = int(starts[-1])
        in_cell, voxels = xp.empty((3, total), np.float32), xp.empty(total, np.int32)
        cells = xp.stack(xp.unravel_index(first, counts.shape))
        lists = cells, starts, in_cell, voxels
        matching.list_samples(first.shape, voxel_owners, tuple(edges), tuple(shares), *lists, cost=cost)
        return cls(*corners(), starts, in_cell, voxels)

    def of(self, values: np.ndarray) -> np.ndarray:
        """The samples' values in an array on the fixed grid."""
        out = namespace(values).empty(len(self.voxels), values.dtype)
        matching.pick(out.shape, values.ravel(), self.voxels, out, cost=0.1)
        return out


def _corners(cells: np.ndarray, regions: int, lattice: Grid) -> tuple[Centres, np.ndarray, np.ndarray]:
    """The centres, `around` and `beside`, for cells given by the flat index of their first corner."""
    xp, shape = namespace(cells), (1, *lattice.shape)[-3:]
    steps = np.array([shape[1] * shape[2], shape[2], 1]) * (np.array(shape) > 1)
    corners = cells[:, None] + xp.asarray(steps @ np.indices((2, 2, 2)).reshape(3, 8))
    active = xp.zeros((regions, *lattice.shape), bool)
    active.ravel()[corners] = True
    centres = Centres(lattice, active)
    around = centres.numbers.astype(np.uint32).ravel()[corners]
    beside = xp.full((centres.count, 8), -1, np.int32)
    beside[around, xp.arange(8)] = xp.arange(len(cells), dtype=np.int32)[:, None]
    return centres, around, beside
