"""Tell padding, where nothing was scanned, from the plain background of a phantom or a stripped brain.

Both are one value at the image's corners. Padding has a value that no tissue has, or an outline that is the scanner's
and not the subject's: a flat face, or a circle that fills the slice.
"""

from typing import Any

import numpy as np

from kernatomy.compute.slicing import bounding_box
from kernatomy.geometry.image import Image

_BELOW_AIR = -1500  # Hounsfield units
_GAP = 250  # between such a value and the lowest of the others
_FLAT_FACE = 0.65  # the share of a side of its box that a subject touches only if it was cut there
_LEAST_CIRCLE = 0.8  # of the slice's shorter side
_OFF_CIRCLE = 1.5  # voxels


def without_padding(image: Image) -> tuple[Image, np.ndarray | None]:
    """The image less its slabs of padding, and which of the remaining voxels were scanned, unless all were."""
    data = image.data
    values, counts = np.unique(data[np.ix_(*[[0, -1]] * data.ndim)], return_counts=True)
    value = values[0] if values[0] <= _BELOW_AIR else values[counts.argmax()]
    if not np.isfinite(value) or (value > _BELOW_AIR and 2 * counts.max() < counts.sum()):
        return image, None
    scanned = data != value
    if scanned.all() or not scanned.any():
        return image, None
    box = bounding_box(scanned)
    inner, others = scanned[box], data[box]
    if not ((value <= _BELOW_AIR and _far_below(value, others, inner)) or _is_cylinder(image, box, inner, value)):
        return image[_cut_faces(others, inner, box, value)], None
    if _is_plain(others, inner):
        return image, None
    return image[box], None if inner.all() else inner


def _far_below(value: float, values: np.ndarray, scanned: np.ndarray) -> bool:
    """Not quite the least of the others counts, as resampling leaves a few that mix padding with air."""
    step = max(1, values.size // 10**5) | 1
    few = values.flat[::step][scanned.flat[::step]]
    return bool(few.size and np.nanquantile(few, 0.1) > float(value) + _GAP)


def _is_plain(values: np.ndarray, scanned: np.ndarray) -> bool:
    first = values[np.unravel_index(scanned.argmax(), scanned.shape)]
    return not any((plane[kept] != first).any() for plane, kept in zip(values, scanned, strict=True))


def _is_outline(rim: np.ndarray, value: float) -> bool:
    """Whether voxels beside the constant are the even, brighter surface of a phantom."""
    middle = np.quantile(rim, 0.5, method="lower")
    return bool(middle > value and np.mean(rim == middle) > 0.5)


def _cut_faces(values: np.ndarray, scanned: np.ndarray, box: tuple[slice, ...], value: float) -> tuple[slice, ...]:
    """`box`, opened on each side where the subject ends of itself."""

    def cut(axis: int, end: int) -> bool:
        side: Any = (*[slice(None)] * axis, end)
        return scanned[side].mean() > _FLAT_FACE and not _is_outline(values[side][scanned[side]], value)

    if min(scanned.shape) < 2:
        return (slice(None),) * scanned.ndim
    return tuple(
        slice(part.start if cut(axis, 0) else None, part.stop if cut(axis, -1) else None)
        for axis, part in enumerate(box)
    )


def _is_cylinder(image: Image, box: tuple[slice, ...], scanned: np.ndarray, value: float) -> bool:
    """Whether the first and the last slice along some axis both hold the same large, centred disc."""
    grid = image.grid
    for axis in range(3) if grid.ndim == 3 else [None]:
        plane = [a for a in range(grid.ndim) if a != axis]
        ends = [(...,)] if axis is None else [(*[slice(None)] * axis, end) for end in (0, -1)]
        offsets = [(np.arange(grid.shape[a])[box[a]] - (grid.shape[a] - 1) / 2) * grid.spacing[a] for a in plane]
        radii, slack = np.hypot(*np.ix_(*offsets)), _OFF_CIRCLE * grid.spacing[plane].max()
        radius = radii[scanned[ends[0]]].max()
        if 2 * radius < _LEAST_CIRCLE * grid.extent[plane].min() or radius > radii.max() - slack:
            continue
        if all(scanned[end][radii < radius - slack].mean() > 0.98 for end in ends if radius > 2 * slack):
            rim = image.data[box][ends[0]][scanned[ends[0]] & (radii > radius - slack)]
            return radius > 2 * slack and not _is_outline(rim, value)
    return False
