"""The image term, as a function of the displacements at the centres."""

import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.loops import matching
from kernatomy.geometry.cloud import addressing
from kernatomy.geometry.grid import Grid
from kernatomy.kernels.base import Operator
from kernatomy.registration.objective.loss import Penalty
from kernatomy.registration.objective.samples import Samples


class ImageTerm:
    """`D(u) = weight · Σ_x Σ_channels penalty(fixed(x), moving(start(x) + u(x)))`, over the samples x.

    `fixed` and `moving` are (channels, *shape). `start` (d, centres) holds the world points to which the centres map so
    far; u is packed likewise, along the lattice's axes.
    """

    def __init__(
        self,
        samples: Samples,
        fixed: np.ndarray,
        moving: np.ndarray,
        moving_grid: Grid,
        start: np.ndarray,
        penalty: Penalty,
        weight: float = 1.0,
    ) -> None:
        xp, ndim = namespace(start), moving_grid.ndim
        self.samples, self._weight = samples, weight
        self._channels = [(samples.of(f), m.ravel()) for f, m in zip(fixed, moving, strict=True)]
        self._shape, self._penalty = addressing(moving_grid)[0], penalty
        to_index = moving_grid.inverse[:-1]
        lifted = np.eye(3)[:, -ndim:] @ to_index
        self._per_mm = xp.asarray(lifted[:, :-1] @ samples.centres.lattice.direction, np.float32)
        self._start = (xp.asarray(lifted[:, :-1]) @ start + xp.asarray(lifted[:, -1:])).astype(np.float32)
        self._targets = xp.empty_like(self._start)
        self._landings = xp.empty(len(samples.voxels), np.uint32), xp.empty_like(samples.places)
        self._losses = xp.empty(len(samples.around))
        self._pushes = xp.empty((len(samples.around), 8, 3), np.float32)

    @cached_property
    def at_zero(self) -> tuple[Any, np.ndarray]:
        return self(namespace(self._start).zeros((self.samples.centres.lattice.ndim, self._start.shape[1]), np.float32))

    def coherence(self, operator: Operator) -> float:
        """How far nearby cells agree on the force at zero: its power, over that with their signs shuffled.

        The powers are in the kernel's metric. The ratio is near 1 where the forces are noise at the kernel's scale.
        """
        xp = namespace(gradient := self.at_zero[1])
        signs = xp.asarray(np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (len(self._pushes), 1, 1)))
        forces = xp.zeros((2, *gradient.shape), np.float32)
        for force, pushes in zip(forces, (self._pushes, self._pushes * signs), strict=True):
            matching.gather_force(force.shape[1:], self.samples.beside, pushes, self._per_mm, force)
        signal, noise = (float((force * operator(force)).sum()) for force in forces)
        return signal / noise if noise else 1.0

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
            images, penalty = (*channel, self._shape), self._penalty
            penalty.loop(self._losses.shape, cells, images, penalty.parameter, outputs, cost=cost + 2)
            matching.gather_force(gradient.shape[1:], samples.beside, self._pushes, axes, gradient)
            total += self._losses.sum()
        return self._weight * total, gradient
