"""What a kernel is, and the sums, products and multiples of kernels."""

from __future__ import annotations

import dataclasses
import itertools
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kernatomy.compute.device import namespace, to_host
from kernatomy.compute.diagonal import Diagonal
from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.spread import spread
from kernatomy.kernels.diagonal import diagonalised
from kernatomy.kernels.mixture import Mixture, Offsets, length
from kernatomy.kernels.mixture import Operator as Operator


@dataclass(frozen=True)
class Split:
    """A kernel as `shared(x, y)`, plus `own(x, y)` where x and y lie in the same region. A missing part is zero."""

    regions: Partition | None
    own: Kernel | None
    shared: Kernel | None

    @property
    def within(self) -> Kernel:
        """The kernel between two points of one region."""
        total = _sum(self.own, self.shared)
        assert total is not None
        return total

    def operator(self, lattice: Grid, xp: Any = np) -> Operator:
        """As `Kernel.operator`, with each centre in the region where it lies."""
        assert self.regions and self.own
        labels = xp.asarray(self.regions.on(lattice).data)
        members = [labels == region for region in range(self.regions.count)]
        own, shared = self.own.operator(lattice, xp), self.shared and self.shared.operator(lattice, xp)
        return lambda c: sum((member * own(member * c) for member in members), shared(c) if shared else 0 * c)

    def mixtures(self, lattice: Grid) -> list[Mixture]:
        assert self.regions and self.own
        labels = self.regions.on(lattice).data
        regions = [
            Mixture(lattice, [labels == region], lambda *_: np.float32(1), np.inf) for region in np.unique(labels)
        ]
        own = [part * region for part in self.own.mixtures(lattice) for region in regions]
        return own + (self.shared.mixtures(lattice) if self.shared else [])


