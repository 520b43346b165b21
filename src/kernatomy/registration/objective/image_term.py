"""The image term, as a function of the displacements at the centres."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.loops import matching
from kernatomy.geometry.cloud import addressing
from kernatomy.geometry.grid import Grid
from kernatomy.registration.objective.samples import Samples


class ImageTerm:
    """`D(u) = weight · Σ_x Σ_channels loss(moving(start(x) + u(x)) − fixed(x))`, over the samples x.

    `fixed` and `moving` are (channels, *shape). `start` (d, centres) holds the world points to which the centres map so
    far; u is packed likewise, along the lattice's axes. The loss of d is d² while |d| is under `scale`, and grows as
    `2 · scale · |d|` beyond it (Charbonnier's). An infinite scale gives the squared loss.
    """

    def __init__(
        self,
        samples: Samples,
        fixed: np.ndarray,
        moving: np.ndarray,
        moving_grid: Grid,
        start: np.ndarray,
        scale: float,
        weight: float = 1.0,
    ) -> None:
        xp, ndim = namespace(start), moving_grid.ndim
        self.samples, self._weight = samples, weight
        self._channels = [(samples.of(f), m.ravel()) for f, m in zip(fixed, moving, strict=True)]
        self._constants = addressing(moving_grid)[0], np.float32(scale**-2)
        to_index = moving_grid.inverse[:-1]
        lifted = np.eye(3)[:, -ndim:] @ to_index
        self._per_mm = xp.asarray(lifted[:, :-1] @ samples.centres.lattice.direction, np.float32)
        self._start = (xp.asarray(lifted[:, :-1]) @ start + xp.asarray(lifted[:, -1:])).astype(np.float32)
        self._targets = xp.empty_like(self._start)
        self._landings = xp.empty(len(samples.voxels), np.uint32), xp.empty_like(samples.places)
        self._losses = xp.empty(len(samples.around))
        self._pushes = xp.empty((len(samples.around), 8, 3), np.float32)

    def drawn(self, chosen: np.ndarray) -> "ImageTerm":
        """An estimate of this term from the samples `chosen`, in rising order. It shares this term's work arrays."""
        part, whole = copy.copy(self), self.samples
        starts = namespace(chosen).searchsorted(chosen, whole.starts)
        part.samples = replace(
            whole, starts=starts, places=whole.places.take(chosen, 1), voxels=whole.voxels.take(chosen)
        )
        part._channels = [(fixed.take(chosen), moving) for fixed, moving in self._channels]
        part._weight = self._weight * len(whole.voxels) / len(chosen)
        return part

    def __call__(self, u: np.ndarray) -> tuple[Any, np.ndarray]:
        """D(u), as a scalar on the device of u, and its gradient in u."""
        xp, samples = namespace(u), self.samples
        xp.matmul(self._per_mm, u, out=self._targets)
        self._targets += self._start
        cells = self._targets, samples.around, samples.starts, samples.places
        cost = len(samples.voxels) / max(len(samples.around), 1)
        total, gradient, axes = 0.0, xp.zeros_like(u), self._weight * self._per_mm
        for channel in self._channels:
            outputs = self._landings, self._losses, self._pushes
            matching.compare_cell(self._losses.shape, *cells, *channel, *self._constants, *outputs, cost=cost + 2)
            matching.gather_force(gradient.shape[1:], samples.beside, self._pushes, axes, gradient)
            total += self._losses.sum()
        return self._weight * total, gradient
