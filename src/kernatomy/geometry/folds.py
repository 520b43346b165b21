"""Find where a motion folds, and take the folds out by smoothing it just there."""

from dataclasses import replace

import numpy as np

from kernatomy.compute.launch import lift_matrix
from kernatomy.compute.loops import inversion
from kernatomy.geometry.cloud import addressing
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.transform import Deformation

_ROUNDS = 100
_PATIENCE = 8  # rounds, after each of which the smoothing spreads by one more cell


def own_cells(motion: Deformation) -> np.ndarray:
    """Rows of a region and the index of a cell of the lattice whose middle lies in that region."""
    lattice = motion.lattice
    middles = Grid(
        np.maximum(np.array(lattice.shape) - 1, 1),
        lattice.spacing,
        lattice.to_world([0.5] * motion.ndim),
        lattice.direction,
    )
    return (
        np.concatenate([motion.regions.on(middles).data[None], np.indices(middles.shape)])
        .reshape(1 + motion.ndim, -1)
        .T
    )


def least_determinants(motion: Deformation, cells: np.ndarray) -> np.ndarray:
    """For rows as `own_cells` gives: the least Jacobian determinant at the cell's corners, over that of the matrix."""
    lattice, out = motion.lattice, np.empty(len(cells), np.float32)
    firsts = cells[:, 0] * 3 * lattice.size + np.ravel_multi_index(tuple(cells[:, 1:].T), lattice.shape)
    fields = motion.flat_fields, *addressing(lattice)
    inversion.least_determinant(out.shape, lift_matrix(motion.matrix @ lattice.affine), fields, firsts, out, cost=3)
    return out


def unfolded(motion: Deformation, least: float = 0.01) -> np.ndarray:
    """The fields, with the corners of cells drawn towards their neighbours until no determinant is under `least`."""
    fields, ndim, last = motion.fields.copy(), motion.ndim, np.array(motion.lattice.shape) - 1
    cells, vectors = own_cells(motion), np.moveaxis(fields, 1, -1)
    owners = cells[:, 0].reshape(np.maximum(last, 1))
    corners, axes = np.indices((2,) * ndim).reshape(ndim, -1).T, np.eye(ndim, dtype=int)

    def spread(rows: np.ndarray, steps: np.ndarray, limit: np.ndarray) -> np.ndarray:
        """The distinct rows of a region and an index that these steps lead to."""
        indices = np.clip(rows[:, None, 1:] + steps, 0, limit)
        flat = np.ravel_multi_index((rows[:, :1], *indices.transpose(2, 0, 1)), fields[:, 0].shape)
        flat = np.sort(flat, None)
        return np.column_stack(np.unravel_index(flat[np.diff(flat, prepend=-1) > 0], fields[:, 0].shape))

    for done in range(_ROUNDS if last.all() else 0):
        if not len(folded := cells[least_determinants(replace(motion, fields=fields), cells) < least]):
            break
        nodes = spread(folded, corners, last)
        for _ in range(done // _PATIENCE):
            nodes = spread(nodes, np.vstack([axes, -axes, 0 * axes[0]]), last)
        regions, at = nodes[:, 0], nodes[:, 1:]
        around = np.mean([vectors[regions, *np.clip(at + step, 0, last).T] for step in (*axes, *-axes)], 0)
        vectors[regions, *at.T] += min(0.3 + 0.1 * done, 0.9) * (around - vectors[regions, *at.T])
        cells = spread(nodes, -corners, last - 1)
        cells = cells[owners[*cells[:, 1:].T] == cells[:, 0]]
    return fields
