"""Make an image ready to register: orient it, find the subject, crop to it and scale its values."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.separable import smooth
from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.resample import background, resample
from kernatomy.geometry.rescale import rescale, shrink
from kernatomy.kernels.centres import bounding_box

_SURVEY_VOXELS = 96  # along the longest side of the copy in which the subject is found
_CONTRAST = 0.06  # of the range of values: what stands out from the background by less is not the subject


@dataclass(frozen=True, eq=False)
class Scan:
    """An image cropped to its subject, as float32 in which `window` of the original values has become 0 to 1."""

    image: Image
    window: tuple[float, float]
    body: Image  # coarse: 1 on the subject, cavities included, and 0 on the background
    valid: Image | None  # 0 where a mask, or a value that is not finite, rules a voxel out
    whole: Grid  # before cropping
    _octaves: list[Image] = field(default_factory=list)

    @property
    def size(self) -> float:
        """The subject's longest side, in millimetres."""
        return float(self.image.grid.extent.max())

    def shrunk(self, grid: Grid, softness: float = 0.5) -> np.ndarray:
        """The values on a grid with the same axes, from the smallest halved copy that is still twice as fine."""
        source, step = self.image, 2 * self.image.grid.spacing.min()
        for octave in itertools.count():
            if step * 1.45 > grid.spacing.min():
                break
            if octave == len(self._octaves):
                half = source.grid.with_spacing(np.maximum(step, source.grid.spacing))
                self._octaves.append(Image(shrink(source.data, source.grid, half), half))
            source, step = self._octaves[octave], 2 * step
        return rescale(
            source.data,
            source.grid,
            grid,
            np.sqrt(np.maximum((softness * grid.spacing) ** 2 - (0.5 * source.grid.spacing) ** 2, 0)),
        )


def prepare(image: Image, mask: Image | None = None, window: tuple[float, float] | None = None, xp: Any = np) -> Scan:
    """`window` is the pair of values that become 0 and 1: by default, the subject's 1st and 99th percentiles."""
    if image.data.ndim != image.grid.ndim or image.grid.ndim not in (2, 3) or image.data.dtype.kind not in "biuf":
        raise InputError(f"{image.name} has shape {image.data.shape}; give a 2-D or 3-D image with one value a voxel")
    image = _upright(image)
    outside = background(image)
    values = xp.asarray(image.data).astype(np.float32, order="C")
    valid = None
    if image.data.dtype.kind == "f" and not (finite := xp.isfinite(values)).all():
        valid = finite
        values[~finite] = outside
    if values.min() == values.max():
        raise InputError(f"{image.name} is constant, so there is nothing in it to align")
    if mask is not None:
        chosen = xp.asarray(resample(Image(mask.data > 0, mask.grid, mask.name), None, image.grid).data)
        valid = chosen if valid is None else valid & chosen
        if not valid.any():
            raise InputError(f"{mask.name} is empty where {image.name} lies; a mask marks the voxels to align")

    survey = image.grid.with_spacing(np.maximum(image.grid.extent.max() / _SURVEY_VOXELS, image.grid.spacing))
    body = _body(shrink(values, image.grid, survey), outside)
    box = _covering(image.grid, survey[bounding_box(body, 1)])
    grid, values = image.grid[box], values[box]
    low, high = window or _window(values)
    values = (values - np.float32(low)) * np.float32(1 / (high - low))
    kept = None if valid is None else Image(valid[box].astype(np.float32, order="C"), grid)
    return Scan(Image(values, grid, image.name), (low, high), Image(body.astype(np.float32), survey), kept, image.grid)


def _upright(image: Image) -> Image:
    """A view whose axes run most nearly along +z, +y and +x, so that the order of storage has no effect."""
    direction, ndim = image.grid.direction[::-1], image.grid.ndim
    order = max(itertools.permutations(range(ndim)), key=lambda axes: abs(direction[range(ndim), axes]).sum())
    return image.transposed(order)[tuple(slice(None, None, -1 if d < 0 else 1) for d in direction[range(ndim), order])]


def _body(values: np.ndarray, outside: float) -> np.ndarray:
    """What stands out from the background, what lies between such voxels along most axes, and a margin."""
    xp = namespace(values)
    contrast = abs(values - outside)
    marked = contrast > _CONTRAST * (float(xp.quantile(contrast, 0.99)) or float(contrast.max()))
    votes = xp.zeros(values.shape, np.uint8)
    for axis in range(values.ndim):
        before = marked.cumsum(axis, np.int16)
        votes += (before > 0) & (before - marked < before.take(xp.asarray([-1]), axis))
    return smooth(votes >= values.ndim - 1, [1.0] * values.ndim) > 0.2 if votes.any() else votes == 0


def _covering(grid: Grid, part: Grid) -> tuple[slice, ...]:
    """The box of `grid` that holds the voxels of `part`."""
    first, last = grid.to_index(part.to_world([np.full(part.ndim, -0.5), np.array(part.shape) - 0.5]))
    return tuple(
        slice(max(int(np.floor(a + 0.01)), 0), int(np.ceil(b - 0.01)) + 1) for a, b in zip(first, last, strict=True)
    )


def _window(values: np.ndarray) -> tuple[float, float]:
    xp = namespace(values)
    step = max(1, round((values.size / 1e5) ** (1 / values.ndim)))
    low, high = xp.quantile(values[(slice(None, None, step),) * values.ndim], xp.asarray([0.01, 0.99])).tolist()
    return (low, high) if high > low else (float(values.min()), float(values.max()))
