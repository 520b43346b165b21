"""The lines that are drawn over the anatomy, each as a volume whose level set it is."""

import colorsys
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kernatomy.compute.device import to_host
from kernatomy.compute.separable import smooth
from kernatomy.compute.slicing import bounding_box, neighbours
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.resample import resample
from kernatomy.geometry.transform import Transform
from kernatomy.io.labels import LabelMap
from kernatomy.registration.quality.assessment import Quality
from kernatomy.registration.result import Registration

LEVEL = 127.5
_SLIDING = "#ffd600"


@dataclass(frozen=True, eq=False)
class Outline:
    """One entry of the legend. Its `fixed` lines belong to the fixed scan, and its `warped` ones to the moving scan.

    Each line is where an 8-bit volume crosses `LEVEL`. Where that volume is 0, nothing is known and no line is drawn.
    """

    group: str
    name: str
    colour: str
    fixed: list[Image]
    warped: list[Image]


def level_set(inside: np.ndarray, grid: Grid, known: np.ndarray | None = None) -> list[Image]:
    """The volume of an outline, cropped to it, or none if it is empty. `inside` is a mask, or runs from 0 to 1."""
    if not (mask := inside if inside.dtype == bool else inside > 0.5).any():
        return []
    box = bounding_box(mask, 1)
    inside, mask = inside[box], mask[box]
    values = np.where(mask, np.uint8(255), np.uint8(1))
    for axis in range(grid.ndim) if inside.dtype != bool else ():  # only beside the line, so that the rest compresses
        sides = neighbours(axis)
        crossed = mask[sides[0]] != mask[sides[1]]
        for side in sides:
            values[side][crossed] = np.rint(np.clip(LEVEL + 254 * (inside[side][crossed] - 0.5), 1, 255))
    return [Image(np.ascontiguousarray(values if known is None else values * known[box]), grid[box])]


def middle_of(outlines: list[Outline]) -> np.ndarray | None:
    """A point whose slices show many of them."""
    centres = [volume.grid.centre for one in outlines if one.group != "Motion" for volume in one.fixed + one.warped]
    return np.median(centres, 0) if centres else None


def bright(number: int) -> str:
    """Colours that stand out from grey, and by the golden angle from those just before them."""
    return "#" + bytes(round(255 * part) for part in colorsys.hls_to_rgb(number * 0.382 % 1, 0.62, 1)).hex()


def on_grid(labels: Image, transform: Transform | None, grid: Grid) -> np.ndarray:
    return resample(labels, transform, grid.reversed(), labels=True).data.T


def label_outlines(result: Registration, quality: Quality, grid: Grid) -> dict[int, Outline]:
    """Of the labels that the result was scored by."""
    if not (given := quality.scoring.labels):
        return {}
    fixed, warped = on_grid(given[0], None, grid), on_grid(given[1], result.transform, grid)
    names = {part.label: part.name for one in given if isinstance(one, LabelMap) for part in one.legend.segments}
    return {
        score.label: Outline(
            "Guide labels" if score.guided else "Scoring labels",
            f"{score.label} ({names[score.label]})" if score.label in names else str(score.label),
            bright(number),
            level_set(fixed == score.label, grid),
            level_set(warped == score.label, grid),
        )
        for number, score in enumerate(quality.measured.labels or ())
    }


def steering_outlines(result: Registration, grid: Grid, body: Image, drawn: dict[int, Outline]) -> Iterator[Outline]:
    """Of the guides that are not among the labels `drawn`, and of the sliding surfaces within the coarse `body`."""
    guides = result.guides
    for number, (name, (fixed, moving)) in enumerate((guides.structures or {}).items(), len(drawn)):
        if name not in map(str, drawn):
            masks = on_grid(fixed, None, grid), on_grid(moving, result.transform, grid)
            yield Outline("Guide labels", name, bright(number), *(level_set(mask > 0, grid) for mask in masks))
    if guides.rigid:
        yield Outline("Motion", "kept rigid", "#ffffff", level_set(on_grid(guides.rigid, None, grid) > 0, grid), [])
    if result.regions.count > 1:
        regions, blur = to_host(result.regions.on(body.grid).data), [0.6] * grid.ndim
        parts = (smooth(regions == region, blur) for region in range(1, result.regions.count))
        surfaces = [volume for part in parts for volume in level_set(part, body.grid, body.data)]
        yield Outline("Motion", "sliding surface", _SLIDING, surfaces, [])
