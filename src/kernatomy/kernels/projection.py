"""The projection of a known field onto the span of a kernel at the field's points: `c = K⁻¹ f`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kernatomy.compute.diagonal import Diagonal
from kernatomy.compute.threads import thread_map, use_threads
from kernatomy.errors import InputError
from kernatomy.geometry.image import Image
from kernatomy.kernels.base import Kernel, Operator

MAX_DIRECT = 2**14  # centres; their Gram matrix takes 2 GiB
_ENTRIES = 2**20  # of a Gram matrix that are worked out at once
_ITERATIONS = 2000
_WEAKEST = 1e-4  # of the greatest eigenvalue: below this the preconditioner would magnify round-off


@dataclass(frozen=True, eq=False)
class Projection:
    """`f(x) = Σ_i c_i k(x_i, x)`. `residual` is the mean distance from the given field at the centres x_i."""

    kernel: Kernel
    coefficients: Image
    residual: float

    def __call__(self, points: ArrayLike) -> np.ndarray:
        """The displacements at points (..., d), by the plain sum in float64."""
        grid, points = self.coefficients.grid, np.asarray(points, float)
        centres, c = grid.points().reshape(grid.size, -1), self.coefficients.data.reshape(grid.size, -1)
        flat = points.reshape(-1, grid.ndim)
        values = [self.kernel(flat[rows], centres) @ c for rows in _slabs(len(flat), grid.size)]
        return np.concatenate(values).reshape(*points.shape[:-1], -1)


def project(field: Image, kernel: Kernel, *, direct: bool | None = None) -> Projection:
    """The expansion with a centre at each voxel that equals `field` (*shape, d) there. `field[::2, ::2]` takes fewer.

    Up to `MAX_DIRECT` centres, K is formed and solved in float64. Beyond that, or if `direct` is false, MINRES runs on
    the float32 operator, which leaves a residual where the kernel is smooth and wide.
    """
    grid = field.grid
    if field.data.shape != (*grid.shape, grid.ndim) or not np.isfinite(field.data).all():
        raise InputError(f"{field.name} has shape {field.data.shape}; a field has {grid.ndim} finite values a voxel")
    if direct and grid.size > MAX_DIRECT:
        raise InputError(f"{field.name} has {grid.size:,} voxels, and the limit for a direct solve is {MAX_DIRECT:,}")
    values = field.data.reshape(grid.size, -1).astype(float)
    solve = _iterate if direct is False or grid.size > MAX_DIRECT else _factor
    c, found = solve(field, kernel, values)
    residual = float(np.linalg.norm(found - values, axis=1).mean())
    return Projection(kernel, Image(c.reshape(field.data.shape), grid, "the coefficients"), residual)


def _factor(field: Image, kernel: Kernel, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centres = field.grid.points().reshape(values.shape)
    gram = np.empty((len(centres), len(centres)))
    for rows in _slabs(*gram.shape):
        gram[rows] = kernel(centres[rows], centres)
    c = np.linalg.solve(gram, values)  # not Cholesky's, which round-off stops for a smooth kernel
    return c, gram @ c


def _iterate(field: Image, kernel: Kernel, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from scipy.sparse.linalg import LinearOperator, minres

    grid = field.grid

    def flat(operator: Operator) -> Any:
        def apply(c: np.ndarray) -> np.ndarray:
            return operator(c.reshape(grid.shape).astype(np.float32)).ravel().astype(float)

        return LinearOperator((grid.size, grid.size), apply, dtype=float)

    gram, near_inverse = flat(operator := kernel.operator(grid)), None
    if isinstance(operator, Diagonal):  # on an endless lattice this would be the inverse itself
        eigenvalues = np.maximum(operator.eigenvalues, _WEAKEST * operator.eigenvalues.max())
        near_inverse = flat(replace(operator, eigenvalues=1 / eigenvalues))

    def solve(column: np.ndarray) -> np.ndarray:
        return minres(gram, column, rtol=1e-8, maxiter=_ITERATIONS, M=near_inverse)[0]

    with use_threads(None):
        c = np.stack(thread_map(solve, values.T), 1)
        return c, np.stack([gram @ column for column in c.T], 1)


def _slabs(rows: int, columns: int) -> list[slice]:
    step = max(1, _ENTRIES // columns)
    return [slice(row, row + step) for row in range(0, rows, step)]
