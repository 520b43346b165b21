"""Kernels whose width changes from place to place, and with direction (Paciorek and Schervish, 2006).

With a matrix Σ(x) at each point, and M = (Σ(x) + Σ(y)) / 2,

    k(x, y) = |Σ(x)|^¼ |Σ(y)|^¼ |M|^−½ · profile(sqrt((x − y)ᵀ M⁻¹ (x − y))).

This is positive definite if the profile is so in every dimension. Wendland's are not, so the profile is the nearest
positive sum of Gaussians. Each point is a blend of a few nodes' matrices, which makes k a mixture of convolutions.
"""

from __future__ import annotations

import itertools
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.kernels.base import Kernel
from kernatomy.kernels.gaussians import GaussianSum
from kernatomy.kernels.mixture import Mixture, Offsets

MAX_NODES = 32
_NODE_RATIO = 1.5  # continuous weights get nodes no closer than they need to be for this ratio
_SURVEYED = 20_000  # voxels from which the nodes of a matrix field are chosen


@dataclass(frozen=True, eq=False)
class _Varying(Kernel):
    kernel: Kernel

    @property
    @abstractmethod
    def _matrices(self) -> np.ndarray:
        """Σ of each node, (nodes, d, d)."""

    @abstractmethod
    def memberships(self, points: ArrayLike) -> np.ndarray:
        """Each node's share (nodes, ...) in the points (..., d). The shares are continuous, and sum to one."""

    def __call__(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        x, y = np.asarray(x, float), np.asarray(y, float)
        of_x, of_y, gram = self.memberships(x), self.memberships(y), np.zeros((len(x), len(y)))
        for p, q in itertools.product(range(len(of_x)), repeat=2):
            i, j = np.ix_(of_x[p] > 0, of_y[q] > 0)
            gram[i, j] += of_x[p, i] * of_y[q, j] * self._between(p, q, list(np.moveaxis(x[i] - y[j], -1, 0)))
        return gram

    @property
    def support(self) -> float:
        return self._profile.support * float(np.sqrt(np.linalg.eigvalsh(self._matrices).max()))

    def mixtures(self, lattice: Grid) -> list[Mixture]:
        return [Mixture(lattice, list(self.memberships(lattice.points())), self._between, self.support)]

    @cached_property
    def _profile(self) -> GaussianSum:
        return GaussianSum.nearest(self.kernel)

    def _between(self, p: int, q: int, offsets: Offsets) -> np.ndarray:
        a, b = self._matrices[p], self._matrices[q]
        height = float((np.linalg.det(a) * np.linalg.det(b)) ** 0.25 / np.linalg.det((a + b) / 2) ** 0.5)
        whiten = np.linalg.inv(np.linalg.cholesky((a + b) / 2)).tolist()
        square: Any = sum(sum(w * o for w, o in zip(row, offsets, strict=True) if w) ** 2 for row in whiten)
        return height * self._profile.of_square(square)

    def _check(self, nodes: Any) -> None:
        if not self.kernel.stationary:
            raise InputError(
                f"{type(self).__name__} takes a kernel of distance alone, and not a {type(self.kernel).__name__} "
                "with regions or weights; apply those outside it"
            )
        if not 2 <= (nodes if isinstance(nodes, int) else max(len(nodes), 2)) <= MAX_NODES:
            raise InputError(f"a kernel can have 2 to {MAX_NODES} nodes, and was given {nodes}")


@dataclass(frozen=True, eq=False)
class Nonstationary(_Varying):
    """`kernel`, made `sqrt(σ(x))` times as wide around x by the positive image `weights`: Σ(x) = σ(x) · I.

    Motion is smoother where σ is larger, and places of unlike σ move more independently. `nodes` is the values of σ
    between which the kernel is interpolated, or the most to choose: the image's own values, if it has so few.
    """

    weights: Image
    nodes: Any = 6

    def __post_init__(self) -> None:
        self._check(self.nodes)
        data, name = self.weights.data, self.weights.name
        if data.ndim != self.weights.grid.ndim:
            raise InputError(f"{name} has shape {data.shape}; a weight image has one value a voxel")
        low, high = float(data.min()), float(data.max())
        if not 0 < low <= high < np.inf:
            raise InputError(f"{name} has values from {low:g} to {high:g}; weights must be positive, and 1 is neutral")
        nodes = self.nodes
        if isinstance(nodes, int):
            needed = 1 + int(np.ceil(np.log(high / low) / np.log(_NODE_RATIO)))
            nodes = _few_values(data, nodes) or np.geomspace(low, high, min(nodes, needed))
        if not all(0 < node < np.inf for node in nodes):
            raise InputError(f"the nodes {nodes} must be positive")
        object.__setattr__(self, "nodes", tuple(np.unique(np.array(nodes, float)).tolist()))

    @cached_property
    def _matrices(self) -> np.ndarray:
        return np.multiply.outer(self.nodes, np.eye(self.weights.grid.ndim))

    def memberships(self, points: ArrayLike) -> np.ndarray:
        weights = _read(self.weights, points)
        return np.stack([np.interp(weights, self.nodes, hat) for hat in np.eye(len(self.nodes))])


@dataclass(frozen=True, eq=False)
class Directional(_Varying):
    """`kernel`, stretched around x by the square root of the symmetric positive definite matrix Σ(x).

    `matrices` is (*shape, d, d), along the world's axes. Motion is smoothest along Σ's largest eigenvector. `nodes` is
    the matrices (n, d, d) between which the kernel is interpolated, or the most to choose from the image.
    """

    matrices: Image
    nodes: Any = 8

    def __post_init__(self) -> None:
        self._check(self.nodes)
        data, name, d = self.matrices.data, self.matrices.name, self.matrices.grid.ndim
        if data.shape[d:] != (d, d):
            raise InputError(f"{name} has shape {data.shape}; a matrix field has a {d} × {d} matrix a voxel")
        flat = _definite(data.reshape(-1, d, d), name)
        nodes = _spread(flat, self.nodes) if isinstance(self.nodes, int) else self.nodes
        object.__setattr__(self, "nodes", _definite(np.array(nodes, float).reshape(-1, d, d), "the nodes"))

    @property
    def _matrices(self) -> np.ndarray:
        return self.nodes

    def memberships(self, points: ArrayLike) -> np.ndarray:
        """Shepard's: in inverse proportion to the squared `_distance` from each node."""
        matrices = _read(self.matrices, points)
        nearness = np.stack([1 / (_distance(matrices, node) + 1e-9) ** 2 for node in self.nodes])
        return nearness / nearness.sum(0)


def _read(image: Image, points: ArrayLike) -> np.ndarray:
    """Interpolate an image of any dimension and type linearly, in float64. Its edge continues outwards."""
    from scipy.ndimage import map_coordinates

    points, grid = np.asarray(points, float), image.grid
    if points.shape[-1] != grid.ndim:
        raise InputError(f"{image.name} is {grid.ndim}-D, and the kernel is used in {points.shape[-1]}-D")
    index, cell = grid.to_index(points.reshape(-1, grid.ndim)).T, image.data.shape[grid.ndim :]
    parts = [map_coordinates(image.data[..., *at], index, float, order=1, mode="nearest") for at in np.ndindex(cell)]
    return np.stack(parts, -1).reshape(*points.shape[:-1], *cell)


def _few_values(data: np.ndarray, most: int) -> list[float]:
    """The distinct values, or nothing if there are more than `most`. Quicker than sorting a large image."""
    found: list[float] = []
    rest = data.ravel("K")
    while rest.size and len(found) < most:
        found.append(float(rest[0]))
        rest = rest[rest != rest[0]]
    return [] if rest.size else found


def _definite(matrices: np.ndarray, name: str) -> np.ndarray:
    size = abs(matrices).max((1, 2), keepdims=True)
    symmetric = np.isfinite(size).all() and (abs(matrices - matrices.swapaxes(1, 2)) <= 1e-5 * size).all()
    if not symmetric or any((np.linalg.det(matrices[:, :n, :n]) <= 0).any() for n in range(1, matrices.shape[1] + 1)):
        raise InputError(f"each matrix of {name} must be finite, symmetric and positive definite")
    return matrices


def _distance(matrices: np.ndarray, node: np.ndarray) -> np.ndarray:
    """Squared, and relative to the matrices' size."""
    return ((matrices - node) ** 2).sum((-2, -1)) / ((matrices + node) ** 2).sum((-2, -1))


def _spread(matrices: np.ndarray, most: int) -> list[np.ndarray]:
    """Matrices that leave none of the others far away: each next one is the farthest from those before."""
    if len(matrices) > _SURVEYED:
        matrices = matrices[np.random.default_rng(0).integers(len(matrices), size=_SURVEYED)]
    matrices = matrices.astype(float)
    nodes = [matrices[_distance(matrices, matrices.mean(0)).argmin()]]
    gaps = _distance(matrices, nodes[0])
    while len(nodes) < most and gaps.max() > 1e-10:
        nodes.append(matrices[gaps.argmax()])
        gaps = np.minimum(gaps, _distance(matrices, nodes[-1]))
    return nodes