class Kernel(ABC):
    """A positive definite function k(x, y) of two world points. `+` and `*` build further kernels.

    A subclass defines `__call__` and `support`, and depends on x − y alone. If it depends on just the distance, it is
    several times quicker with `stationary` true.
    """

    @abstractmethod
    def __call__(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        """The Gram matrix (n, m) of points (n, d) and (m, d)."""

    @property
    @abstractmethod
    def support(self) -> float:
        """The distance in millimetres from which the kernel is zero, to float32 precision."""

    @property
    def stationary(self) -> bool:
        """Whether k depends on the distance alone, and so has a `profile`."""
        return False

    def profile(self, distance: np.ndarray) -> np.ndarray:
        """The value of a stationary kernel at these distances."""
        if not self.stationary:
            raise TypeError(f"{type(self).__name__} depends on more than distance")
        return self._at_offsets([distance, 0 * distance, 0 * distance])

    def _at_offsets(self, offsets: Offsets) -> np.ndarray:
        points = np.stack(np.broadcast_arrays(*map(to_host, offsets)), -1)
        values = self(points.reshape(-1, len(offsets)), np.zeros((1, len(offsets))))
        return namespace(offsets[0]).asarray(values, points.dtype).reshape(points.shape[:-1])

    def diagonalised(self, lattice: Grid, xp: Any = np) -> Diagonal:
        """The operator of a stationary kernel, with its eigenvalues on the padded lattice."""
        return diagonalised(self.profile, self.support, lattice, xp)

    def mixtures(self, lattice: Grid) -> list[Mixture]:
        """The kernel on a lattice, as a sum of mixtures of convolutions that are each positive definite."""
        if (split := self.split()).regions:
            return split.mixtures(lattice)
        if self.stationary:
            return [Mixture(lattice, [1.0], lambda p, q, offsets: self.profile(length(offsets)), self.support)]
        x = lattice.to_world(spread(8, lattice.ndim) * lattice.shape)
        steps = self.support * (spread(8, lattice.ndim) - 0.5) / 2
        if not np.allclose(np.diagonal(self(x + steps, x)), self(steps, 0 * steps[:1])[:, 0], atol=1e-6):
            raise InputError(
                f"the kernel {type(self).__name__} depends on more than x − y; vary a kernel by place with "
                "Nonstationary, Directional or RegionKernel"
            )
        return [Mixture(lattice, [1.0], lambda p, q, offsets: self._at_offsets(offsets), self.support)]

    def operator(self, lattice: Grid, xp: Any = np) -> Operator:
        """The function from coefficients c (..., *lattice.shape) to `Kc`, where K is the lattice's Gram matrix."""
        if self.stationary:
            return self.diagonalised(lattice, xp)
        if (split := self.split()).regions:
            return split.operator(lattice, xp)
        parts = [mixture.operator(xp) for mixture in self.mixtures(lattice)]
        return lambda c: sum((part(c) for part in parts[1:]), parts[0](c))

    def split(self) -> Split:
        return Split(None, None, self)

    def stretched(self, factor: float) -> Kernel:
        """The same kernel with every radius multiplied by `factor`. Regions and weight images stay in place."""
        record: Any = self
        parts = {name: part.stretched(factor) for name, part in vars(self).items() if isinstance(part, Kernel)}
        is_ours = type(self).__module__.startswith(f"{__package__}.")
        return dataclasses.replace(record, **parts) if is_ours and parts else Stretched(factor, self)

    def __add__(self, other: Kernel) -> Kernel:
        return Sum(self, other) if isinstance(other, Kernel) else NotImplemented

    def __mul__(self, other: Kernel | float) -> Kernel:
        return Product(self, other) if isinstance(other, Kernel) else Scaled(float(other), self)

    __array_ufunc__ = None  # so that a NumPy number times a kernel is a kernel

    def __rmul__(self, other: float) -> Kernel:
        return self * other


@dataclass(frozen=True)
class Scaled(Kernel):
    """`factor · kernel(x, y)`."""

    factor: float
    kernel: Kernel

    def __post_init__(self) -> None:
        if not 0 < self.factor < np.inf:
            raise InputError(f"a kernel's factor is {self.factor}; it must be positive")
        object.__setattr__(self, "factor", float(self.factor))  # a NumPy scalar would widen float32 arrays

    def __call__(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        return self.factor * self.kernel(x, y)

    @property
    def support(self) -> float:
        return self.kernel.support

    @property
    def stationary(self) -> bool:
        return self.kernel.stationary

    def profile(self, distance: np.ndarray) -> np.ndarray:
        return self.factor * self.kernel.profile(distance)

    def mixtures(self, lattice: Grid) -> list[Mixture]:
        return [part.scaled(self.factor) for part in self.kernel.mixtures(lattice)]

    def split(self) -> Split:
        inner = self.kernel.split()
        return Split(inner.regions, *[part and self.factor * part for part in (inner.own, inner.shared)])


@dataclass(frozen=True)
class Stretched(Kernel):
    """`kernel(x / factor, y / factor)`, for a kernel that does not say how to stretch it."""

    factor: float
    kernel: Kernel

    def __call__(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        return self.kernel(np.divide(x, self.factor), np.divide(y, self.factor))

    @property
    def support(self) -> float:
        return self.factor * self.kernel.support

    @property
    def stationary(self) -> bool:
        return self.kernel.stationary

    def profile(self, distance: np.ndarray) -> np.ndarray:
        return self.kernel.profile(distance / float(self.factor))

    def stretched(self, factor: float) -> Kernel:
        return Stretched(self.factor * factor, self.kernel)


@dataclass(frozen=True)
class _Pair(Kernel):
    left: Kernel
    right: Kernel

    def __post_init__(self) -> None:
        if len({part.split().regions for part in (self.left, self.right)} - {None}) > 1:
            raise InputError("two kernels with different regions cannot be combined; give both the same Partition")

    @property
    def stationary(self) -> bool:
        return self.left.stationary and self.right.stationary


@dataclass(frozen=True)
class Sum(_Pair):
    """`left(x, y) + right(x, y)`."""

    def __call__(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        return self.left(x, y) + self.right(x, y)

    @property
    def support(self) -> float:
        return max(self.left.support, self.right.support)

    def profile(self, distance: np.ndarray) -> np.ndarray:
        return self.left.profile(distance) + self.right.profile(distance)

    def mixtures(self, lattice: Grid) -> list[Mixture]:
        return self.left.mixtures(lattice) + self.right.mixtures(lattice)

    def split(self) -> Split:
        a, b = self.left.split(), self.right.split()
        return Split(a.regions or b.regions, _sum(a.own, b.own), _sum(a.shared, b.shared))


@dataclass(frozen=True)
class Product(_Pair):
    """`left(x, y) · right(x, y)`."""

    def __call__(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        return self.left(x, y) * self.right(x, y)

    @property
    def support(self) -> float:
        return min(self.left.support, self.right.support)

    def profile(self, distance: np.ndarray) -> np.ndarray:
        return self.left.profile(distance) * self.right.profile(distance)

    def mixtures(self, lattice: Grid) -> list[Mixture]:
        return [a * b for a, b in itertools.product(self.left.mixtures(lattice), self.right.mixtures(lattice))]

    def split(self) -> Split:
        a, b = self.left.split(), self.right.split()
        own = _sum(_product(a.own, b.within), _product(a.shared, b.own))
        return Split(a.regions or b.regions, own, _product(a.shared, b.shared))


def _sum(a: Kernel | None, b: Kernel | None) -> Kernel | None:
    return a + b if a and b else a or b


def _product(a: Kernel | None, b: Kernel | None) -> Kernel | None:
    return a * b if a and b else None
