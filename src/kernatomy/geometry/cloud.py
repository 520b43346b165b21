"""Points on their way through transforms, in the form that the compiled loops take."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kernatomy.compute.device import namespace
from kernatomy.compute.launch import lift, lift_matrix
from kernatomy.compute.loops import warping
from kernatomy.compute.threads import thread_map
from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image

EDGE = np.inf
"""As a fill value: continue the image's edge."""


@dataclass(frozen=True, eq=False)
class Cloud:
    """The points of a grid, or scattered ones, each with an offset that transforms add to in place."""

    shape: tuple[int, ...]
    ndim: int
    frame: tuple[float, ...]
    offsets: np.ndarray  # (3, I, J, K)

    @classmethod
    def of_grid(cls, grid: Grid, xp: Any = np) -> Cloud:
        offsets = lift(xp.zeros((3, *grid.shape), np.float32), grid.ndim)
        return cls(grid.shape, grid.ndim, lift_matrix(grid.affine), offsets)

    @classmethod
    def of_points(cls, points: ArrayLike, ndim: int) -> Cloud:
        xp = namespace(points)
        array = xp.asarray(points, float)
        if array.shape[-1:] != (ndim,):
            raise InputError(f"points of shape {array.shape} do not fit a {ndim}-D space; give them as (n, {ndim})")
        flat = array.reshape(-1, ndim)
        offsets = xp.zeros((3, 1, 1, len(flat)))
        offsets[-ndim:, 0, 0] = flat.T
        return cls(array.shape[:-1], ndim, (0.0,) * 12, offsets)

    @property
    def vectors(self) -> np.ndarray:
        """A view of the offsets, (*shape, d): a grid's displacements, or where scattered points now are."""
        return namespace(self.offsets).moveaxis(self.offsets[-self.ndim :].reshape(self.ndim, *self.shape), 0, -1)

    def copy(self) -> Cloud:
        return replace(self, offsets=self.offsets.copy())

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def run(self, loop: Any, *arguments: Any, cost: float = 1.0) -> None:
        loop(self.offsets.shape[1:], self.frame, self.offsets, *arguments, cost=cost)

    def empty(self, dtype: Any) -> np.ndarray:
        """A flat array for a loop to fill, with a value for each point."""
        return namespace(self.offsets).empty(self.size, dtype)

    def locate(self, grid: Grid) -> warping.Location:
        """Where the points lie in a grid's cells."""
        shape, to_index = addressing(grid)
        location = self.empty(np.uint32), namespace(self.offsets).empty((3, self.size), np.float32), shape
        self.run(warping.locate_points, to_index, location, cost=0.3)
        return location

    def read_linear(self, image: Image, fill: float = EDGE) -> np.ndarray:
        """Interpolate a C-ordered image of floats at the points."""
        return self.read_channels(image.data[None], image.grid, fill)[0]

    def read_channels(self, channels: np.ndarray, grid: Grid, fill: float = EDGE) -> np.ndarray:
        """`read_linear` for several images (channels, *grid.shape), with the points located once."""
        out, location = namespace(self.offsets).empty((len(channels), self.size), channels.dtype), self.locate(grid)
        for values, row in zip(channels, out, strict=True):
            warping.read_linear(row.shape, location, values.ravel(), out.dtype.type(fill), row, cost=0.3)
        return out.reshape(len(channels), *self.shape)

    def read_nearest(self, image: Image, fill: Any) -> np.ndarray:
        """The values of the voxels that hold the points, for a C-ordered image of any type."""
        index = self.empty(np.int64)
        warping.find_nearest(index.shape, self.locate(image.grid), index, cost=0.2)
        index = index.reshape(self.shape)
        values = image.data.reshape(-1, *image.data.shape[self.ndim :])[index]
        values[index < 0] = fill
        return values


def for_slabs(work: Callable[[tuple[slice, ...]], None], grid: Grid, xp: Any = np) -> None:
    """Call `work` on boxes that cover the grid: on threads, ones that fit the cache, and on a GPU the whole."""
    thread_map(work, grid.slabs() if xp is np else grid.slabs(grid.size))


def addressing(grid: Grid) -> tuple[Any, warping.Matrix]:
    """How a loop finds a world point in an array on this grid: the shape and the matrix, both made 3-D."""
    return (1, 1, *grid.shape)[-3:], lift_matrix(grid.inverse)
