"""Voxels as a file holds them: what every image format reads into."""

from collections.abc import Sequence
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.identity import Identity
from kernatomy.geometry.image import Image
from kernatomy.geometry.limits import describe_shape

RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
"""Turns LPS coordinates into RAS, and back."""


@dataclass(frozen=True, eq=False)
class Voxels:
    """`data[i, j, k, phase, component]` lies at `affine @ (i, j, k, 1)`, in LPS millimetres."""

    data: np.ndarray
    affine: np.ndarray
    path: Path
    identities: Sequence[Identity] = ()  # of each phase of a DICOM scan

    @classmethod
    def of_itk(cls, data: np.ndarray, spacing: ArrayLike, origin: ArrayLike, direction: ArrayLike, path: Path) -> Self:
        """From ITK's geometry of 2 to 4 axes, and an array with those axes in order and then any components."""
        ndim = np.size(spacing)
        if ndim > 4 or data.dtype.kind == "c":
            raise InputError(f"{path} holds {ndim} axes of {data.dtype.name}, which is no scan")
        space, affine = min(ndim, 3), np.eye(4)
        affine[:space, :space] = (np.reshape(direction, (ndim, ndim)) * spacing)[:space, :space]
        affine[:space, 3] = np.asarray(origin)[:space]
        return cls(data.reshape(*(*data.shape[:ndim], 1, 1, 1)[:4], -1), affine, path)

    def phase(self, index: int) -> Image:
        """One phase, with the components as the last axis. A single slice is 2-D."""
        data = self.data[:, :, :, index]
        thin = [axis for axis in range(3) if data.shape[axis] == 1]
        if len(thin) > 1:
            raise InputError(f"{self.path} is {describe_shape(data.shape[:3])} voxels; an image has 2 or 3 axes")
        data = data.squeeze(tuple(thin))
        try:
            grid = Grid.from_affine(data.shape[:-1], _in_plane(self.affine, thin[0]) if thin else self.affine)
        except (InputError, np.linalg.LinAlgError) as error:
            raise InputError(f"{self.path} has a header with no usable geometry: {error}") from error
        return Image(data, grid, str(self.path), self.identities[index] if self.identities else None)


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
    buffer, step = array.reshape(-1).view(np.uint8), 2**20  # a decompressor copies each piece that it is asked for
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
