"""Indices that pick parts of an array of any dimension."""

import math
from collections.abc import Sequence

import numpy as np

from kernatomy.compute.device import to_host


def neighbours(axis: int) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """The voxels that have a next one along this axis, and those next ones."""
    before = (slice(None),) * axis
    return (*before, slice(-1)), (*before, slice(1, None))


def thinned(shape: Sequence[int]) -> tuple[slice, ...]:
    """Some 100,000 evenly spread voxels: enough for percentiles and shares."""
    return (slice(None, None, max(1, round((math.prod(shape) / 1e5) ** (1 / len(shape))))),) * len(shape)


def bounding_box(mask: np.ndarray, margin: int | np.ndarray = 0) -> tuple[slice, ...]:
    """The least box around a mask that is not empty, grown by `margin` steps where there is room."""
    axes = range(mask.ndim)
    spans = [np.flatnonzero(to_host(mask.any(tuple(other for other in axes if other != axis)))) for axis in axes]
    margins = np.broadcast_to(margin, mask.ndim).tolist()
    return tuple(slice(max(span[0] - more, 0), span[-1] + 1 + more) for span, more in zip(spans, margins, strict=True))
