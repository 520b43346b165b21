"""Loops that move points by a field, and read images where they land.

The point of element (i, j, k) is `frame(i, j, k) + offsets[:, i, j, k]`. On a grid, the frame is the grid's matrix and
the offsets are a displacement field. Scattered points have a frame of zeros, and are their own offsets.
"""

from typing import Any

import numpy as np

from kernatomy.compute.interpolation import Vector, affine, corners, locate, region_at, slopes, trilinear, within
from kernatomy.compute.launch import Loop, inlined

Matrix = tuple[float, ...]
Volume = tuple[np.ndarray, tuple[int, int, int], Matrix]  # flat values, shape, and the map from the world to indices
Regions = tuple[np.ndarray, np.ndarray, tuple[int, int, int], Matrix]  # labels, depths, shape, map


@inlined
def _point(i: int, j: int, k: int, frame: Matrix, offsets: np.ndarray) -> Vector:
    x, y, z = affine(frame, i, j, k)
    at = np.uint64(i), np.uint64(j), np.uint64(k)
    return x + offsets[0, at[0], at[1], at[2]], y + offsets[1, at[0], at[1], at[2]], z + offsets[2, at[0], at[1], at[2]]


@inlined
def _region(regions: Regions, x: Any, y: Any, z: Any) -> int:
    labels, depths, shape, to_index = regions
    if labels.size == 1:
        return np.int64(labels[0])  # type: ignore[return-value]
    a, b, c = affine(to_index, x, y, z)
    return np.int64(region_at(labels, depths, shape, a, b, c))  # type: ignore[return-value]


@Loop
def advance(
    i: int, j: int, k: int, frame: Matrix, offsets: np.ndarray, linear: Matrix, fields: Volume, regions: Regions
) -> None:
    """Add to each offset the displacement at its point: `linear`, plus the field of the point's region."""
    x, y, z = _point(i, j, k, frame, offsets)
    values, shape, to_index = fields
    size = shape[0] * shape[1] * shape[2]
    a, b, c = affine(to_index, x, y, z)
    first, place = locate(shape, a, b, c)
    first += _region(regions, x, y, z) * 3 * size
    shift = affine(linear, x, y, z)
    at = np.uint64(i), np.uint64(j), np.uint64(k)
    offsets[0, at[0], at[1], at[2]] += shift[0] + trilinear(corners(values, shape, first), place)
    offsets[1, at[0], at[1], at[2]] += shift[1] + trilinear(corners(values, shape, first + size), place)
    offsets[2, at[0], at[1], at[2]] += shift[2] + trilinear(corners(values, shape, first + 2 * size), place)


@Loop
def differentiate(
    i: int,
    j: int,
    k: int,
    frame: Matrix,
    offsets: np.ndarray,
    linear: Matrix,
    fields: Volume,
    regions: Regions,
    out: np.ndarray,
) -> None:
    """`out[c, a]` is the slope, along axis a of the world, of component c of `linear` plus the point's own field."""
    x, y, z = _point(i, j, k, frame, offsets)
    values, shape, m = fields
    size = shape[0] * shape[1] * shape[2]
    a, b, c = affine(m, x, y, z)
    first, place = locate(shape, a, b, c)
    first += _region(regions, x, y, z) * 3 * size
    for row in range(3):
        slope = slopes(corners(values, shape, first + row * size), place)
        p, q, r = (
            _on_lattice(slope[0], a, shape[0]),
            _on_lattice(slope[1], b, shape[1]),
            _on_lattice(slope[2], c, shape[2]),
        )
        for axis in range(3):
            along = p * m[axis] + q * m[4 + axis] + r * m[8 + axis]
            out[row, axis, np.uint64(i), np.uint64(j), np.uint64(k)] = linear[4 * row + axis] + along


@inlined
def _on_lattice(slope: Any, index: Any, count: int) -> Any:
    """Beyond its lattice a field is level."""
    return slope if -1e-6 <= index <= count - 1 + 1e-6 else np.float32(0)


@Loop
def find_regions(i: int, j: int, k: int, frame: Matrix, offsets: np.ndarray, regions: Regions, out: np.ndarray) -> None:
    x, y, z = _point(i, j, k, frame, offsets)
    out[i, j, k] = _region(regions, x, y, z)


@Loop
def read_linear(
    i: int, j: int, k: int, frame: Matrix, offsets: np.ndarray, image: Volume, fill: float, out: np.ndarray
) -> None:
    """Interpolate the image. A point outside it gets `fill`, or the value at the nearest edge if that is infinite."""
    x, y, z = _point(i, j, k, frame, offsets)
    values, shape, to_index = image
    a, b, c = affine(to_index, x, y, z)
    if fill == np.inf or within(shape, a, b, c):
        first, place = locate(shape, a, b, c)
        out[np.uint64(i), np.uint64(j), np.uint64(k)] = trilinear(corners(values, shape, first), place)
    else:
        out[np.uint64(i), np.uint64(j), np.uint64(k)] = fill


@Loop
def find_nearest(
    i: int, j: int, k: int, frame: Matrix, offsets: np.ndarray, shape: tuple[int, int, int], to_index: Matrix, out: Any
) -> None:
    """The flat index of the voxel that holds each point, or −1."""
    x, y, z = _point(i, j, k, frame, offsets)
    a, b, c = affine(to_index, x, y, z)
    found = -1
    if within(shape, a, b, c):
        row = min(int(a + 0.5), shape[0] - 1) * shape[1] + min(int(b + 0.5), shape[1] - 1)
        found = row * shape[2] + min(int(c + 0.5), shape[2] - 1)
    out[i, j, k] = found
