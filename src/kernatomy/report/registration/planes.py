"""Slices through a registration along the patient's axes, as pictures for a page."""

from __future__ import annotations

import io
from dataclasses import dataclass

import numpy as np
import PIL.Image

from kernatomy.compute.device import to_host
from kernatomy.compute.threads import thread_map
from kernatomy.geometry.boxes import corners
from kernatomy.geometry.cloud import Cloud
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.registration.quality.agreement import on_host
from kernatomy.registration.result import Registration
from kernatomy.report.page import data_uri

_PIXELS = {2: 720, 3: 380}  # along the longest side
_SLICES = 7
_ARROWS = 22  # along the longest side
_RAMP = (33, 102, 172), (247, 247, 247), (178, 24, 43)
_FOLDED, _TEAR = (0, 0, 0), (255, 214, 0)
# Each view's unit vectors in LPS (through, down, across), and the side of the patient at its left and top edge.
_VIEWS = {
    "Axial": ([[0, 0, 1], [0, 1, 0], [1, 0, 0]], "RA"),
    "Coronal": ([[0, 1, 0], [0, 0, -1], [1, 0, 0]], "RS"),
    "Sagittal": ([[1, 0, 0], [0, 0, -1], [0, 1, 0]], "AS"),
}

Shown = tuple[Image, Image]  # a scan's values, and where they were compared


@dataclass(frozen=True)
class Section:
    """Pictures as data URIs, and `arrows` as an SVG path in pixels."""

    place: str
    change: float  # how much the registration altered the moving image here
    fixed: str
    before: str
    after: str
    jacobian: str
    tears: str
    arrows: str


@dataclass(frozen=True)
class Plane:
    name: str
    sides: str
    height: int
    width: int
    slices: list[Section]

    @property
    def first_shown(self) -> int:
        """The slice, among the middle ones, in which the registration did most."""
        middle = range(len(self.slices))[len(self.slices) // 4 : len(self.slices) - len(self.slices) // 4]
        return max(middle, key=lambda index: self.slices[index].change)


def planes(result: Registration) -> list[Plane]:
    """Three planes of several slices through the fixed image's subject, or the one picture of a 2-D pair."""
    pair = result.pair
    fixed, moving = ((on_host(scan.image), on_host(scan.seen)) for scan in (pair.fixed, pair.moving))
    body, cropped = on_host(pair.fixed.body), pair.fixed.image.grid
    ndim, box = cropped.ndim, corners(cropped)
    centre, extent = cropped.centre, np.ptp(box, axis=0)
    pixel = extent.max() / _PIXELS[ndim]
    views = _VIEWS if ndim == 3 else {"": ([[0, 1], [1, 0]], "")}

    def plane(name: str) -> Plane:
        axes = np.array(views[name][0], float).T
        lengths = abs(extent @ axes)
        shape = np.array([_SLICES, *np.ceil(lengths[-2:] / pixel)])[-ndim:]
        spacing = np.array([lengths[0] / (_SLICES + 2), pixel, pixel])[-ndim:]
        stack = Grid((1,) * ndim, 1, centre, axes).centred(shape, spacing)
        grids = [stack[at : at + 1, :, :] for at in range(_SLICES)] if ndim == 3 else [stack]
        slices = thread_map(lambda grid: _slice(result, grid, fixed, moving, body), grids)
        return Plane(name, views[name][1], stack.shape[-2], stack.shape[-1], slices)

    return [plane(name) for name in views]


def _slice(result: Registration, grid: Grid, fixed: Shown, moving: Shown, body: Image) -> Section:
    shape, still, moved = grid.shape[-2:], Cloud.of_grid(grid), result.transform.moved(grid)
    inside = (still.read_linear(body, 0) > 0.5).reshape(shape)
    greys = [
        (255 * np.clip(cloud.read_linear(image, 0), 0, 1) * (cloud.read_linear(seen, 0) > 0.5)).reshape(shape)
        for cloud, (image, seen) in ((still, fixed), (still, moving), (moved, moving))
    ]
    half = grid[(slice(None, None, 2),) * grid.ndim]
    ratios = result.transform.jacobian_determinant(half).data.reshape(half.shape[-2:])
    through = int(abs(grid.direction[:, 0]).argmax())
    return Section(
        f"{'xyz'[through]} = {round(grid.origin[through])} mm" if grid.ndim == 3 else "",
        float(abs(greys[2] - greys[1]).mean()),
        _encoded(greys[0], "jpeg"),
        _encoded(greys[1], "jpeg"),
        _encoded(greys[2], "jpeg"),
        _jacobian_picture(ratios, inside[::2, ::2]),
        _tear_picture(to_host(result.regions.on(grid).data).reshape(shape), inside),
        _arrows((moved.vectors @ grid.direction / grid.spacing)[..., -2:].reshape(*shape, 2), inside),
    )


def _jacobian_picture(ratios: np.ndarray, inside: np.ndarray) -> str:
    """Blue at half the volume, white at the same and red at double."""
    ramp = [np.interp(np.linspace(-1, 1, 63), [-1, 0, 1], channel) for channel in np.transpose(_RAMP)]
    steps = np.where(ratios > 0, 33 + np.rint(31 * np.log2(np.clip(ratios, 0.5, 2))), 1)
    return _encoded(steps * inside, "png", np.vstack([_FOLDED, np.column_stack(ramp)]))


def _tear_picture(labels: np.ndarray, inside: np.ndarray) -> str:
    padded = np.pad(labels, 1, mode="edge")
    around = padded[2:, 1:-1], padded[:-2, 1:-1], padded[1:-1, 2:], padded[1:-1, :-2]
    return _encoded((np.array(around) != labels).any(0) & inside, "png", np.array([_TEAR]))


def _arrows(vectors: np.ndarray, inside: np.ndarray) -> str:
    """To scale. `vectors` is (rows, columns, 2), in pixels down and across."""
    step, parts = max(inside.shape) // _ARROWS, []
    for row, column in np.argwhere(inside[step // 2 :: step, step // 2 :: step]) * step + step // 2:
        shaft = complex(*vectors[row, column, ::-1])
        if (length := abs(shaft)) > 0.5:
            barb = -shaft / length * min(length / 2, step / 4)
            tip, strokes = complex(column + 0.5, row + 0.5) + shaft, (-shaft, barb * (1 + 0.6j), barb * (1 - 0.6j))
            parts += [f"M{tip.real:.1f} {tip.imag:.1f}l{line.real:.1f} {line.imag:.1f}" for line in strokes]
    return "".join(parts)


def _encoded(values: np.ndarray, kind: str, palette: np.ndarray | None = None) -> str:
    """Greys from 0 to 255, or with a palette its rows counted from 1, and 0 for transparent."""
    picture, buffer = PIL.Image.fromarray(values.astype(np.uint8)), io.BytesIO()
    if palette is None:
        picture.save(buffer, kind, quality=85)
    else:
        picture.putpalette(bytes(3) + palette.astype(np.uint8).tobytes())
        picture.save(buffer, kind, transparency=0)
    return data_uri(buffer.getvalue(), f"image/{kind}")
