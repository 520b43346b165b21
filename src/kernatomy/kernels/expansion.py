"""Transforms that are sums of kernel expansions."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.threads import thread_map
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.rescale import rescale
from kernatomy.geometry.transform import Deformation, Piecewise
from kernatomy.kernels.base import Kernel
from kernatomy.kernels.centres import component_tasks
from kernatomy.kernels.stationary import WendlandC0


@dataclass(frozen=True, eq=False)
class Expansion:
    """One level: `f_p(x) = Σ_i own(x_i, x) c_pi + Σ_i shared(x_i, x) Σ_q c_qi` in region p.

    The x_i are the lattice's points. `coefficients` is (regions, d, *lattice.shape), along the lattice's axes, so that
    which of them are zero does not depend on how the subject lies in the world.
    """

    lattice: Grid
    own: Kernel | None
    shared: Kernel | None
    coefficients: np.ndarray

    def fields(self) -> np.ndarray:
        """Each region's f at all of the lattice's points, along the world's axes."""
        c, xp = self.coefficients, namespace(self.coefficients)
        total = xp.zeros_like(c)
        for kernel, parts in ((self.own, c), (self.shared, c.sum(0, keepdims=True))):
            if kernel and kernel.stationary and kernel.support < self.lattice.spacing.min():  # K is diagonal
                total += float(kernel.profile(np.zeros(1))[0]) * parts
            elif kernel and parts.any():
                tasks = [part[row] for part in parts for row in component_tasks(self.lattice, xp)]
                total += xp.stack(thread_map(kernel.operator(self.lattice, xp), tasks)).reshape(parts.shape)
        axes = xp.asarray(self.lattice.direction, np.float32)
        return (axes @ total.reshape(*c.shape[:2], -1)).reshape(c.shape)

    def added_to(self, before: Deformation) -> Deformation:
        """The sum, on this level's lattice, of this level and the motion so far."""
        fields = self.fields()
        if before.lattice.size > 1:
            fields += rescale(before.fields, before.lattice, self.lattice)
        return Deformation(before.matrix, self.lattice, fields, before.regions)


@dataclass(frozen=True, eq=False, repr=False)
class KernelTransform(Piecewise):
    """`T(x) = matrix · x + Σ_l f_l(x)`, with each level's f that of the region of x.

    A level is evaluated exactly at its centres. The running sum is interpolated linearly onto each next lattice, and
    between the centres of the last. The lattices share their axes.
    """

    matrix: np.ndarray
    levels: tuple[Expansion, ...]
    regions: Partition

    @classmethod
    def of(cls, motion: Deformation) -> "KernelTransform":
        """The same motion as one level, in a kernel so narrow that its Gram matrix is the identity."""
        xp, lattice = namespace(motion.fields), motion.lattice
        if not motion.fields.any():
            return cls(motion.matrix, (), motion.regions)
        flat = motion.fields.reshape(*motion.fields.shape[:2], -1)
        along_axes = (xp.asarray(np.linalg.inv(lattice.direction), np.float32) @ flat).reshape(motion.fields.shape)
        level = Expansion(lattice, WendlandC0(lattice.spacing.min() / 2), None, along_axes)
        return cls(motion.matrix, (level,), motion.regions)

    def with_fields(self, fields: np.ndarray) -> "KernelTransform":
        """With one more level, after which `deformation` has these fields."""
        before = self.deformation
        change = KernelTransform.of(replace(before, fields=namespace(before.fields).asarray(fields) - before.fields))
        return self.plus(change.levels[0]) if change.levels else self

    def divided(self, regions: Partition) -> "KernelTransform":
        """A motion of one region, as that of each of `regions`."""
        xp = namespace(regions.labels)
        parts = [(level, level.own or level.shared, xp.asarray(level.coefficients)) for level in self.levels]
        levels = [Expansion(level.lattice, kernel, None, c.repeat(regions.count, 0)) for level, kernel, c in parts]
        return KernelTransform(self.matrix, tuple(levels), regions)

    @cached_property
    def deformation(self) -> Deformation:
        total = Deformation.of_matrix(self.matrix, self.regions)
        for level in self.levels:
            total = level.added_to(total)
        return total

    def using(self, xp: Any) -> "KernelTransform":
        """With its arrays in this library."""
        if namespace(self.regions.labels) is xp:
            return self
        levels = tuple(replace(level, coefficients=xp.asarray(level.coefficients)) for level in self.levels)
        return KernelTransform(self.matrix, levels, self.regions.using(xp))

    def within(self, regions: Partition) -> "KernelTransform":
        """The same motion of each region, with the boundaries between them moved."""
        moved = replace(self, regions=regions)
        vars(moved)["deformation"] = replace(self.deformation, regions=regions)
        return moved

    def plus(self, level: Expansion) -> "KernelTransform":
        """This transform with one more level."""
        longer = KernelTransform(self.matrix, (*self.levels, level), self.regions)
        vars(longer)["deformation"] = level.added_to(self.deformation)  # spares evaluating the others again
        return longer
