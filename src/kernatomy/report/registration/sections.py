"""Still pictures of single slices, for print, for the list of places, and for a browser that cannot run the viewer."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import contourpy
import numpy as np
import PIL.Image

from kernatomy.geometry.cloud import Cloud
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.transform import Transform
from kernatomy.report.page import data_uri
from kernatomy.report.registration.maps import Map
from kernatomy.report.registration.outlines import LEVEL
from kernatomy.report.registration.volumes import Volumes

_ARROWS = 22  # along the longest side
_PIXELS = 700  # at most, along the longest side


@dataclass(frozen=True, eq=False)
class Section:
    """The slice across one axis of the volumes, drawn as the viewer draws it. Paths count in its pixels."""

    volumes: Volumes
    grid: Grid
    axis: int

    @classmethod
    def through(cls, volumes: Volumes, point: np.ndarray, axis: int = 0) -> "Section":
        grid = volumes.grid
        step = -(-max(grid.shape) // _PIXELS)
        box = [slice(None, None, step)] * grid.ndim
        if grid.ndim == 3:
            at = int(np.clip(np.rint(grid.to_index(point)[axis]), 0, grid.shape[axis] - 1))
            box[0], box[axis] = slice(None, None, -step), slice(at, at + 1)  # the head is at the top
        return cls(volumes, grid[tuple(box)], axis)

    @property
    def axes(self) -> list[int]:
        """Those of the grid that run down and across."""
        return [axis for axis in range(self.grid.ndim) if axis != self.axis or self.grid.ndim == 2]

    @property
    def shape(self) -> list[int]:
        return [self.grid.shape[axis] for axis in self.axes]

    @property
    def aspect(self) -> float:
        """Width over height."""
        height, width = self.grid.extent[self.axes]
        return float(width / height)

    def position(self, point: np.ndarray) -> np.ndarray:
        """Across and down."""
        return self.grid.to_index(point)[..., self.axes[::-1]] + 0.5

    def grey(self, name: str) -> str:
        return data_uri(encoded(self._read(getattr(self.volumes, name))), "image/jpeg")

    def compared(self, name: str) -> str:
        """The fixed scan in magenta, with the "moving" or the "warped" one in green."""
        fixed, other = self._read(self.volumes.fixed), self._read(getattr(self.volumes, name))
        return data_uri(encoded(np.dstack([fixed, other, fixed]), quality=85, subsampling=0), "image/jpeg")

    def coloured(self, shown: Map) -> str:
        return data_uri(encoded(shown.palette[self._read(shown.codes)], "png", compress_level=1))

    def lines(self, volumes: Sequence[Image]) -> str:
        """The SVG path of an outline's volumes."""
        parts = []
        for volume in volumes:
            at = volume.grid.to_index(self.grid.origin)[self.axis] if self.grid.ndim == 3 else 0
            if not -0.5 <= at < volume.grid.shape[self.axis] - 0.5:
                continue
            values = volume.data.take(round(at), self.axis) if self.grid.ndim == 3 else volume.data
            tracer = min(values.shape) > 1 and contourpy.contour_generator(z=np.ma.masked_equal(values, 0))
            for line in tracer.lines(LEVEL) if tracer else ():
                indices = np.full((len(line), self.grid.ndim), float(at))
                indices[:, self.axes[::-1]] = line
                points = self.position(volume.grid.to_world(indices))
                parts.append("M" + "%.1f %.1f " * len(points) % tuple(points.ravel().tolist()))
        return "".join(parts)

    def arrows(self, transform: Transform, body: Map) -> str:
        """The SVG path of the motion within the plane, to scale, where a map has values."""
        spacing, parts = self.grid.spacing[self.axes[::-1]], []
        gap = self.grid.extent[self.axes].max() / _ARROWS
        steps = np.maximum(np.rint(gap / self.grid.spacing), 1).astype(int)
        lattice = self.grid[tuple(slice(None, None, step) for step in steps)]
        points = lattice.points()[Cloud.of_grid(lattice).read_nearest(body.codes, 0) > 0]
        starts, tips = (self.position(ends) * spacing @ (1, 1j) for ends in (points, transform(points)))
        for start, tip in zip(starts, tips, strict=True):
            if (length := abs(start - tip)) > gap / 30:
                barb = (start - tip) / length * min(length / 2, gap / 4)
                corners = start, tip, tip + barb * (1 + 0.6j), tip, tip + barb * (1 - 0.6j)
                parts.append("M" + " ".join(f"{z.real / spacing[0]:.1f} {z.imag / spacing[1]:.1f}" for z in corners))
        return "".join(parts)

    @cached_property
    def _cloud(self) -> Cloud:
        return Cloud.of_grid(self.grid)

    def _read(self, volume: Image) -> np.ndarray:
        return self._cloud.read_nearest(volume, 0).reshape(self.shape)


def most_changed(volumes: Volumes) -> np.ndarray:
    """The point, in the middle half of each axis, through whose slices the registration did most."""
    box = tuple(slice(n // 4, n - n // 4, 1 + n // 80) for n in volumes.grid.shape)
    change, axes = abs(volumes.warped.data[box].astype(np.int16) - volumes.moving.data[box]), range(len(box))
    sums = (change.sum(tuple(other for other in axes if other != axis)) for axis in axes)
    return volumes.grid[box].to_world([along.argmax() for along in sums])


def encoded(pixels: np.ndarray, kind: str = "jpeg", **options: int) -> bytes:
    buffer = io.BytesIO()
    PIL.Image.fromarray(pixels).save(buffer, kind, **options)
    return buffer.getvalue()
