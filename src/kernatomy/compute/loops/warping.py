"""Loops that move points by a field, and read images where they land.

The point of element (i, j, k) is `frame(i, j, k) + offsets[:, i, j, k]`. On a grid, the frame is the grid's matrix and
the offsets are a displacement field. Scattered points have a frame of zeros, and are their own offsets.

Points are located in a grid by one loop, and the others read what is there. That takes half the time of one loop for
both, because LLVM does not vectorise what leads to an address.
"""

from typing import Any

import numpy as np

from kernatomy.compute.compiler import inlined
from kernatomy.compute.launch import Loop
from kernatomy.compute.loops.interpolation import (
    Shape,
    Vector,
    affine,
    clamped,
    corners,
    in_image,
    locate,
    nearest,
    region_at,
    slopes,
    trilinear,
)

Matrix = tuple[float, ...]
Location = tuple[np.ndarray, np.ndarray, Shape]  # each point's cell and place (3, points) as `locate` gives them


@inlined
def _point(i: int, j: int, k: int, frame: Matrix, offsets: np.ndarray) -> Vector:
    x, y, z = affine(frame, i, j, k)
    at = np.uint64(i), np.uint64(j), np.uint64(k)
    return x + offsets[0, at[0], at[1], at[2]], y + offsets[1, at[0], at[1], at[2]], z + offsets[2, at[0], at[1], at[2]]


@inlined
def _found(location: Location, n: int) -> tuple[Any, Vector, Shape]:
    cells, places, shape = location
    at = np.uint64(n)
    return np.int64(cells[at]), (places[0, at], places[1, at], places[2, at]), shape


@inlined
def _on_lattice(slope: Any, share: Any) -> Any:
    """Beyond its lattice a field is level."""
    return slope if np.float32(-1e-6) <= share <= np.float32(1 + 1e-6) else np.float32(0)


@Loop
def locate_points(i: int, j: int, k: int, frame: Matrix, offsets: np.ndarray, to_index: Matrix, out: Location) -> None:
    cells, places, shape = out
    x, y, z = _point(i, j, k, frame, offsets)
    a, b, c = affine(to_index, x, y, z)
    n = np.uint64((i * offsets.shape[2] + j) * offsets.shape[3] + k)
    cells[n], (places[0, n], places[1, n], places[2, n]) = locate(shape, a, b, c)


@Loop
def add_linear(i: int, j: int, k: int, frame: Matrix, offsets: np.ndarray, linear: Matrix) -> None:
    x, y, z = _point(i, j, k, frame, offsets)
    shift, at = affine(linear, x, y, z), (np.uint64(i), np.uint64(j), np.uint64(k))
    for axis in range(3):
        offsets[axis, at[0], at[1], at[2]] += shift[axis]


@Loop
def add_field(_i: int, _j: int, n: int, location: Location, field: np.ndarray, offsets: np.ndarray) -> None:
    """Interpolate the flat `field` (3, *shape), and add it to `offsets` (3, points)."""
    cell, place, shape = _found(location, n)
    size, inner, at = shape[0] * shape[1] * shape[2], clamped(place), np.uint64(n)
    offsets[0, at] += trilinear(corners(field, shape, cell), inner)
    offsets[1, at] += trilinear(corners(field, shape, cell + size), inner)
    offsets[2, at] += trilinear(corners(field, shape, cell + 2 * size), inner)


@Loop
def differentiate(
    _i: int, _j: int, n: int, location: Location, field: np.ndarray, to_index: Matrix, linear: Matrix, out: np.ndarray
) -> None:
    """`out[c, a, n]` is the slope, along axis a of the world, of component c of `linear` plus the field."""
    cell, place, shape = _found(location, n)
    size, inner = shape[0] * shape[1] * shape[2], clamped(place)
    for row in range(3):
        slope = slopes(corners(field, shape, cell + row * size), inner)
        p, q, r = _on_lattice(slope[0], place[0]), _on_lattice(slope[1], place[1]), _on_lattice(slope[2], place[2])
        for axis in range(3):
            along = p * to_index[axis] + q * to_index[4 + axis] + r * to_index[8 + axis]
            out[row, axis, np.uint64(n)] = linear[4 * row + axis] + along


@Loop
def find_regions(
    _i: int, _j: int, n: int, location: Location, labels: np.ndarray, depths: np.ndarray, out: Any
) -> None:
    cell, place, shape = _found(location, n)
    out[np.uint64(n)] = region_at(labels, depths, shape, cell, place)


@Loop
def read_linear(_i: int, _j: int, n: int, location: Location, image: np.ndarray, fill: Any, out: np.ndarray) -> None:
    """Interpolate the image. A point outside it gets `fill`, or the value at the nearest edge if that is infinite."""
    cell, place, shape = _found(location, n)
    out[np.uint64(n)] = trilinear(corners(image, shape, cell), clamped(place))
    if not ((fill == np.inf) | in_image(place, shape)):
        out[np.uint64(n)] = fill


@Loop
def find_nearest(_i: int, _j: int, n: int, location: Location, out: np.ndarray) -> None:
    cell, place, shape = _found(location, n)
    out[np.uint64(n)] = nearest(shape, cell, place)
