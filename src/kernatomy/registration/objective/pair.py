"""Two scans, and the image term between them at any sample spacing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.slicing import thinned
from kernatomy.compute.threads import later, thread_map
from kernatomy.errors import InputError
from kernatomy.geometry.cloud import Cloud
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.rescale import rescale, shrink
from kernatomy.geometry.transform import Deformation
from kernatomy.registration.objective.image_term import ImageTerm
from kernatomy.registration.objective.loss import Charbonnier, Loss, Penalty
from kernatomy.registration.objective.samples import UNUSED, Samples
from kernatomy.registration.prepare.scans import Scan

_OUTLINE_POINTS = 64  # along the longest side


@dataclass(frozen=True, eq=False)
class View:
    """One scan at one sample spacing."""

    grid: Grid
    features: np.ndarray  # (channels, *grid.shape)


Promise = Callable[[Callable[[], View]], Callable[[], View]]


@dataclass(frozen=True, eq=False)
class Pair:
    fixed: Scan
    moving: Scan
    loss: Loss
    _views: dict[float, list[Callable[[], View]]] = field(default_factory=dict)

    def swapped(self) -> Pair:
        """With the roles of the scans exchanged. It shares the features that have been made."""
        return Pair(self.moving, self.fixed, self.loss, {key: views[::-1] for key, views in self._views.items()})

    def grid(self, spacing: float) -> Grid:
        """Points over the fixed scan this far apart, or as far as its voxels along an axis where those are coarser."""
        return _grid(self.fixed, spacing)

    def views(self, spacing: float) -> list[View]:
        """The fixed and the moving scan's features, each on its grid of this spacing."""
        return thread_map(lambda view: view(), self.promised(spacing, cache))

    def expect(self, spacing: float) -> None:
        """Begin on these views with a spare thread. The coarse levels are too small to keep every thread busy."""
        self.promised(spacing, later)

    def promised(self, spacing: float, promise: Promise) -> list[Callable[[], View]]:
        """The feature images at this spacing, cached. `promise` says when the first request makes them."""
        scans = self.fixed, self.moving
        spacing = max(spacing, min(scan.image.grid.spacing.min() for scan in scans))
        if spacing not in self._views:
            self._views[spacing] = [promise(partial(_view, scan, self.loss, spacing)) for scan in scans]
        return self._views[spacing]

    def usable(self, grid: Grid, motion: Deformation) -> np.ndarray:
        """Which points of a grid with the fixed scan's axes lie on its subject, and map to valid moving voxels."""
        fixed, moving, xp = self.fixed, self.moving, namespace(self.fixed.image.data)
        # Without a moving mask both outlines are smooth, and are drawn on a coarse grid.
        rough = grid if moving.valid else grid.with_spacing(np.maximum(grid.spacing, fixed.size / _OUTLINE_POINTS))
        cloud = Cloud.of_grid(rough, xp)
        motion.advance(cloud)
        seen = cloud.read_linear(moving.seen, 0)
        use = rescale(rescale(fixed.body.data, fixed.body.grid, rough) * seen, rough, grid) > 0.5
        return use & (shrink(fixed.valid.data, fixed.valid.grid, grid) > 0.5) if fixed.valid else use

    def image_term(self, spacing: float, lattice: Grid, motion: Deformation) -> ImageTerm:
        """The loss as a function of what is added to `motion` at the lattice's centres."""
        fixed, moving = self.views(spacing)
        owners = (~self.usable(fixed.grid, motion)).view(np.uint8) * np.uint8(UNUSED)
        if motion.regions.count > 1:
            owners |= motion.regions.on(fixed.grid).data
        samples = Samples.sort(Image(owners, fixed.grid), motion.regions.count, lattice)
        if not len(samples.voxels):
            raise InputError(f"{self.fixed.image.name} and {self.moving.image.name} do not overlap")
        xp, centres = namespace(fixed.features), samples.centres
        matrix = xp.asarray(motion.matrix[:-1], np.float32)
        start = matrix[:, :-1] @ centres.points() + matrix[:, -1:]
        start += centres.pack(rescale(xp.asarray(motion.fields), motion.lattice, lattice))
        penalty = self.penalty(spacing, motion)
        return ImageTerm(samples, fixed.features, moving.features, moving.grid, start, penalty, self.loss.weight)

    def penalty(self, spacing: float, motion: Deformation) -> Penalty:
        if not self.loss.learnt:
            return Charbonnier(self.loss.scale)
        return self.loss.learnt(*self.paired(spacing, motion))

    def paired(self, spacing: float, motion: Deformation) -> tuple[np.ndarray, np.ndarray]:
        """The features (channels, samples) that `motion` lays on each other, at an even part of the usable samples."""
        fixed, moving = self.views(spacing)
        few, xp = thinned(fixed.grid.shape), namespace(fixed.features)
        motion.advance(cloud := Cloud.of_grid(fixed.grid[few], xp))
        use = self.usable(fixed.grid[few], motion)
        return fixed.features[:, *few][:, use], cloud.read_channels(moving.features, moving.grid)[:, use]

    def gain(self, spacing: float, motion: Deformation) -> float:
        """How far the loss is below that of samples paired by chance, summed. Unlike a mean, it rewards overlap."""
        fixed, moving = self.paired(spacing, motion)
        if not fixed.size:
            return 0.0
        penalty, count = self.penalty(spacing, motion), fixed.shape[1]
        shuffled = moving[:, namespace(moving).asarray(np.random.default_rng(0).permutation(count))]
        return float((penalty(fixed, shuffled) - penalty(fixed, moving)).sum()) / count**0.5


def _view(scan: Scan, loss: Loss, spacing: float) -> View:
    grid = _grid(scan, spacing)
    return View(grid, loss.features(scan.shrunk(grid), max(spacing, grid.spacing.min()) / grid.spacing))


def _grid(scan: Scan, spacing: float) -> Grid:
    return scan.image.grid.with_spacing(np.maximum(spacing, scan.image.grid.spacing))
