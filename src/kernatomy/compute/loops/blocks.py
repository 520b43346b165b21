"""Loops of the discrete search: describe edges, score every shift of every block, and pick each block's best."""

import math
from typing import Any

import numpy as np

from kernatomy.compute.launch import Loop

CHANNELS = 8  # a cell; a block's two cells along the last axis then fill one vector register
_INDEX_BITS = 10  # of a shift, kept below its score so that one integer maximum finds both


@Loop
def describe_edges(i: Any, j: Any, k: Any, values: np.ndarray, steps: Any, floor: np.float32, out: np.ndarray) -> None:
    """The root of the edge's strength, and the six products of its direction's components, faded below `floor`.

    `values` is padded by one voxel, and `steps` turns a central difference along each axis into a slope.
    """
    i, j, k = np.uint64(i), np.uint64(j), np.uint64(k)
    one, two = np.uint64(1), np.uint64(2)
    a = (values[i + two, j + one, k + one] - values[i, j + one, k + one]) * steps[0]
    b = (values[i + one, j + two, k + one] - values[i + one, j, k + one]) * steps[1]
    c = (values[i + one, j + one, k + two] - values[i + one, j + one, k]) * steps[2]
    square = a * a + b * b + c * c
    scale = np.float32(1) / (square + floor * floor)
    out[0, i, j, k] = math.sqrt(math.sqrt(square) + floor / np.float32(4))
    out[1, i, j, k], out[2, i, j, k], out[3, i, j, k] = a * a * scale, b * b * scale, c * c * scale
    out[4, i, j, k], out[5, i, j, k], out[6, i, j, k] = a * b * scale, a * c * scale, b * c * scale


@Loop
def score_shifts(
    i: int, j: int, k: int, fixed: np.ndarray, moving: np.ndarray, offsets: np.ndarray, depth: int, out: np.ndarray
) -> None:
    """The inner product of block (i, j, k) with the moving cells at each of the flat `offsets`.

    Both images are (cells, cells, cells · CHANNELS), and a block is `depth` × 2 × 2 cells.
    """
    scores, flat, width = out[i, j, k], moving.reshape(-1), np.uint64(2 * CHANNELS)
    scores[:] = 0
    for x in range(depth * i, depth * i + depth):
        near, far = fixed[x, 2 * j, 2 * CHANNELS * k :], fixed[x, 2 * j + 1, 2 * CHANNELS * k :]
        if near[CHANNELS - 1] + near[width - 1] + far[CHANNELS - 1] + far[width - 1] == 0:  # outside the body
            continue
        row = np.uint64(moving.shape[2])
        first = (x * moving.shape[1] + 2 * j) * moving.shape[2] + 2 * CHANNELS * k
        for shift in range(np.uint64(offsets.size)):
            at, total = np.uint64(first + offsets[shift]), np.float32(0)
            for lane in range(width):
                total += near[lane] * flat[at + lane] + far[lane] * flat[at + row + lane]
            scores[shift] += total


@Loop
def best_shift(
    _i: int, _j: int, n: int, scores: np.ndarray, shifts: np.ndarray, pulls: np.ndarray, targets: np.ndarray, out: Any
) -> None:
    """The shift (3, shifts) with the highest score, less `pulls[n]` times its squared distance from `targets[:, n]`."""
    best, row, pull = np.int32(-(2**31)), scores[n], pulls[n]
    x, y, z = targets[0, n], targets[1, n], targets[2, n]
    for shift in range(np.uint64(row.size)):
        a, b, c = shifts[0, shift] - x, shifts[1, shift] - y, shifts[2, shift] - z
        score = np.int32((row[shift] - pull * (a * a + b * b + c * c)) * np.float32(2**13))
        best = max(best, np.int32(np.int32(score << _INDEX_BITS) | np.int32(shift)))
    for axis in range(3):
        out[axis, n] = shifts[axis, best & (2**_INDEX_BITS - 1)]
