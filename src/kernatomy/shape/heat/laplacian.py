"""The finite-difference Laplacian of a mask, on its own voxels or on larger cells."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh

Walls = Literal["insulating", "absorbing"]
NEIGHBOURS = 6


@dataclass(frozen=True)
class Laplacian:
    """The symmetric operator `(Lu)_i = diagonal_i u_i − Σ_k weights_ik u[neighbours_ik]`, in 1/mm².

    Row `i` is the cell at lattice index `cells[i]`. A missing neighbour is the cell itself, with weight 0.
    """

    cells: np.ndarray
    spacing: np.ndarray
    neighbours: np.ndarray
    weights: np.ndarray
    diagonal: np.ndarray
    absorbing: bool = False

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def matrix(self) -> sparse.csr_array:
        columns = np.column_stack([np.arange(len(self)), self.neighbours])
        values = np.column_stack([self.diagonal, -self.weights])
        starts = np.arange(len(self) + 1) * (NEIGHBOURS + 1)
        return sparse.csr_array((values.ravel(), columns.ravel(), starts), shape=(len(self), len(self)))

    @cached_property
    def stencil(self) -> np.ndarray:
        """Each row's entries in single precision: its neighbours', then its own."""
        return np.column_stack([-self.weights, self.diagonal]).astype(np.float32)

    @cached_property
    def length(self) -> float:
        """The diagonal of the bounding box, in mm."""
        return float(np.linalg.norm((np.ptp(self.cells, axis=0) + 1) * self.spacing))

    @cached_property
    def faces(self) -> np.ndarray:
        """The number of wall faces across each axis."""
        return (self.weights == 0).sum(0).reshape(3, 2).sum(1)

    @cached_property
    def highest(self) -> float:
        """Gershgorin's bound on the largest eigenvalue, kept clear of the lowest."""
        return float(max((self.diagonal + self.weights.sum(1)).max(), self.lowest + self.spacing.max() ** -2))

    @cached_property
    def lowest(self) -> float:
        """The smallest eigenvalue, to about a thousandth."""
        if not self.absorbing:
            return 0.0
        if len(self) < 100:
            return float(np.linalg.eigvalsh(self.matrix.toarray())[0])
        return float(eigsh(self.matrix, 1, which="SA", tol=1e-4, v0=np.ones(len(self)))[0][0])


def laplacian(mask: np.ndarray, spacing: np.ndarray, walls: Walls = "insulating") -> Laplacian:
    """The 7-point Laplacian of a 3-D mask, with rows in the order of `mask[mask]`. Walls lie on the voxels' faces."""
    cells = np.argwhere(mask)
    neighbours, linked = _links(cells)
    conductance = np.repeat(spacing**-2.0, 2)
    weights = linked * conductance
    diagonal = weights.sum(1) + (2 * ~linked @ conductance if walls == "absorbing" else 0)
    return Laplacian(cells, spacing, neighbours, weights, diagonal, walls == "absorbing")


def coarsen(fine: Laplacian, factors: np.ndarray) -> tuple[Laplacian, np.ndarray, np.ndarray]:
    """Finite volumes on blocks of `factors` voxels, which may be partly filled. Walls insulate.

    Returns the operator `M^-½ K M^-½`, each voxel's block and each block's count of voxels (the diagonal of M).
    """
    index = fine.cells // factors
    keys = np.ravel_multi_index(tuple(index.T), tuple(index.max(0) + 1))
    _, first, block, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    neighbours, _ = _links(index[first])
    conductance = np.zeros(neighbours.shape)
    for side in range(NEIGHBOURS):
        centroids = np.bincount(block, fine.cells[:, side // 2]) / counts
        crossing = fine.weights[:, side] * (block[fine.neighbours[:, side]] != block)
        distance = np.maximum(abs(centroids[neighbours[:, side]] - centroids), 1)
        conductance[:, side] = np.bincount(block, crossing) / distance
    weights = conductance / np.sqrt(counts[:, None] * counts[neighbours])
    coarse = Laplacian(index[first], fine.spacing * factors, neighbours, weights, conductance.sum(1) / counts)
    return coarse, block, counts


def _links(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's neighbours in the order −x, +x, −y, +y, −z, +z, and whether they exist."""
    rows = np.arange(len(cells), dtype=np.int32)
    at = cells - cells.min(0) + 1
    lookup = np.full(at.max(0) + 2, -1, np.int32)
    flat = np.ravel_multi_index(tuple(at.T), lookup.shape)
    lookup.flat[flat] = rows
    steps = np.outer(np.array(lookup.strides) // lookup.itemsize, [-1, 1]).ravel()
    found = lookup.ravel()[flat[:, None] + steps]
    return np.where(found >= 0, found, rows[:, None]), found >= 0
