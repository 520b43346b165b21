"""Label maps: those whose file says that they are one, and how to tell the others from scans."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from kernatomy.geometry.image import Image
from kernatomy.geometry.resample import background

_SAMPLE = 2**13  # voxels, of which an eighth should differ from the background
_FEW = 12  # values, which no scan makes do with
_REPEATS = 0.3  # more takes thin labels for a scan, and less takes a smooth scan for labels
WHOLE_WITHIN = 0.01
"""How far a label that was once stored with a scale factor may lie from its number."""


class Segment(NamedTuple):
    name: str
    layer: int
    label: int


@dataclass(frozen=True)
class Legend:
    """What a file says about its labels. `fields` are 3D Slicer's header fields, and `palette` a picture's colours."""

    segments: tuple[Segment, ...] = ()
    fields: Mapping[str, str] = field(default_factory=dict)
    palette: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class LabelMap(Image):
    """An image that its file declares to hold labels. Overlapping segments lie in layers, along a last axis."""

    legend: Legend = field(default_factory=Legend)


def with_legend_of(source: Image, image: Image) -> Image:
    """`image`, which was made from `source`, with any legend that `source` has."""
    return LabelMap(image.data, image.grid, image.name, None, source.legend) if isinstance(source, LabelMap) else image


def looks_like_labels(image: Image) -> bool:
    """Whether it has a dozen values at most, or whole numbers of which the typical one repeats along every axis.

    A voxel repeats if a neighbour has its value, or if it is a thin structure with the background on both sides.
    """
    if isinstance(image, LabelMap):
        return True
    image, ndim = image.in_memory_order(), image.grid.ndim
    if image.data.ndim > ndim:  # labels can be stored as colours
        if image.data.dtype != np.uint8 or image.data.ndim > ndim + 1 or image.data.shape[-1] > 4:
            return False
        packed = np.zeros((*image.grid.shape, 4), np.uint8)
        packed[..., : image.data.shape[-1]] = image.data
        image = Image(packed.view(np.uint32)[..., 0], image.grid)
    data, outside = image.data, background(image)
    at = np.unravel_index(np.arange(min(_SAMPLE, data.size)) * 2_147_483_647 % data.size, data.shape)  # a prime stride
    if np.count_nonzero((data[at] != outside) & np.isfinite(data[at])) < _SAMPLE / 8:
        subject = np.flatnonzero((data != outside) & np.isfinite(data))
        at = np.unravel_index(subject[:: subject.size // _SAMPLE + 1], data.shape)
    values, which = np.unique(data[at], return_inverse=True)
    if len(values) <= _FEW:
        return True
    if data.dtype.kind == "f" and not _whole(values[np.isfinite(values)]):
        return False
    for axis, length in enumerate(data.shape):
        before, after = (
            data[(*at[:axis], np.abs(length - 1 - np.abs(length - 1 - at[axis] - step)) % length, *at[axis + 1 :])]
            for step in (-1, 1)
        )
        repeats = (before == data[at]) | (after == data[at]) | ((before == outside) & (after == outside))
        if np.median(np.bincount(which, repeats) / np.bincount(which)) <= _REPEATS:
            return False
    return True


def _whole(values: np.ndarray) -> bool:
    return bool((np.abs(values - np.rint(values)) < WHOLE_WITHIN).all()) and np.abs(values).max() >= 0.5


def restore_whole_numbers(scaled: np.ndarray, slope: float) -> np.ndarray:
    """Undo the rounding of labels that were stored as steps of `slope`, and so read as 17.0004.

    They are known by each value being the nearest step to a whole number.
    """
    if scaled.dtype.kind != "f" or not 0 < abs(slope) < 0.9:
        return scaled
    flat = scaled.ravel("K")
    for values in (flat[:: flat.size // _SAMPLE + 1], flat):
        if not (np.abs(values - np.rint(values)) <= 0.51 * abs(slope) + 3e-7 * np.abs(values).max()).all():
            return scaled
    return np.rint(scaled) + 0.0  # which also turns −0 into 0
