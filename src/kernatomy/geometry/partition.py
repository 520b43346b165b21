"""A division of space into regions."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kernatomy.compute.device import namespace, to_host
from kernatomy.compute.loops import warping
from kernatomy.errors import InputError
from kernatomy.geometry.cloud import Cloud, for_slabs
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image

MAX_REGIONS = 32


@dataclass(frozen=True, eq=False, repr=False)
class Partition:
    """Regions 0 to `count` − 1, given by a label and a depth (both uint8) at each point of a grid.

    A point between voxels takes the label whose neighbours have the most interpolated depth. With depths that grow
    with the distance to the boundary, the boundary is a smooth surface and no staircase. The grid's edge continues
    outwards.
    """

    grid: Grid
    labels: np.ndarray
    depths: np.ndarray

    def __post_init__(self) -> None:
        # The loops check no bounds, and these may come from a stranger's file.
        if any((part.shape, part.dtype) != (self.grid.shape, np.uint8) for part in (self.labels, self.depths)):
            raise InputError(f"a partition's labels and depths must be uint8, of its grid's shape {self.grid.shape}")

    def __repr__(self) -> str:
        return f"Partition({self.count} regions)"

    @classmethod
    def whole(cls, ndim: int, xp: Any = np) -> Partition:
        """All of space as one region."""
        shape = (1,) * ndim
        return cls(Grid(shape), xp.zeros(shape, np.uint8), xp.ones(shape, np.uint8))

    @classmethod
    def from_labels(cls, image: Image) -> Partition:
        """One region for each value in a label map, numbered in rising order."""
        image = image.in_memory_order()
        values = np.unique(image.data)
        if image.data.ndim != image.grid.ndim or len(values) > MAX_REGIONS or not np.isfinite(values).all():
            raise InputError(f"{image.name} has {len(values)} values; regions are a label map of up to {MAX_REGIONS}")
        labels = np.zeros(image.grid.shape, np.uint8)
        for value in values[1:]:
            labels += image.data >= value
        return cls(image.grid, labels, np.ones_like(labels))

    @cached_property
    def count(self) -> int:
        return int(self.labels.max()) + 1

    def using(self, xp: Any) -> Partition:
        """With its arrays in this library."""
        if namespace(self.labels) is xp:
            return self
        return Partition(self.grid, xp.asarray(to_host(self.labels)), xp.asarray(to_host(self.depths)))

    def __call__(self, points: ArrayLike) -> np.ndarray:
        """The region of each world point (..., d)."""
        return self.of(Cloud.of_points(points, self.grid.ndim))

    def on(self, grid: Grid) -> Image:
        """The label map on any grid."""
        xp = namespace(self.labels)
        out = xp.empty(grid.shape, np.uint8)

        def fill(slab: tuple[slice, ...]) -> None:
            out[slab] = self.of(Cloud.of_grid(grid[slab], xp))

        for_slabs(fill, grid, xp)
        return Image(out, grid, "the regions")

    def of(self, cloud: Cloud) -> np.ndarray:
        out, arrays = cloud.empty(np.uint8), (self.labels.ravel(), self.depths.ravel())
        warping.find_regions(out.shape, cloud.locate(self.grid), *arrays, out, cost=0.4)
        return out.reshape(cloud.shape)
