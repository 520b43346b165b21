"""Voxels as a file holds them: what every image format reads into."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from io import BufferedIOBase
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.identity import Identity
from kernatomy.geometry.image import Image
from kernatomy.geometry.limits import describe_shape
from kernatomy.io.labels import LabelMap, Legend, restore_whole_numbers

RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
"""Turns LPS coordinates into RAS, and back."""
_FARTHEST, _FINEST = 1e9, 1e-9  # mm; only a damaged header lies beyond them


@dataclass(frozen=True, eq=False)
class Voxels:
    """`data[i, j, k, phase, component]` lies at `affine @ (i, j, k, 1)`, in LPS millimetres."""

    data: np.ndarray
    affine: np.ndarray
    path: Path
    identities: Sequence[Identity] = ()  # of each phase of a DICOM scan
    legend: Legend | None = None  # if the file says that it holds labels; the components are then layers
    modeling: bool = False  # whether it is a field that maps moving points to fixed ones

    @classmethod
    def of_itk(
        cls, data: np.ndarray, spacing: ArrayLike, origin: ArrayLike, direction: ArrayLike, path: Path, **more: Any
    ) -> Self:
        """From ITK's geometry of 2 to 4 axes, and an array with those axes in order and then any components."""
        ndim = np.size(spacing)
        if ndim > 4 or data.dtype.kind == "c":
            raise InputError(f"{path} holds {ndim} axes of {data.dtype.name}, which is no scan")
        space, affine = min(ndim, 3), np.eye(4)
        affine[:space, :space] = (np.reshape(direction, (ndim, ndim)) * spacing)[:space, :space]
        affine[:space, 3] = np.asarray(origin)[:space]
        return cls(data.reshape(*(*data.shape[:ndim], 1, 1, 1)[:4], -1), affine, path, **more)

    def with_lps_vectors(self, to_lps: np.ndarray, positions: bool = False) -> Self:
        """Turn a field's vectors into displacements in LPS millimetres. `positions` are where its points map to."""
        data, count = self.data, self.data.shape[-1]
        if data.dtype.kind != "f" or count not in (2, 3) or (np.array_equal(to_lps, np.eye(3)) and not positions):
            return self
        out, indices = np.zeros_like(data), np.ix_(*map(range, data.shape[:4]))[:3]
        for row, column in np.argwhere(to_lps[:count, :count]):
            out[..., row] += float(to_lps[row, column]) * data[..., column]
        for row in range(count) if positions else ():
            out[..., row] -= sum(map(np.multiply, self.affine[row, :3], indices)) + self.affine[row, 3]
        return replace(self, data=out)

    def grid(self, flat: bool = True) -> Grid:
        """The grid of one phase. With `flat`, that of a single slice is 2-D."""
        shape = self.data.shape[:3]
        thin = [axis for axis in range(3) if shape[axis] == 1 and flat]
        if len(thin) > 1:
            raise InputError(f"{self.path} is {describe_shape(shape)} voxels; an image has 2 or 3 axes")
        try:
            if not np.abs(np.delete(self.affine, thin, axis=1)).max() < _FARTHEST:
                raise InputError(f"its matrix is {self.affine[:3].tolist()}")
            grid = Grid.from_affine(np.delete(shape, thin), _in_plane(self.affine, thin[0]) if thin else self.affine)
            if grid.spacing.min() < _FINEST:
                raise InputError(f"its spacing is {grid.spacing.tolist()}")
        except (InputError, np.linalg.LinAlgError) as error:
            raise InputError(f"{self.path} has a header with no usable geometry: {error}") from error
        return grid

    def phase(self, index: int) -> Image:
        """One phase, with the components as the last axis. A single slice is 2-D."""
        grid, identity = self.grid(), self.identities[index] if self.identities else None
        parts = self.data[:, :, :, index].reshape(*grid.shape, -1), grid, str(self.path), identity
        return LabelMap(*parts, self.legend) if self.legend else Image(*parts)


def five_axes(data: np.ndarray, path: Path) -> np.ndarray:
    """An array in NIfTI's order of axes as `Voxels.data`, in the machine's byte order. Colours become components."""
    if max(data.shape[5:], default=1) > 1 or data.dtype.kind == "c" or (data.dtype.itemsize > 8):
        raise InputError(f"{path} holds {describe_shape(data.shape)} values of {data.dtype.name}, which is no scan")
    if data.dtype.names:
        return data[..., None].view(np.uint8).reshape(*(*data.shape, 1, 1, 1)[:4], -1)
    return data.reshape((*data.shape, 1, 1, 1, 1)[:5]).astype(data.dtype.newbyteorder("="), copy=False)


def _in_plane(affine: np.ndarray, thin: int) -> np.ndarray:
    """A slice's 2-D matrix, along the two world axes nearest its plane, tilted into it so that lengths hold."""
    columns = np.delete(affine[:3], thin, axis=1)
    across = np.abs(np.cross(columns[:, 0], columns[:, 1])).argmax()
    if not columns[across, :2].any():
        return np.vstack([np.delete(columns, across, axis=0), [0, 0, 1]])
    plane = np.linalg.qr(columns[:, :2]).Q
    left, _, right = np.linalg.svd(np.delete(plane, across, axis=0))
    return np.vstack([left @ right @ plane.T @ columns, [0, 0, 1]])


def spatial_affine(affine: np.ndarray) -> np.ndarray:
    """The 4 x 4 matrix of a grid. A 2-D grid lies in the plane z = 0."""
    axes = [*range(len(affine) - 1), 3]
    matrix = np.eye(4)
    matrix[np.ix_(axes, axes)] = affine
    return matrix


def read_array(file: BufferedIOBase, shape: Sequence[int], dtype: DTypeLike) -> np.ndarray:
    """Read an array whose first axis is the fastest, into the machine's byte order."""
    array = np.empty(tuple(shape)[::-1], dtype)
    buffer, step = array.reshape(-1).view(np.uint8), 2**18  # a decompressor copies each piece that it is asked for
    if sum(file.readinto(buffer[at : at + step].data) for at in range(0, buffer.size, step)) < buffer.size:
        raise EOFError("it ends before its last voxel")
    if not array.dtype.isnative:
        array = array.byteswap(inplace=True).view(array.dtype.newbyteorder())
    return array.T


def rescale(data: np.ndarray, slope: float, intercept: float) -> np.ndarray:
    """`slope · data + intercept`. Whole numbers that are only shifted, as Hounsfield units are, stay whole."""
    if (slope, intercept) == (1, 0):
        return data
    if data.dtype.kind in "iu" and slope == 1 and float(intercept).is_integer():
        low, high = int(data.min()) + intercept, int(data.max()) + intercept
        if min(low, intercept) >= -(2**15) and max(high, intercept) < 2**15:
            return np.add(data, int(intercept), dtype=np.int16, casting="unsafe")
    scaled = np.multiply(data, slope, dtype=np.result_type(data, np.float32))
    return np.add(scaled, intercept, out=scaled)


def rescale_labels_too(data: np.ndarray, slope: float, intercept: float) -> np.ndarray:
    """Apply a header's scaling, if it has one. Labels that were stored as steps of a slope become whole again."""
    if data.dtype.names or not slope or not np.isfinite(slope):
        return data
    scaled = rescale(data, float(slope), float(intercept) if np.isfinite(intercept) else 0)
    return restore_whole_numbers(scaled, float(slope)) if data.dtype.kind in "iu" else scaled
