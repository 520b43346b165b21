"""How well two scans agree under a transform, whatever their contrast and whichever loss aligned them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kernatomy.compute.device import to_host
from kernatomy.compute.separable import smooth
from kernatomy.geometry.cloud import Cloud
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.rescale import rescale
from kernatomy.geometry.spread import spread, spread_in
from kernatomy.geometry.transform import Transform
from kernatomy.registration.prepare.scans import Scan

# Coarse, since the fine detail of two stains or two contrasts differs however well they are aligned.
_SAMPLES = {2: 4000, 3: 60_000}  # at most, in the box around what both scans show
_WINDOW = {2: 2.5, 3: 1.2}  # samples: the deviation of the Gaussian in which a correlation is taken
_FLOOR = 0.01  # of the range of values: where the fixed image varies by less, it has nothing to compare
_DECOYS = 8
_POINTS = 4000  # at which the overlap is counted


@dataclass(frozen=True)
class Agreement:
    """`before` and `after` run from 0, for what chance gives, to 1.

    `seen` is the share of the fixed body that lands in the moving scan, and `overlap` is that volume as a share of the
    smaller of the two bodies.
    """

    before: float
    after: float
    seen: float
    overlap: float


def agreement(fixed: Scan, moving: Scan, transform: Transform) -> Agreement:
    """The mean squared local correlation of detail over the body, above what chance gives.

    A registration is free to pick, so chance is the best, place by place, of several wrong shifts of the warped image.
    That is little for a rich image, and much for a few smooth blobs, which can be made to fit anything.
    """
    body = subject(fixed)
    points = spread_in(body, _POINTS)
    shared = points[Cloud.of_points(transform(points), transform.ndim).read_linear(on_host(moving.seen), 0) > 0.5]
    if not len(shared):
        return Agreement(0.0, 0.0, 0.0, 0.0)
    grid, seen = fixed.image.grid, len(shared) / len(points)
    indices = np.clip(grid.to_index(shared), 0, np.array(grid.shape) - 1).astype(int)
    box = grid[tuple(map(slice, indices.min(0), indices.max(0) + 2))]
    overlap = min(seen * max(_volume(body) / _volume(subject(moving)), 1), 1.0)
    return Agreement(*_scores(fixed, moving, transform, box), seen, overlap)


def _scores(fixed: Scan, moving: Scan, transform: Transform, box: Grid) -> tuple[float, float]:
    """Without and with the transform, in a box of the fixed scan."""
    ndim, axes = box.ndim, tuple(range(box.ndim))
    finest = max(box.spacing.min(), moving.image.grid.spacing.min())
    spacing = max((np.prod(box.extent) / _SAMPLES[ndim]) ** (1 / ndim), finest)
    source, target = _coarse(moving, moving.image.grid, spacing), _coarse(fixed, box, spacing)
    grid = target.grid
    window = _WINDOW[ndim] * np.maximum(spacing / grid.spacing, 0.5)
    body = rescale(to_host(fixed.body.data), fixed.body.grid, grid) > 0.5
    if fixed.valid:
        body &= rescale(to_host(fixed.valid.data), fixed.valid.grid, grid) > 0.5

    clouds = Cloud.of_grid(grid), transform.moved(grid)
    seen = np.stack([cloud.read_linear(on_host(moving.seen), 0) > 0.5 for cloud in clouds])
    images = np.stack([target.data, *(cloud.read_linear(source) for cloud in clouds)])
    detail, before, after = images - smooth(images, window)
    before, after = before * seen[0], after * seen[1]
    shifts = np.rint((0.15 + 0.7 * spread(_DECOYS + 1, ndim)[1:]) * grid.shape).astype(int)
    others = np.stack([before, after, *(np.roll(after, shift, axes) for shift in shifts)])
    power = smooth(detail**2, window)
    explained = smooth(detail * others, window) ** 2 / (power * (smooth(others**2, window) + 1e-6) + 1e-20)
    weight = body * power / (power + _FLOOR**2)

    def mean(values: np.ndarray, where: np.ndarray) -> float:
        return float((values * weight)[where].sum() / max(weight[where].sum(), 1e-6))

    chance = min(mean(explained[2:].max(0), seen[1]), 0.99)
    first, second = (max(mean(explained[k], seen[k]) - chance, 0) / (1 - chance) for k in (0, 1))
    return first, second


def on_host(image: Image) -> Image:
    """As the compiled loops read it."""
    return Image(np.ascontiguousarray(to_host(image.data), np.float32), image.grid)


def subject(scan: Scan) -> Image:
    """A coarse mask of what was aligned: the scan's body, less what a mask rules out."""
    inside = to_host(scan.body.data) > 0.5
    kept = inside & (Cloud.of_grid(scan.body.grid).read_linear(on_host(scan.valid), 0) > 0.5) if scan.valid else inside
    return Image(kept if kept.any() else inside, scan.body.grid)


def _volume(mask: Image) -> float:
    return float(mask.data.sum() * mask.grid.voxel_volume)


def _coarse(scan: Scan, box: Grid, spacing: float) -> Image:
    grid = box.with_spacing(np.maximum(spacing, box.spacing))
    return on_host(Image(scan.shrunk(grid), grid))
