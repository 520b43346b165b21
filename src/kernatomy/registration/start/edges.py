"""Small edge maps of two scans. They look alike at any contrast, and say how well a matrix aligns them."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from kernatomy.compute.device import to_host
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.rescale import rescale, shrink
from kernatomy.geometry.transform import Affine
from kernatomy.registration.objective.loss import Loss, gradients
from kernatomy.registration.objective.losses.normalised import Normalised
from kernatomy.registration.objective.pair import Pair
from kernatomy.registration.prepare.scans import Scan

_SAMPLES = {2: 80**2, 3: 30**3}  # in the box around the smaller subject, at the fine spacing
_MOST_SAMPLES = 2**21  # in the larger subject
_SMALLER = 0.7  # of the fixed subject's volume: under this the moving one is the template
_EDGE_LOSS = Loss(Normalised(2.4, 0.01), scale=1.0, weight=1.0)


@dataclass(frozen=True, eq=False)
class Sketches:
    """`pair.fixed` is the smaller subject, which is the moving one if `swapped`. Matrices map it to the larger."""

    pair: Pair
    values: list[Image]  # of which the edges were taken
    swapped: bool
    fine: float  # sample spacings, in millimetres
    coarse: float
    _features: dict[float, list[Image]] = field(default_factory=dict)

    @classmethod
    def of(cls, fixed: Scan, moving: Scan) -> Sketches:
        boxes = fixed.counted, moving.counted
        swapped = bool(boxes[1].extent.prod() < _SMALLER * boxes[0].extent.prod())
        scans, (small, large) = ((moving, fixed), boxes[::-1]) if swapped else ((fixed, moving), boxes)
        voxel = max(scan.image.grid.voxel_volume for scan in scans) ** (1 / small.ndim)
        fine = max(_spacing_for(small, _SAMPLES[small.ndim]), _spacing_for(large, _MOST_SAMPLES), voxel)
        grids = [box.with_spacing(np.maximum(fine / 1.5, box.spacing)) for box in (small, large)]
        values = [Image(to_host(scan.shrunk(grid)), grid) for scan, grid in zip(scans, grids, strict=True)]
        coarse = float(np.clip(_spacing_for(small, _SAMPLES[small.ndim] // 2**small.ndim), fine, 2 * fine))
        coarse = max(coarse, _spacing_for(large, _MOST_SAMPLES // 8))
        return cls(
            Pair(_edges(scans[0], values[0]), _edges(scans[1], values[1]), _EDGE_LOSS), values, swapped, fine, coarse
        )

    def oriented(self, matrix: np.ndarray) -> np.ndarray:
        """A matrix from fixed to moving points as one from the smaller to the larger subject, or the reverse."""
        return np.linalg.inv(matrix) if self.swapped else matrix

    def features(self, spacing: float) -> list[Image]:
        """Of the smaller and the larger subject, with zeros beyond each."""
        if spacing not in self._features:
            scans = zip((self.pair.fixed, self.pair.moving), self.pair.views(spacing), strict=True)
            self._features[spacing] = [Image(view.features[0] * covered(s, view.grid), view.grid) for s, view in scans]
        return self._features[spacing]

    def agreement(self, matrix: np.ndarray, spacing: float) -> np.ndarray:
        """Each sample's part of the correlation between the smaller subject and what `matrix` lays over it."""
        small, large = self.features(spacing)
        laid = Affine(matrix).moved(small.grid).read_linear(large, 0) * (small.data != 0)
        return small.data * laid / max(float(np.linalg.norm(small.data) * np.linalg.norm(laid)), 1e-20)


def covered(scan: Scan, grid: Grid) -> np.ndarray:
    """Which points of a grid with the scan's axes lie on its subject, and on voxels that count."""
    inside = rescale(scan.body.data, scan.body.grid, grid) > 0.5
    return to_host(inside & (shrink(scan.valid.data, scan.valid.grid, grid) > 0.5) if scan.valid else inside)


def _spacing_for(box: Grid, samples: int) -> float:
    """The spacing at which this many samples fill a box. A side that is shorter than it holds one."""
    sides = np.sort(box.extent)[::-1]
    return max(float(sides[:count].prod() / samples) ** (1 / count) for count in range(1, box.ndim + 1))


def _edges(scan: Scan, values: Image) -> Scan:
    grid = values.grid
    strength = np.linalg.norm(gradients(values.data, grid.spacing.min() / grid.spacing), axis=0)
    strength /= float(np.quantile(strength.ravel()[::7], 0.99)) or 1.0
    body = Image(to_host(scan.body.data), scan.body.grid)
    valid = scan.valid and Image(to_host(shrink(scan.valid.data, scan.valid.grid, grid)), grid)
    return Scan(Image(np.sqrt(strength + np.float32(0.02)), grid, scan.image.name), (0, 1), body, valid, scan.whole)
