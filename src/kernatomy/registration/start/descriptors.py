"""Coarse descriptors of a scan's edges. They look alike at any contrast, and turn with the scan."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kernatomy.compute.device import to_host
from kernatomy.compute.launch import lift
from kernatomy.compute.loops import blocks
from kernatomy.compute.separable import smooth
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.rescale import shrink
from kernatomy.geometry.transform import Transform
from kernatomy.registration.prepare.scans import Scan

_FLOOR = 0.02  # of the range of values, per half cell: gentler slopes have no direction
_WINDOW = 2.5  # cells: the reach of the local mean that is taken off
_DIRECTION_WEIGHT = 1.5  # of the edges' directions, against their strength
# An orthonormal basis of the symmetric 3 × 3 matrices with no trace.
_BASIS = (
    np.array(
        [np.diag([0, 1, -1]), np.diag([2, -1, -1]) / 3**0.5]
        + [np.outer(a, b) + np.outer(b, a) for n, a in enumerate(np.eye(3)) for b in np.eye(3)[:n]]
    )
    / 2**0.5
)
_FROM_PRODUCTS = np.float32(_BASIS[:, [0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]] * [1, 1, 1, 2, 2, 2])


@dataclass(frozen=True, eq=False)
class Descriptor:
    """`channels` is (8, *grid.shape): five for the directions of a cell's edges along the grid's axes, their strength,
    the intensity, and last the body's mask. All are zero outside the body, and their mean square inside it is one.
    """

    grid: Grid
    channels: np.ndarray

    @classmethod
    def of(cls, scan: Scan, spacing: float) -> Descriptor:
        box = scan.counted
        fine, grid = box.with_spacing(np.maximum(spacing / 2, box.spacing)), box.with_spacing(spacing)
        values, body = to_host(scan.shrunk(fine)), scan.covered(grid).astype(np.float32)
        parts = np.empty((8, *fine.shape), np.float32)
        steps = tuple(np.array([0, *(spacing / 4 / fine.spacing)][-3:], np.float32))
        padded = np.pad(lift(values, grid.ndim), 1, mode="edge")
        blocks.describe_edges(fine.shape, padded, steps, np.float32(_FLOOR), lift(parts, grid.ndim), cost=0.3)
        parts[7] = values
        parts = shrink(parts, fine, grid, 0.6)
        directions = np.tensordot(_FROM_PRODUCTS, parts[1:7], 1)
        channels = np.concatenate([directions, parts[[0, 7]], np.ones_like(parts[:1])]) * body
        means = smooth(channels, [_WINDOW] * grid.ndim)
        channels[:-1] -= means[:-1] * (body / (means[-1] + 1e-3))
        count = max(float(body.sum()), 1)
        for group, weight in ((channels[:5], _DIRECTION_WEIGHT), (channels[5:6], 1), (channels[6:7], 1)):
            length = np.sqrt((group * group).sum(0) / (np.vdot(group, group) / count + 1e-12))
            group *= weight * np.tanh(length / 2) / (length + 1e-6) / np.sqrt(np.vdot(group, group) / count + 1e-12)
        return cls(grid, channels)._normalised()

    @cached_property
    def edges(self) -> Descriptor:
        """Without the intensity, which means nothing between two contrasts."""
        channels = self.channels.copy()
        channels[6] = 0
        return Descriptor(self.grid, channels)._normalised()

    def _normalised(self) -> Descriptor:
        self.channels[:-1] /= np.sqrt(np.vdot(self.channels[:-1], self.channels[:-1]) / self.cells + 1e-12)
        return self

    @property
    def body(self) -> np.ndarray:
        return self.channels[-1]

    @cached_property
    def cells(self) -> float:
        return max(float(self.body.sum()), 1)

    def laid(self, transform: Transform, linear: np.ndarray, grid: Grid) -> np.ndarray:
        """The channels where `transform` maps the points of `grid`, turned back by the rotation nearest `linear`."""
        left, _, right = np.linalg.svd(np.linalg.inv(self.grid.direction) @ linear @ grid.direction)
        turn = np.eye(3)
        turn[-grid.ndim :, -grid.ndim :] = left @ right
        channels = transform.moved(grid).read_channels(self.channels, self.grid, 0)
        mixing = np.einsum("kab,lab->kl", _BASIS, turn.T @ _BASIS @ turn).astype(np.float32)
        channels[:5] = np.tensordot(mixing, channels[:5], 1)
        return channels

    def likeness(self, laid: np.ndarray) -> float:
        """The significance of the correlation with channels laid on this grid: Fisher's z, by the overlap's root."""
        overlap = self.body * laid[-1]
        ours, theirs = self.channels[:-1], laid[:-1] * self.body
        norms = np.sqrt(np.vdot(ours * overlap, ours) * np.vdot(theirs, theirs)) + 1e-9
        return float(np.arctanh(np.clip(np.vdot(ours, theirs) / norms, -0.99, 0.99)) * np.sqrt(overlap.sum()))


def cell_spacing(fixed: Scan, moving: Scan, cells: int) -> float:
    """The spacing at which about this many cells fill the smaller scan, and not too many more fill the larger."""
    small, large = sorted((fixed.counted, moving.counted), key=lambda box: box.extent.prod())
    voxel = max(box.voxel_volume ** (1 / box.ndim) for box in (small, large))
    return max(small.spacing_for(cells), large.spacing_for(min(40 * cells, 2**19)), voxel)
