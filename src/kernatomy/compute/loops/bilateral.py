"""Loops of the bilateral grid: a coarse table over space and intensity, in which averages stop at edges."""

from typing import Any

import numpy as np

from kernatomy.compute.launch import Loop
from kernatomy.compute.loops.interpolation import affine, clamp, clamped, corners, lerp, locate, split, trilinear

Axes = tuple[np.ndarray, np.ndarray, np.ndarray]


@Loop
def splat(
    i: int, j: int, k: int, guide: np.ndarray, values: np.ndarray, weights: np.ndarray, edges: Axes, table: np.ndarray
) -> None:
    """Sum weighted values (`table[0]`) and weights (`table[1]`) of a block of voxels, by the bin that `guide` gives."""
    for x in range(np.uint64(edges[0][i]), np.uint64(edges[0][i + 1])):
        for y in range(np.uint64(edges[1][j]), np.uint64(edges[1][j + 1])):
            for z in range(np.uint64(edges[2][k]), np.uint64(edges[2][k + 1])):
                if weights[x, y, z]:
                    low, share = split(guide[x, y, z], table.shape[1])
                    share = clamp(share)
                    rest = np.float32(1) - share
                    table[0, low, i, j, k] += rest * values[x, y, z]
                    table[0, low + 1, i, j, k] += share * values[x, y, z]
                    table[1, low, i, j, k] += rest
                    table[1, low + 1, i, j, k] += share


@Loop
def slice_table(
    i: int, j: int, k: int, guide: np.ndarray, table: np.ndarray, shape: Any, to_index: tuple[float, ...], out: Any
) -> None:
    """Interpolate the flat table (bins, *shape) at a voxel's place and bin."""
    size = shape[0] * shape[1] * shape[2]
    at = np.uint64(i), np.uint64(j), np.uint64(k)
    low, share = split(guide[at], table.size // size)
    a, b, c = affine(to_index, i, j, k)
    first, place = locate(shape, a, b, c)
    first, inner = first + low * size, clamped(place)
    below, above = corners(table, shape, first), corners(table, shape, first + size)
    out[at] = lerp(trilinear(below, inner), trilinear(above, inner), clamp(share))
