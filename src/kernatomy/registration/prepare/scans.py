"""Make an image ready to register: orient it, find the subject, crop to it and scale its values."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kernatomy.compute.device import namespace, to_host
from kernatomy.compute.separable import smooth
from kernatomy.compute.slicing import bounding_box, thinned
from kernatomy.compute.threads import thread_map
from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.resample import background, resample
from kernatomy.geometry.rescale import rescale, shrink
from kernatomy.registration.prepare.filling import fill
from kernatomy.registration.prepare.padding import without_padding

_SURVEY_VOXELS = 96  # along the longest side of the copy in which the subject is found
_CONTRAST = 0.06  # of the range of values: what stands out from the background by less is not the subject
_AIR, _TISSUE = -900, -400  # Hounsfield units
_OUTLIER = 20.0  # windows: values further out are clipped, so that one hot voxel cannot swamp its surroundings


@dataclass(frozen=True, eq=False)
class Scan:
    """An image cropped to its subject, as float32 in which `window` of the original values has become 0 to 1."""

    image: Image
    window: tuple[float, float]
    body: Image  # coarse: 1 on the subject, cavities included, and 0 on the background
    valid: Image | None  # 0 where a mask, padding or a value that is not finite rules a voxel out
    whole: Grid  # what was scanned: before cropping, but without slabs of padding
    padded: bool = False  # whether `valid` is what was scanned, and no mask
    _octaves: dict[int, Image] = field(default_factory=dict)

    @property
    def size(self) -> float:
        """The subject's longest side, in millimetres."""
        return float(self.image.grid.extent.max())

    @property
    def counted(self) -> Grid:
        """The box of the image that holds the voxels that count."""
        if self.valid is None:
            return self.image.grid
        return self.image.grid[_covering(self.image.grid, self.valid.grid[bounding_box(self.valid.data > 0, 2)])]

    @property
    def seen(self) -> Image:
        """Read with a fill of 0, this is over a half just where the scan has values that count."""
        box = self.whole.centred(np.ones(self.whole.ndim), self.whole.extent)
        return self.valid or Image(namespace(self.image.data).ones(box.shape, np.float32), box)

    def lattice(self, spacing: float) -> Grid:
        """Control points this far apart, with the scan's axes, that enclose it."""
        grid = self.image.grid
        return grid.centred(np.ceil(grid.extent / spacing - 1e-3) + 1, np.full(grid.ndim, spacing))

    def around(self, points: np.ndarray, margin: float) -> Scan:
        """The part of the scan within a margin of the points' box."""
        grid, index = self.image.grid, self.image.grid.to_index(points)
        low = np.clip(index.min(0) - margin / grid.spacing, 0, np.maximum(np.array(grid.shape) - 2, 0)).astype(int)
        high = np.maximum(index.max(0) + margin / grid.spacing + 2, low + 2).astype(int)
        part = self.image[tuple(map(slice, low, high))]
        return self.with_image(replace(part, data=namespace(part.data).ascontiguousarray(part.data)))

    def with_values(self, values: np.ndarray) -> Scan:
        return self.with_image(replace(self.image, data=values))

    def with_image(self, image: Image) -> Scan:
        return replace(self, image=image, _octaves={})

    def covered(self, grid: Grid) -> np.ndarray:
        """Which points of a grid with the scan's axes lie on its subject, and on voxels that count; on the host."""
        inside = rescale(self.body.data, self.body.grid, grid) > 0.5
        return to_host(inside & (shrink(self.valid.data, self.valid.grid, grid) > 0.5) if self.valid else inside)

    def shrunk(self, grid: Grid) -> np.ndarray:
        """The values on a grid with the same axes, from the smallest halved copy that is still twice as fine."""
        source, step = self.image, 2 * self.image.grid.spacing.min()
        for octave in itertools.count():
            if step * 1.45 > grid.spacing.min():
                break
            if octave not in self._octaves:
                half = source.grid.with_spacing(np.maximum(step, source.grid.spacing))
                self._octaves[octave] = Image(shrink(source.data, source.grid, half), half)
            source, step = self._octaves[octave], 2 * step
        return shrink(source.data, source.grid, grid)


def prepare(image: Image, mask: Image | None = None, window: tuple[float, float] | None = None, xp: Any = np) -> Scan:
    """`window` is the pair of values that become 0 and 1: by default, the subject's 1st and 99th percentiles."""
    for given in (image, mask or image):
        shape, ndim = given.data.shape, given.grid.ndim
        if len(shape) != ndim or ndim not in (2, 3) or given.data.dtype.kind not in "biuf":
            raise InputError(f"{given.name} has shape {shape}; give a 2-D or 3-D image with one real value a voxel")
    if image.data.dtype == bool:
        image = Image(image.data.view(np.uint8), image.grid, image.name)
    image, known = without_padding(image.upright().reversed())
    if image.data.dtype.kind == "f" and not (finite := np.isfinite(image.data)).all():
        known = finite if known is None else known & finite
    valid = known if mask is None else _chosen(mask, image, known)
    span = _span(image, valid, mask)

    survey = image.grid.with_spacing(np.maximum(image.grid.extent.max() / _SURVEY_VOXELS, image.grid.spacing))
    body = _find_body(image, known, valid, span, survey)
    box = _covering(image.grid, survey[bounding_box(body, 1)])
    part, counted = image[box], None if valid is None else valid[box]
    window = window or _window(part.data, counted) or span
    values = _scaled(part.data, window, xp)
    weights = None if counted is None or counted.all() else Image(xp.asarray(counted, np.float32, "C"), part.grid)
    if weights:
        fill(values, weights.data, part.grid)
        if mask is None:  # every level reads this, and where nothing was scanned a rough outline serves
            rough = part.grid.with_spacing(np.maximum(survey.spacing / 1.5, part.grid.spacing))
            weights = Image(rescale(weights.data, part.grid, rough, rough.spacing / 4), rough)
    outline = Image(xp.asarray(body, np.float32), survey)
    return Scan(Image(values, part.grid, image.name), window, outline, weights, image.grid, bool(weights and not mask))


