"""Contours and isodose lines, as outlines on the fixed scan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kernatomy.geometry.boxes import preimage
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.resample import resample
from kernatomy.geometry.transform import Transform
from kernatomy.report.registration.outlines import Outline, bright, level_set

_ISODOSES = {0.95: "#ff3030", 0.8: "#ff9a1f", 0.5: "#f5f03a", 0.3: "#3ce06a", 0.1: "#3c9bff"}  # of the dose's maximum


@dataclass(frozen=True, eq=False)
class Drawing:
    """The structures or the dose of one file. `scan` is the one that it belongs to, "fixed" or "moving".

    Each structure has its name, its RGB colour if any, and its signed depth in millimetres. `assumed` says that the
    file fits both scans.
    """

    name: str
    scan: str
    assumed: bool
    structures: Sequence[tuple[str, Sequence[int], Image]] = ()
    dose: Image | None = None
    unit: str = ""


def drawn_outlines(drawings: Sequence[Drawing], transform: Transform, grid: Grid) -> Iterator[Outline]:
    for number, drawing in enumerate(drawings, 1):
        motion = transform if drawing.scan == "moving" else None
        kind = "Isodose" if drawing.dose else "Contours"
        group = f"{kind} of the {drawing.scan} scan" + f" (file {number})" * (len(drawings) > 2)
        for name, colour, volumes in _lines(drawing, motion, grid):
            yield Outline(group, name, colour, *(([], volumes) if motion else (volumes, [])))


def _lines(drawing: Drawing, motion: Transform | None, grid: Grid) -> Iterator[tuple[str, str, list[Image]]]:
    for number, (name, rgb, depths) in enumerate(drawing.structures):
        seen = _near(depths, motion, grid, -grid.spacing.max())
        colour = f"#{np.clip(rgb, 0, 255).astype(np.uint8).tobytes().hex()}" if len(rgb) == 3 else bright(number)
        yield name, colour, level_set(0.5 + seen.data / (2 * grid.spacing.max()), seen.grid)
    if drawing.dose and (top := float(drawing.dose.data.max())) > 0:
        seen = _near(drawing.dose, motion, grid, np.nan)  # beyond its grid a dose is unknown, so its lines end there
        for fraction, colour in _ISODOSES.items():
            level = float(f"{fraction * top:.2g}")
            inside = np.nan_to_num(0.5 + (seen.data - level) / (0.6 * top))
            yield f"{level:g} {drawing.unit}", colour, level_set(inside, seen.grid, np.isfinite(seen.data))


def _near(image: Image, motion: Transform | None, grid: Grid, fill: float) -> Image:
    """The image on that part of the grid which maps into it."""
    reach = preimage(motion, image.grid, [grid])
    index = grid.to_index(reach if len(reach) else [grid.origin])
    low = np.clip(index.min(0), 0, np.array(grid.shape) - 1).astype(int)
    box = grid[tuple(map(slice, low, np.maximum(index.max(0).astype(int), low) + 2))]
    return resample(image, motion, box.reversed(), fill=fill).reversed()
