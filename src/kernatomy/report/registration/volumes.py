"""The two scans as 8-bit volumes on the grid that the report shows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kernatomy.compute.slicing import bounding_box
from kernatomy.geometry.boxes import corners
from kernatomy.geometry.cloud import Cloud, for_slabs
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.registration.quality.agreement import on_host
from kernatomy.registration.result import Registration

_VOXELS = 6_500_000  # at most; the report's size and time grow with this
_LONGEST, _SHORTEST = 2048, 192  # voxels along a side: the most that WebGL takes, and the most that is never thinned


@dataclass(frozen=True, eq=False)
class Volumes:
    """Greys from 0 to 255 over each scan's window, at voxels of the fixed scan, whose axes are nearest to z, y and x.

    `moving` is the moving scan as its header places it. `whole` says that no slice of the fixed scan is left out.
    """

    fixed: Image
    moving: Image
    warped: Image
    whole: bool

    @property
    def grid(self) -> Grid:
        return self.fixed.grid

    @classmethod
    def of(cls, result: Registration) -> "Volumes":
        upright, (ours, theirs) = (
            result.fixed.upright().reversed(),
            (result.pair.fixed.window, result.pair.moving.window),
        )
        box, stored = _shown_box(upright.grid, result), result.moving.in_memory_order()
        fixed, moving = upright[box], Image(np.ascontiguousarray(stored.data, np.float32), stored.grid)
        grid, alike = fixed.grid, result.moving.grid.matches(result.fixed.grid)
        still = result.moving.upright().reversed()[box] if alike else None
        return cls(
            _greys(lambda slab: fixed.data[slab], ours, grid),
            _greys(
                lambda slab: still.data[slab] if still else Cloud.of_grid(grid[slab]).read_linear(moving, theirs[0]),
                theirs,
                grid,
            ),
            _greys(lambda slab: result.transform.moved(grid[slab]).read_linear(moving, theirs[0]), theirs, grid),
            grid.ndim == 3 and max(upright.grid.shape) <= _LONGEST,
        )


def _shown_box(grid: Grid, result: Registration) -> tuple[slice, ...]:
    """Every slice that was scanned, cropped to the subject, with as many of its pixels as the report has room for."""
    body, scanned = on_host(result.pair.fixed.body), result.fixed.grid
    last = scanned.ndim - 1 - np.argmax(scanned.spacing[::-1].round(3))  # the thickest axis, or else the file's last
    within = (abs(scanned.direction[:, last] @ grid.direction) < 0.999) | (grid.ndim == 2)
    index = grid.to_index(corners(body.grid[bounding_box(body.data > 0.5, 1)]))
    low = np.where(within, np.maximum(index.min(0) - 1, 0), 0).astype(int)
    high = np.where(within, np.minimum(index.max(0) + 3, grid.shape), grid.shape).astype(int)
    steps = np.ceil((high - low) / _LONGEST).astype(int)
    while (shape := np.ceil((high - low) / steps)).prod() > _VOXELS and shape[within].max() > _SHORTEST:
        steps += within
    return tuple(map(slice, low, high, steps))


def _greys(read: Callable[[tuple[slice, ...]], np.ndarray], window: tuple[float, float], grid: Grid) -> Image:
    """`read` gives the values in a slab of the grid."""
    out = np.empty(grid.shape, np.uint8)

    def fill(slab: tuple[slice, ...]) -> None:
        scaled = np.subtract(values := read(slab), window[0], dtype=np.result_type(values, np.float32))
        scaled *= 255 / (window[1] - window[0])
        with np.errstate(invalid="ignore"):  # a voxel with no value becomes black
            out[slab] = np.clip(scaled, 0, 255, out=scaled)

    for_slabs(fill, grid)
    return Image(out, grid)
