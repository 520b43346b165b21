"""Maps from points of the fixed image to points of the moving image, in LPS millimetres."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kernatomy.compute.device import array_library, namespace, on_device, record_on_host, to_host
from kernatomy.compute.launch import lift_matrix
from kernatomy.compute.loops import warping
from kernatomy.errors import InputError
from kernatomy.geometry.cloud import Cloud, for_slabs
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.identity import Ends
from kernatomy.geometry.image import Image
from kernatomy.geometry.partition import Partition


class Transform(ABC):
    """Points, dense fields and warped images all come from `advance`, so they agree, at a tear too."""

    @property
    @abstractmethod
    def ndim(self) -> int: ...

    @abstractmethod
    def advance(self, cloud: Cloud) -> None:
        """Move the cloud's points, in place."""

    @abstractmethod
    def differentiate(self, cloud: Cloud) -> np.ndarray:
        """The derivative (*cloud.shape, d, d) where the cloud's points are. They stay there."""

    def jacobian(self, points: ArrayLike) -> np.ndarray:
        """The derivative (..., d, d) at points (..., d), taken within each point's region and never across a tear."""
        return self.differentiate(Cloud.of_points(points, self.ndim))

    def __call__(self, points: ArrayLike) -> np.ndarray:
        """Map points (..., d)."""
        cloud = Cloud.of_points(points, self.ndim)
        self.advance(cloud)
        return cloud.vectors

    def displacement(self, grid: Grid, device: str = "cpu") -> Image:
        """The field `T(x) − x` on a grid, as float32 (*shape, d). `device` works it out, and the host gets it."""
        stored = grid.reversed()
        out = np.moveaxis(np.empty((grid.ndim, *stored.shape), np.float32), 0, -1)

        def fill(slab: tuple[slice, ...]) -> None:
            out[slab] = self.moved(stored[slab], device).vectors

        for_slabs(fill, stored, array_library(device))
        return Image(out, stored, "the field").reversed()

    def jacobian_determinant(self, grid: Grid) -> Image:
        """The local ratio of moving to fixed volume on a grid. Where it is not positive, the transform folds."""
        out = np.empty(grid.shape, np.float32)

        def fill(slab: tuple[slice, ...]) -> None:
            out[slab] = determinant(self.differentiate(self._cloud(grid[slab])))

        for_slabs(fill, grid)
        return Image(out, grid, "the Jacobian determinant")

    def to_sitk(self, grid: Grid | None = None) -> Any:
        """As a `sitk.Transform`. What is not affine becomes a field on `grid`, by default the fixed image's."""
        from kernatomy.io.transforms.itk import to_sitk

        return to_sitk(self, grid)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.ndim}-D)"

    def moved(self, grid: Grid, device: str = "cpu") -> Cloud:
        """The points of a grid, mapped."""
        self.advance(cloud := self._cloud(grid, array_library(device)))
        return record_on_host(cloud)

    def _cloud(self, grid: Grid, xp: Any = np) -> Cloud:
        if grid.ndim != self.ndim:
            raise InputError(f"the transform is {self.ndim}-D, and the grid is {grid.ndim}-D")
        return Cloud.of_grid(grid, xp)


@dataclass(frozen=True, eq=False, repr=False)
class Deformation(Transform):
    """`T(x) = matrix · x + u_p(x)`, where p is the region of x.

    `fields[p]` holds u_p, (d, *lattice.shape), along the world's axes. It is interpolated linearly, and continues
    beyond the lattice as it is at the edge.
    """

    matrix: np.ndarray  # homogeneous
    lattice: Grid
    fields: np.ndarray
    regions: Partition

    def __post_init__(self) -> None:
        d = self.lattice.ndim
        fit = self.fields.shape[1:] == (d, *self.lattice.shape) and len(self.fields) >= self.regions.count
        if not fit or np.shape(self.matrix) != (d + 1, d + 1) or self.regions.grid.ndim != d:
            raise InputError(f"a {d}-D deformation needs a {d + 1} × {d + 1} matrix, and a field for each region")

    @classmethod
    def of_matrix(cls, matrix: np.ndarray, regions: Partition) -> Deformation:
        """An affine map, with a field of zero for each region."""
        point = Grid((1,) * regions.grid.ndim)
        fields = namespace(regions.labels).zeros((regions.count, point.ndim, *point.shape), np.float32)
        return cls(matrix, point, fields, regions)

    @classmethod
    def from_field(cls, field: Image) -> Deformation:
        """The transform of a dense displacement field (*shape, d)."""
        field, ndim = field.in_memory_order(), field.grid.ndim
        return cls(np.eye(ndim + 1), field.grid, np.moveaxis(field.data, -1, 0)[None], Partition.whole(ndim))

    @property
    def ndim(self) -> int:
        return self.lattice.ndim

    def piece(self, region: int) -> Deformation:
        """One region's motion, continued over all of space."""
        everywhere = Partition.whole(self.ndim, namespace(self.fields))
        return Deformation(self.matrix, self.lattice, self.fields[region : region + 1], everywhere)

    def advance(self, cloud: Cloud) -> None:
        here = self if on_device(self.fields) == on_device(cloud.offsets) else self.using(namespace(cloud.offsets))
        location = here._locate(cloud) if self.lattice.size > 1 or here.fields.any() else None
        if (linear := np.subtract(lift_matrix(self.matrix), lift_matrix(np.eye(4)))).any():
            cloud.run(warping.add_linear, tuple(linear.tolist()), cost=0.2)
        if location:
            warping.add_field((cloud.size,), location, here.flat_fields, cloud.offsets.reshape(3, -1))

    def differentiate(self, cloud: Cloud) -> np.ndarray:
        d, slopes = self.ndim, np.empty((3, 3, cloud.size), cloud.offsets.dtype)
        matrices = lift_matrix(self.lattice.inverse), lift_matrix(self.matrix)
        warping.differentiate((cloud.size,), self._locate(cloud), self.flat_fields, *matrices, slopes, cost=2)
        return np.moveaxis(slopes.reshape(3, 3, *cloud.shape)[-d:, -d:], (0, 1), (-2, -1))

    def _locate(self, cloud: Cloud) -> warping.Location:
        """In `flat_fields`: each point's cell is in the field of its own region."""
        cells, places, shape = cloud.locate(self.lattice)
        if self.regions.count > 1:
            cells += self.regions.of(cloud).ravel() * np.uint32(3 * self.lattice.size)
        return cells, places, shape

    def using(self, xp: Any) -> Deformation:
        """With its arrays in this library."""
        return Deformation(self.matrix, self.lattice, xp.asarray(to_host(self.fields)), self.regions.using(xp))

    @cached_property
    def flat_fields(self) -> np.ndarray:
        """As the loops read them, with three components."""
        xp = namespace(self.fields)
        values = xp.asarray(self.fields, np.float32)
        if self.ndim < 3:
            values = xp.concatenate([xp.zeros_like(values[:, :1])] * (3 - self.ndim) + [values], axis=1)
        return values.ravel()