def _chosen(mask: Image, image: Image, known: np.ndarray | None) -> np.ndarray:
    """The known voxels of `image` where `mask` is positive."""
    mask = Image(mask.data > 0, mask.grid, mask.name).upright().reversed()
    chosen = mask.data if mask.grid.matches(image.grid) else resample(mask, None, image.grid).data
    chosen = chosen if known is None else chosen & known
    if not chosen.any():
        raise InputError(f"{mask.name} is empty where {image.name} has values; a mask marks the voxels to align")
    return chosen


def _span(image: Image, valid: np.ndarray | None, mask: Image | None) -> tuple[float, float]:
    """Two different values of the voxels that count: the extremes of a sample, or of all if the sample is constant."""
    for part in (thinned(image.data.shape), (...,)):
        values = image.data[part] if valid is None else image.data[part][valid[part]]
        if values.size and values.min() < values.max():
            return float(values.min()), float(values.max())
    state = "has no finite value" if not values.size else f"is constant within {mask.name}" if mask else "is constant"
    raise InputError(f"{image.name} {state}, so there is nothing in it to align")


def _find_body(
    image: Image, known: np.ndarray | None, valid: np.ndarray | None, span: tuple[float, float], survey: Grid
) -> np.ndarray:
    """What stands out from the background, what lies between such voxels along most axes, and a margin."""
    every = tuple(slice(None, None, int(step)) for step in np.ceil(survey.spacing / image.grid.spacing / 2))
    few, thin = image[every], thinned(image.data.shape)
    outside = background(image) if known is None else _rim_value(few.data, known[every])
    counted = image.data[thin] if valid is None else image.data[thin][valid[thin]]
    scale = counted.size and np.quantile(abs(counted - np.float64(outside)), 0.99)
    contrast = _scaled(few.data, (outside, outside + (scale or span[1] - span[0])), np, 2.0)
    if known is not None:
        contrast[~known[every]] = 0
    marked = abs(shrink(contrast, few.grid, survey)) > _CONTRAST
    if outside < _AIR and span[1] > 0:  # a CT, in Hounsfield units
        marked &= _near_patient(shrink(np.nan_to_num(few.data) > _TISSUE, few.grid, survey), marked)
    votes = np.zeros(survey.shape, np.uint8)
    for axis, index in enumerate(np.indices(survey.shape, np.int16, sparse=True)):
        first = np.where(marked, index, index.size).min(axis, keepdims=True)
        votes += (first <= index) & (index <= (marked * index).max(axis, keepdims=True))
    body = smooth(votes >= survey.ndim - 1, [1.0] * survey.ndim) > 0.2
    if valid is not None and not (body & (shrink(valid[every], few.grid, survey) > 0.5)).any():
        body[:] = False
    return body if body.any() else ~body


def _near_patient(tissue: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """What lies in or beside thick tissue. A couch, a mask's shell and tubes are thin, and do not move with it."""
    thick = smooth(tissue, [1.0] * tissue.ndim) > 0.7
    near = smooth(thick, [1.5] * tissue.ndim) > 0.03
    return near if (near & marked).sum() > marked.sum() / 3 else marked


def _rim_value(values: np.ndarray, known: np.ndarray) -> float:
    """The median of the first and the last known voxel of each row."""
    rows, kept = values[known.any(-1)], known[known.any(-1)]
    ends = [rows[:, ::way][range(len(rows)), kept[:, ::way].argmax(1)] for way in (1, -1)]
    return float(np.median(ends)) if len(rows) else 0.0


def _covering(grid: Grid, part: Grid) -> tuple[slice, ...]:
    """The box of `grid` that holds the voxels of `part`."""
    first, last = grid.to_index(part.to_world([np.full(part.ndim, -0.5), np.array(part.shape) - 0.5]))
    return tuple(
        slice(max(int(np.floor(a + 0.01)), 0), int(np.ceil(b - 0.01)) + 1) for a, b in zip(first, last, strict=True)
    )


def _window(values: np.ndarray, valid: np.ndarray | None) -> tuple[float, float] | None:
    every = thinned(values.shape)
    few = (values[every] if valid is None else values[every][valid[every]]).astype(float)
    low, high = np.quantile(few, [0.01, 0.99]).tolist() if few.size else (0, 0)
    return (low, high) if high > low else None


def _scaled(data: np.ndarray, window: tuple[float, float], xp: Any, limit: float = _OUTLIER) -> np.ndarray:
    """A C-ordered float32 copy in which `window` has become 0 to 1, made a few planes at a time to stay in cache."""
    source, out = xp.asarray(data), xp.empty(data.shape, np.float32)
    precise = np.result_type(data.dtype, np.float32).type

    def convert(planes: slice) -> None:
        part = xp.subtract(source[planes], precise(window[0]), dtype=precise)
        part *= precise(1 / (window[1] - window[0]))
        xp.clip(part, -limit, limit, out=out[planes])

    count = max(1, len(data) * 2**17 // data.size) if xp is np else len(data)
    thread_map(convert, [slice(first, first + count) for first in range(0, len(data), count)])
    return out
