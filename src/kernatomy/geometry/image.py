"""Arrays with a place in the world."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.identity import Identity


@dataclass(frozen=True, eq=False, repr=False)
class Image:
    """`data[i, j, k]` lies at `grid.to_world([i, j, k])`. Further axes of `data` hold a vector or matrix a voxel.

    `name` stands for the image in error messages. `identity` says which DICOM scan it is, if it was read from one.
    """

    data: np.ndarray
    grid: Grid
    name: str = "the image"
    identity: Identity | None = None

    def __post_init__(self) -> None:
        if self.data.shape[: self.grid.ndim] != self.grid.shape:
            raise InputError(f"{self.name} has shape {self.data.shape}, and its grid has {self.grid.shape}")

    def __repr__(self) -> str:
        shape, spacing = " x ".join(map(str, self.data.shape)), " x ".join(f"{step:.3g}" for step in self.grid.spacing)
        return f"Image({self.name[-80:]!r}, {shape} of {self.data.dtype}, {spacing} mm)"

    def to_sitk(self) -> Any:
        """A copy as a SimpleITK image."""
        from kernatomy.io.images.itk import to_sitk

        return to_sitk(self)

    def to_nibabel(self) -> Any:
        """As a nibabel `Nifti1Image`."""
        from kernatomy.io.images.objects import to_nibabel

        return to_nibabel(self)

    def __getitem__(self, box: tuple[slice, ...]) -> Image:
        """A view of a box of voxels, each in its place."""
        return Image(self.data[box], self.grid[box], self.name, self.identity)

    def transposed(self, order: Sequence[int]) -> Image:
        """A view with the grid's axes in this order, and each voxel in its place."""
        axes = (*order, *range(self.grid.ndim, self.data.ndim))
        return Image(self.data.transpose(axes), self.grid.transposed(order), self.name, self.identity)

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
