"""Arrays with a place in the world."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid


@dataclass(frozen=True, eq=False)
class Image:
    """`data[i, j, k]` lies at `grid.to_world([i, j, k])`. Further axes of `data` hold a vector or matrix a voxel.

    `name` stands for the image in error messages.
    """

    data: np.ndarray
    grid: Grid
    name: str = "the image"

    def __post_init__(self) -> None:
        if self.data.shape[: self.grid.ndim] != self.grid.shape:
            raise InputError(f"{self.name} has shape {self.data.shape}, and its grid has {self.grid.shape}")

    def __getitem__(self, box: tuple[slice, ...]) -> Image:
        """A view of a box of voxels, each in its place."""
        return Image(self.data[box], self.grid[box], self.name)

    def transposed(self, order: Sequence[int]) -> Image:
        """A view with the grid's axes in this order, and each voxel in its place."""
        axes = (*order, *range(self.grid.ndim, self.data.ndim))
        return Image(self.data.transpose(axes), self.grid.transposed(order), self.name)

    def reversed(self) -> Image:
        """A view with the grid's axes in reverse order."""
        return self.transposed(range(self.grid.ndim)[::-1])

    def upright(self) -> Image:
        """A view whose axes run most nearly along +x, +y and +z, however the image was stored."""
        direction, axes = self.grid.direction, range(self.grid.ndim)
        order = max(itertools.permutations(axes), key=lambda columns: abs(direction[axes, columns]).sum())
        return self.transposed(order)[tuple(slice(None, None, -1 if d < 0 else 1) for d in direction[axes, order])]

    def in_memory_order(self) -> Image:
        """A view whose last grid axis is the fastest in memory."""
        return self.transposed(np.argsort([-abs(step) for step in self.data.strides[: self.grid.ndim]]).tolist())