class Piecewise(Transform):
    """A transform that is worked out, once, as a `Deformation`."""

    @property
    @abstractmethod
    def deformation(self) -> Deformation: ...

    @property
    def ndim(self) -> int:
        return self.deformation.ndim

    def advance(self, cloud: Cloud) -> None:
        self.deformation.advance(cloud)

    def differentiate(self, cloud: Cloud) -> np.ndarray:
        return self.deformation.differentiate(cloud)


@dataclass(frozen=True, eq=False)
class Affine(Piecewise):
    """`T(x) = matrix · x`, with a homogeneous (d + 1, d + 1) matrix."""

    matrix: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "matrix", matrix := np.asarray(self.matrix, float))
        if matrix.shape not in ((3, 3), (4, 4)) or not np.isfinite(matrix).all():
            raise InputError(f"an affine transform needs a finite 3 × 3 or 4 × 4 matrix, and got {matrix.tolist()}")

    @cached_property
    def deformation(self) -> Deformation:
        return Deformation.of_matrix(self.matrix, Partition.whole(len(self.matrix) - 1))


@dataclass(frozen=True, eq=False, repr=False)
class Chain(Transform):
    """A composition. A point passes through `steps` in order: `Chain((a, b))(x) = b(a(x))`."""

    steps: tuple[Transform, ...]

    def __post_init__(self) -> None:
        if len({step.ndim for step in self.steps}) != 1:
            raise InputError("a chain needs at least one transform, and all of one dimension")

    @property
    def ndim(self) -> int:
        return self.steps[0].ndim

    def advance(self, cloud: Cloud) -> None:
        for step in self.steps:
            step.advance(cloud)

    def differentiate(self, cloud: Cloud) -> np.ndarray:
        cloud, product = cloud.copy(), self.steps[0].differentiate(cloud)
        for before, step in itertools.pairwise(self.steps):
            before.advance(cloud)
            product = np.einsum("...ab,...bc->...ac", step.differentiate(cloud), product)
        return product


@dataclass(frozen=True, eq=False, repr=False)
class Registered(Transform):
    """A transform that knows the grids of its pair of images.

    `ends` says which DICOM scans those are. `verdict` is that of its check, and `radius` is a coarse image over the
    fixed scan of the distance in millimetres that holds the error 9 times in 10. Each is None where it is not known.
    """

    transform: Transform
    fixed: Grid
    moving: Grid
    ends: Ends | None = None
    verdict: str | None = None
    radius: Image | None = None

    def radius_at(self, points: ArrayLike) -> np.ndarray:
        """The error radius in millimetres at points (..., d) of the fixed image."""
        return Cloud.of_points(points, self.ndim).read_linear(self._known_radius())

    def radius_on(self, grid: Grid) -> Image:
        """The error radius as an image on any grid."""
        radius, stored = self._known_radius(), grid.reversed()
        out = np.empty(stored.shape, np.float32)

        def fill(slab: tuple[slice, ...]) -> None:
            out[slab] = self._cloud(stored[slab]).read_linear(radius)

        for_slabs(fill, stored)
        return Image(out, stored, "the error radius").reversed()

    def _known_radius(self) -> Image:
        if self.radius is None:
            raise InputError("this transform holds no error radius; register again with the check switched on")
        return Image(np.ascontiguousarray(self.radius.data, np.float32), self.radius.grid)

    @property
    def ndim(self) -> int:
        return self.transform.ndim

    def advance(self, cloud: Cloud) -> None:
        self.transform.advance(cloud)

    def differentiate(self, cloud: Cloud) -> np.ndarray:
        return self.transform.differentiate(cloud)


def determinant(m: np.ndarray) -> np.ndarray:
    """Of matrices (..., 2, 2) or (..., 3, 3). Written out, as LAPACK is ten times slower on matrices this small."""

    def minor(a: int, b: int) -> np.ndarray:
        return m[..., -2, a] * m[..., -1, b] - m[..., -2, b] * m[..., -1, a]

    if m.shape[-1] == 2:
        return minor(0, 1)
    return m[..., 0, 0] * minor(1, 2) - m[..., 0, 1] * minor(0, 2) + m[..., 0, 2] * minor(0, 1)
