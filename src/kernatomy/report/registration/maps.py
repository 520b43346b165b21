"""The error radius and the Jacobian determinant over the body, as coarse volumes of 8-bit codes with their colours."""

from dataclasses import dataclass

import numpy as np

from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.resample import resample
from kernatomy.registration.quality.agreement import subject
from kernatomy.registration.quality.figures import Figures
from kernatomy.registration.result import Registration

_POINTS = 250_000  # at most
_STEPS = 16  # codes to a doubling
_FOLDED, _LEAST, _MIDDLE = 3, 8, 128  # codes, kept apart because the viewer blends the colours of neighbouring ones
_GREEN = 0, 255, 0
_RISING = (40, 60, 200), (40, 170, 230), (250, 250, 170), (250, 150, 30), (220, 0, 30)
_DIVERGING = (33, 102, 172), (247, 247, 247), (178, 24, 43)


@dataclass(frozen=True, eq=False)
class Map:
    """`codes` is `measured` on a logarithmic scale, and 0 beyond the body. Each code has a value and an RGBA colour.

    `ticks` are the values at the ends of the colour scale, and at each doubling between them.
    """

    measured: Image
    codes: Image
    values: np.ndarray
    palette: np.ndarray
    ticks: list[float]

    @property
    def key(self) -> list[str]:
        """The colours from the first tick to the last."""
        shown = (self.values >= self.ticks[0]) & (self.values <= self.ticks[-1])
        return [f"#{colour.tobytes().hex()}" for colour in self.palette[shown, :3][::4]]

    @property
    def lowest(self) -> float:
        return float(np.nanmin(self.measured.data, where=self.codes.data > 0, initial=np.inf))


def coarse_body(result: Registration, grid: Grid) -> Image:
    """The body that was aligned, on a coarser grid over the same box."""
    shape = np.rint(grid.extent / np.maximum(grid.spacing_for(_POINTS), grid.spacing))
    body = resample(subject(result.pair.fixed), None, grid.centred(shape, grid.extent / shape).reversed())
    return body.reversed()


def maps(result: Registration, figures: Figures, body: Image) -> dict[str, Map]:
    """The "jacobian", and the "radius" if the registration has one."""
    found = {}
    if result.transform.radius and figures.radius:
        usual = 2.0 ** np.rint(np.log2(max(figures.voxel, figures.size / 100, figures.radius.median)))
        found["radius"] = _coded(result.transform.radius_on(body.grid.reversed()).reversed(), body, usual, 2, _RISING)
    return found | {"jacobian": _coded(result.transform.jacobian_determinant(body.grid), body, 1.0, 1, _DIVERGING)}


def _coded(image: Image, body: Image, middle: float, doublings: int, ramp: tuple[tuple[int, ...], ...]) -> Map:
    """The colours run over this many doublings to each side of `middle`."""
    powers = (np.arange(256) - _MIDDLE) / _STEPS
    values, places = middle * 2**powers, np.linspace(-doublings, doublings, len(ramp))
    palette = np.column_stack([*(np.interp(powers, places, part) for part in np.transpose(ramp)), np.full(256, 255)])
    values[:_LEAST], palette[:_LEAST, :3], palette[0] = 0, _GREEN, 0
    scaled = _STEPS * np.log2(np.fmin(np.fmax(image.data, values[_LEAST]), values[-1]) / middle)
    codes = np.where(image.data <= 0, _FOLDED, np.rint(_MIDDLE + scaled)) * (body.data & np.isfinite(image.data))
    ticks = [middle * 2.0**power for power in range(-doublings, doublings + 1)]
    return Map(image, Image(codes.astype(np.uint8, "C"), image.grid), values, palette.astype(np.uint8), ticks)
