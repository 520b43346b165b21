"""Indices that pick parts of an array of any dimension."""

import math
from collections.abc import Sequence


def neighbours(axis: int) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """The voxels that have a next one along this axis, and those next ones."""
    before = (slice(None),) * axis
    return (*before, slice(-1)), (*before, slice(1, None))


def thinned(shape: Sequence[int]) -> tuple[slice, ...]:
    """Some 100,000 evenly spread voxels: enough for percentiles and shares."""
    return (slice(None, None, max(1, round((math.prod(shape) / 1e5) ** (1 / len(shape))))),) * len(shape)
