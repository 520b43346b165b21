"""A registered breathing cycle, and what follows from it: trajectories, the mid-position image and ventilation."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from kernatomy.compute.threads import thread_map
from kernatomy.geometry.cloud import Cloud
from kernatomy.geometry.image import Image
from kernatomy.geometry.inverse import Inverse
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.resample import background
from kernatomy.geometry.spread import spread
from kernatomy.geometry.transform import Deformation, Piecewise, Registered, Transform, determinant
from kernatomy.registration.quality.assessment import Quality
from kernatomy.registration.quality.verdict import Verdict, worst

_MOST_NODES = 2**21  # of the lattice that holds the mean of composed motions


@dataclass(frozen=True, eq=False, repr=False)
class Cycle:
    """`transforms[k]` maps the reference to `phases[k]`.

    The reference is a phase of the cycle too, and comes first wherever all are listed. A phase whose registration
    failed counts for nothing in the mid-position and the ventilation, and has `nan` in trajectories.
    """

    reference: Image
    phases: tuple[Image, ...]
    transforms: tuple[Registered, ...]
    qualities: tuple[Quality, ...]

    def __repr__(self) -> str:
        return f"Cycle(reference={self.reference!r}, phases={len(self.phases)}, verdict={self.verdict!r})"

    @property
    def verdict(self) -> Verdict:
        return worst(quality.verdict for quality in self.qualities)

    def trajectories(self, points: ArrayLike) -> np.ndarray:
        """Where points (n, d) of the reference are in it and in each phase: (1 + phases, n, d)."""
        start = np.asarray(points, float)
        paths = [transform(start) for transform in self.transforms]
        return np.stack([start, *(path if k in self._sound else path * np.nan for k, path in enumerate(paths))])

    @cached_property
    def mean_motion(self) -> Registered:
        """The map from each point of the reference to its mean position over the cycle."""
        grid, motions = self.reference.grid, [self.transforms[k].transform for k in self._sound]
        lattice, regions = grid.with_spacing(grid.spacing * max(1, (grid.size / _MOST_NODES) ** (1 / grid.ndim))), None
        if pieces := [motion.deformation for motion in motions if isinstance(motion, Piecewise)]:
            regions = max((piece.regions for piece in pieces), key=lambda found: found.count)
            lattice = max(
                [pieces[0].lattice if pieces[0].lattice.size > 1 else lattice, *(p.lattice for p in pieces)],
                key=lambda found: found.size,
            )
        regions = regions or Partition.whole(grid.ndim)
        share, identity = 1 / (1 + len(motions)), np.eye(grid.ndim + 1)
        fields = np.zeros((regions.count, grid.ndim, *lattice.shape), np.float32)
        for motion in motions:
            for region, field in enumerate(fields):
                piece = (
                    motion.deformation.piece(min(region, motion.deformation.regions.count - 1))
                    if isinstance(motion, Piecewise)
                    else motion
                )
                field += share * np.moveaxis(piece.moved(lattice).vectors, -1, 0)
        return Registered(Deformation(identity, lattice, fields, regions), grid, grid)

    def mid_position(self) -> Image:
        """The mean of all phases, each with its tissue moved to its mean position, as float32 on the reference's grid.

        A voxel in a gap at a sliding surface shows the tissue beside it, so that the image has no holes.
        """
        stored, mean = self.reference.grid.reversed(), self.mean_motion.transform
        assert isinstance(mean, Deformation)
        inverse, slabs = Inverse(mean), stored.slabs()
        clouds = [Cloud.of_grid(stored[slab]) for slab in slabs]
        thread_map(inverse.retreat, clouds)
        total, count = np.zeros(stored.shape, np.float32), np.zeros(stored.shape, np.uint16)

        def add(image: Image, transform: Transform | None) -> None:
            image = image.in_memory_order()
            source = Image(np.ascontiguousarray(image.data, np.float32), image.grid)

            def add_slab(index: int) -> None:
                cloud = clouds[index].copy()
                if transform:
                    transform.advance(cloud)
                values = cloud.read_linear(source, np.nan)
                seen = np.isfinite(values)
                total[slabs[index]] += np.where(seen, values, 0)
                count[slabs[index]] += seen

            thread_map(add_slab, range(len(slabs)))

        add(self.reference, None)
        for k in self._sound:
            add(self.phases[k], self.transforms[k])
        total /= np.maximum(count, 1)
        total[count == 0] = background(self.reference)
        return Image(total, stored, "the mid-position image").reversed()

    @cached_property
    def extremes(self) -> tuple[int, int]:
        """The two phases furthest apart, the one of less volume first. The reference is 0; `phases` count from 1."""
        grid = self.reference.grid
        middle = grid.to_world((0.15 + 0.7 * spread(2000, grid.ndim)) * grid.shape - 0.5)
        paths = self.trajectories(middle)
        paths -= paths.mean(1, keepdims=True)  # a shift of the whole patient is no breath
        apart = np.linalg.norm(paths[:, None] - paths, axis=-1).mean(-1)
        ends = divmod(int(np.nanargmax(apart)), len(paths))

        def volume(phase: int) -> float:
            return float(determinant(self.transforms[phase - 1].jacobian(middle)).mean()) if phase else 1.0

        return min(ends, key=volume), max(ends[::-1], key=volume)

    def ventilation(self) -> Image:
        """The local gain in volume from the first of `extremes` to the second, as a share, on the reference's grid.

        It is the ratio of the two Jacobian determinants, less one, and `nan` where either motion folds.
        """
        stored = self.reference.grid.reversed()
        gain = np.ones(stored.shape, np.float32)
        for phase, operation in zip(self.extremes, (np.divide, np.multiply), strict=True):
            if phase:
                ratio = self.transforms[phase - 1].jacobian_determinant(stored).data
                ratio[ratio <= 0] = np.nan
                operation(gain, ratio, out=gain)
        gain -= 1
        return Image(gain, stored, "the ventilation").reversed()

    @property
    def _sound(self) -> list[int]:
        return [k for k, quality in enumerate(self.qualities) if quality.verdict != "failed"]
