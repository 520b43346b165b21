"""The limits on the size of an image."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from kernatomy.errors import InputError
from kernatomy.geometry.grid import MAX_VOXELS

MAX_BYTES = 8 * 2**30


def describe_shape(shape: Sequence[int]) -> str:
    return " x ".join(str(n) for n in shape)


def check_size(path: object, shape: Sequence[int], dtype: DTypeLike) -> None:
    """Refuse, from its header, a file that is past the limits. The first three axes of `shape` are in space."""
    counts = [int(n) for n in shape]
    if min(counts, default=0) < 1:
        raise InputError(f"{path} has no voxels: its header gives the size {describe_shape(counts)}")
    if math.prod(counts[:3]) > MAX_VOXELS or math.prod(counts) * np.dtype(dtype).itemsize > MAX_BYTES:
        raise InputError(
            f"{path} is {describe_shape(counts)} voxels of {np.dtype(dtype).name}; the limits are {MAX_VOXELS:,} "
            f"voxels and {MAX_BYTES // 2**30} GB, so crop or downsample it"
        )
