"""Tell padding, where nothing was scanned, from the plain background of a phantom or a stripped brain.

Both are one value at the image's corners. Padding has a value that no tissue has, or an outline that is the scanner's
and not the subject's: a flat face, a circle that fills the slice, or a cone-beam CT's cylinder with conical ends.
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
_ON_CIRCLE = 0.4  # the fraction of the circle that must have been scanned; air can be stored as the padding's value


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
    if not (value <= _BELOW_AIR and _far_below(value, others, inner)):
        if (view := _field_of_view(image, box, inner, value)) is None:
            return image[_cut_faces(others, inner, box, value)], None
        inner = view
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


def _field_of_view(image: Image, box: tuple[slice, ...], scanned: np.ndarray, value: float) -> np.ndarray | None:
    """The voxels of `box` inside a scanner's circle, if the slices along some axis show one. Its ends may taper."""
    grid = image.grid
    for axis in range(3) if grid.ndim == 3 else [None]:
        plane = [a for a in range(grid.ndim) if a != axis]
        slices, values = (
            np.moveaxis(part, axis, 0) if axis is not None else part[None] for part in (scanned, image.data[box])
        )
        middle, slack = len(slices) // 2, _OFF_CIRCLE * grid.spacing[plane].max()
        places = [np.arange(grid.shape[a])[box[a]] * grid.spacing[a] for a in plane]
        for centre in ([(grid.shape[a] - 1) / 2 * grid.spacing[a] for a in plane], [x.mean() for x in places]):
            radii = np.hypot(*np.ix_(*[x - c for x, c in zip(places, centre, strict=True)]))
            radius = radii[slices[middle]].max(initial=0)
            rim = abs(radii - radius + slack) < slack / 2
            if (
                not 4 * slack < radius < radii.max() - slack
                or slices[middle][rim].sum() * grid.spacing[plane].prod() < _ON_CIRCLE * 2 * np.pi * radius * slack
            ):
                continue
            reaches = np.array([radii[part].max(initial=0) for part in slices])
            full = reaches > radius - slack / 2
            tapers = not (full[0] and full[-1])
            if (
                reaches.max() > radius + slack
                or full.mean() < 0.45
                or _is_outline(values[middle][slices[middle] & rim], value)
            ):
                continue
            if not tapers and (2 * radius < _LEAST_CIRCLE * grid.extent[plane].min()):
                continue
            if tapers and min(reaches[0], reaches[-1]) < 0.3 * radius and full.mean() < 0.6:  # a ball, and no cone
                continue
            reaches = np.minimum(np.maximum.accumulate(reaches), np.maximum.accumulate(reaches[::-1])[::-1])
            view = radii <= reaches[:, None, None]
            return view[0] if axis is None else np.moveaxis(view, 0, axis)
    return None
