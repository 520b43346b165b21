"""Regular grids in world space."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from kernatomy.errors import InputError

MAX_VOXELS = 2**30  # of an image; the loops address voxels with 32 bits


@dataclass(frozen=True, eq=False, init=False)
class Grid:
    """The points `origin + direction @ (spacing * index)`, in LPS millimetres.

    Column `a` of `direction` is the unit vector of array axis `a`. The columns need not be quite orthogonal.
    """

    shape: tuple[int, ...]
    spacing: np.ndarray
    origin: np.ndarray
    direction: np.ndarray

    def __init__(
        self,
        shape: Sequence[int] | np.ndarray,
        spacing: ArrayLike = 1.0,
        origin: ArrayLike = 0.0,
        direction: ArrayLike | None = None,
    ) -> None:
        ndim = len(shape)
        object.__setattr__(self, "shape", tuple(int(n) for n in shape))
        for name, value, size in (
            ("spacing", spacing, (ndim,)),
            ("origin", origin, (ndim,)),
            ("direction", np.eye(ndim) if direction is None else direction, (ndim, ndim)),
        ):
            array = np.asarray(value, float)
            if array.shape not in ((), size) or not math.isfinite(array.sum()):
                raise InputError(f"the {name} {array.tolist()} of a {ndim}-D grid must be finite, of shape {size}")
            array = np.full(size, array)
            array.flags.writeable = False
            object.__setattr__(self, name, array)
        if min(self.shape) < 1 or self.spacing.min() <= 0:
            raise InputError(f"a grid's shape {self.shape} and spacing {self.spacing.tolist()} must be positive")
        if abs(np.linalg.det(self.direction)) < 1e-3:
            raise InputError(f"the direction {self.direction.tolist()} of a grid is singular")

    @classmethod
    def from_affine(cls, shape: Sequence[int] | np.ndarray, affine: ArrayLike) -> Grid:
        """The grid whose homogeneous (d + 1, d + 1) matrix from indices to LPS millimetres is `affine`."""
        matrix = np.asarray(affine, float)
        spacing = np.linalg.norm(matrix[:-1, :-1], axis=0)
        return cls(shape, spacing, matrix[:-1, -1], matrix[:-1, :-1] / np.where(spacing > 0, spacing, 1))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def affine(self) -> np.ndarray:
        """The homogeneous matrix from indices to world points."""
        matrix = np.eye(self.ndim + 1)
        matrix[:-1, :-1], matrix[:-1, -1] = self.direction * self.spacing, self.origin
        return matrix

    @cached_property
    def inverse(self) -> np.ndarray:
        """The homogeneous matrix from world points to indices."""
        return np.linalg.inv(self.affine)

    @property
    def extent(self) -> np.ndarray:
        """The length of each axis from wall to wall, in millimetres."""
        return self.spacing * self.shape

    @property
    def centre(self) -> np.ndarray:
        return self.to_world((np.array(self.shape) - 1) / 2)

    @property
    def voxel_volume(self) -> float:
        return float(abs(np.linalg.det(self.direction * self.spacing)))

    def to_world(self, indices: ArrayLike) -> np.ndarray:
        """World points (..., d) of continuous indices (..., d)."""
        return np.asarray(indices) @ (self.direction * self.spacing).T + self.origin

    def to_index(self, points: ArrayLike) -> np.ndarray:
        """Continuous indices (..., d) of world points (..., d)."""
        return (np.asarray(points) - self.origin) @ self.inverse[:-1, :-1].T

    def points(self) -> np.ndarray:
        """Every point of the grid, (*shape, d)."""
        return self.to_world(np.moveaxis(np.indices(self.shape), 0, -1))

    def contains(self, points: ArrayLike) -> np.ndarray:
        """Whether each point lies in a voxel."""
        index = self.to_index(points)
        return np.all((index >= -0.5) & (index <= np.array(self.shape) - 0.5), axis=-1)

    def matches(self, other: Grid) -> bool:
        """Whether both have the same points in the same order, to a thousandth of a voxel."""
        if self.shape != other.shape:
            return False
        drift = np.abs(self.affine - other.affine) @ np.append(self.shape, 1)
        return bool(drift.max() < 1e-3 * self.spacing.min())

    def with_spacing(self, spacing: ArrayLike) -> Grid:
        """A grid with the same centre and axes whose voxels fill about the same box."""
        step = np.broadcast_to(np.asarray(spacing, float), self.ndim)
        return self.centred(np.maximum(np.rint(self.extent / step + 1e-3), 1), step)

    def spacing_for(self, count: float) -> float:
        """The spacing at which this many points fill the box. A side that is shorter than it holds one."""
        sides = np.sort(self.extent)[::-1]
        return max(float(sides[:axes].prod() / count) ** (1 / axes) for axes in range(1, self.ndim + 1))

    def centred(self, shape: np.ndarray, spacing: ArrayLike) -> Grid:
        """A grid with the same centre and axes, and this shape and spacing."""
        return Grid(shape, spacing, self.centre - self.direction @ ((shape - 1) / 2 * spacing), self.direction)

    def __getitem__(self, box: tuple[slice, ...]) -> Grid:
        """The grid of `array[box]`."""
        ranges = [range(n)[part] for n, part in zip(self.shape, box, strict=True)]
        steps = np.array([r.step for r in ranges])
        origin = self.to_world([r.start for r in ranges])
        return Grid([len(r) for r in ranges], self.spacing * abs(steps), origin, self.direction * np.sign(steps))

    def transposed(self, order: Sequence[int]) -> Grid:
        """The grid of `array.transpose(order)`."""
        axes = list(order)
        return Grid([self.shape[a] for a in axes], self.spacing[axes], self.origin, self.direction[:, axes])

    def reversed(self) -> Grid:
        """The grid of `array.T`."""
        return self.transposed(range(self.ndim)[::-1])

    def slabs(self, voxels: int = 2**17) -> list[tuple[slice, ...]]:
        """Boxes of about this many voxels that cover the grid in order, cut across its first axis."""
        rows = max(1, voxels * self.shape[0] // self.size)
        rest = (slice(None),) * (self.ndim - 1)
        return [(slice(row, row + rows), *rest) for row in range(0, self.shape[0], rows)]
