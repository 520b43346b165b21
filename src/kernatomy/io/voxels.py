"""Voxels as a file holds them: what every image format reads into, and the limits on size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from kernatomy.errors import InputError
from kernatomy.geometry.grid import MAX_VOXELS, Grid
from kernatomy.geometry.image import Image

MAX_BYTES = 8 * 2**30
RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
"""Turns LPS coordinates into RAS, and back."""


@dataclass(frozen=True, eq=False)
class Voxels:
    """`data[i, j, k, phase, component]` lies at `affine @ (i, j, k, 1)`, in LPS millimetres."""

    data: np.ndarray
    affine: np.ndarray
    path: Path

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
        return Image(data, grid, str(self.path))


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


def describe_shape(shape: Sequence[int]) -> str:
    return " x ".join(str(n) for n in shape)


def check_size(path: Path, shape: Sequence[int], dtype: DTypeLike) -> None:
    """Refuse, from its header, a file that is past the limits. The first three axes of `shape` are in space."""
    counts = [int(n) for n in shape]
    if min(counts, default=0) < 1:
        raise InputError(f"{path} has no voxels: its header gives the size {describe_shape(counts)}")
    if math.prod(counts[:3]) > MAX_VOXELS or math.prod(counts) * np.dtype(dtype).itemsize > MAX_BYTES:
        raise InputError(
            f"{path} is {describe_shape(counts)} voxels of {np.dtype(dtype).name}; the limits are {MAX_VOXELS:,} "
            f"voxels and {MAX_BYTES // 2**30} GB, so crop or downsample it"
        )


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
