"""How well two scans agree under a transform, whatever their contrast and whichever loss aligned them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kernatomy.compute.device import to_host
from kernatomy.compute.separable import smooth
from kernatomy.geometry.cloud import Cloud
from kernatomy.geometry.image import Image
from kernatomy.geometry.rescale import rescale
from kernatomy.geometry.transform import Transform
from kernatomy.registration.scans import Scan

_SAMPLES = {2: 60_000, 3: 200_000}  # at most, in the box around the subject
_WINDOW = {2: 2.5, 3: 1.5}  # samples: the deviation of the Gaussian in which a correlation is taken
_FLOOR = 0.01  # of the range of values: where an image varies by less, it has nothing to compare
_DECOY = 4  # windows by which the warped image is shifted, to find what chance gives


@dataclass(frozen=True)
class Agreement:
    """`before` and `after` run from 0, for what chance gives, to 1. `seen` is the share of the body compared."""

    before: float
    after: float
    seen: float


def agreement(fixed: Scan, moving: Scan, transform: Transform) -> Agreement:
    """The mean squared local correlation of detail over the body, above that of the same images out of step."""
    ndim, grid = transform.ndim, fixed.image.grid
    spacing = max((np.prod(grid.extent) / _SAMPLES[ndim]) ** (1 / ndim), moving.image.grid.spacing.min())
    source, target = (_coarse(scan, spacing) for scan in (moving, fixed))
    grid = target.grid
    window = _WINDOW[ndim] * np.maximum(max(spacing, grid.spacing.min()) / grid.spacing, 0.5)
    body = rescale(to_host(fixed.body.data), fixed.body.grid, grid) > 0.5
    if fixed.valid:
        body &= rescale(to_host(fixed.valid.data), fixed.valid.grid, grid) > 0.5
    detail, power = _detail(target.data, window)
    weight = power / (power + _FLOOR**2)

    def score(cloud: Cloud) -> tuple[float, float]:
        used = body & (cloud.read_linear(_allowed(moving), 0) > 0.5)
        other, other_power = _detail(cloud.read_linear(source), window)
        weights = weight * used

        def explained(shift: tuple[int, ...]) -> float:
            shifted, shifted_power = (np.roll(values, shift, range(ndim)) for values in (other, other_power))
            squared = smooth(detail * shifted, window) ** 2 / (power * shifted_power + 1e-12)
            return float((weights * np.minimum(squared, 1)).sum() / max(weights.sum(), 1e-6))

        chance = explained(tuple(np.rint(_DECOY * window).astype(int)))
        return max(explained((0,) * ndim) - chance, 0) / max(1 - chance, 1e-6), float(used.sum() / max(body.sum(), 1))

    return Agreement(score(Cloud.of_grid(grid))[0], *score(transform.moved(grid)))


def _coarse(scan: Scan, spacing: float) -> Image:
    grid = scan.image.grid.with_spacing(np.maximum(spacing, scan.image.grid.spacing))
    return Image(to_host(scan.shrunk(grid)), grid)


def _detail(values: np.ndarray, window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    detail = values - smooth(values, window)
    return detail, smooth(detail * detail, window)


def _allowed(scan: Scan) -> Image:
    if scan.valid:
        return Image(to_host(scan.valid.data), scan.valid.grid)
    ndim = scan.whole.ndim
    return Image(np.ones((1,) * ndim, np.float32), scan.whole.centred(np.ones(ndim), scan.whole.extent))
