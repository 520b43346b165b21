"""Loops that find the points which a deformation maps to given ones.

They work in the lattice's indices a, where region p's map is `linear(a) + field_p(a)`.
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
    locate,
    nearest,
    region_at,
    slopes,
    trilinear,
)
from kernatomy.compute.loops.warping import Matrix

Volume = tuple[np.ndarray, Shape, Matrix]  # flat values, shape, and the map from the world to indices
Regions = tuple[np.ndarray, np.ndarray, Shape, Matrix]  # labels, depths, shape, map

_EVALUATIONS = 100  # of the map, in one search
_HALVINGS = 4  # of one step, before the search counts as stalled
_STRIDE = 0.5  # cells in a step through a fold
_CLOSE = 1e-3  # of a cell: a Newton step this short ends the search
_DISTINCT = 1e-2  # of a cell: solutions further apart are two
_LONGEST = 4.0  # cells in a step that is not the first, since a slope says little of cells far away


@inlined
def _row(values: np.ndarray, shape: Any, first: Any, place: Vector, free: Any, m: Any) -> tuple[Any, Vector]:
    near = corners(values, shape, first)
    slope = slopes(near, place)
    return trilinear(near, place), (m[0] + slope[0] * free[0], m[1] + slope[1] * free[1], m[2] + slope[2] * free[2])


@inlined
def _evaluate(linear: Matrix, values: np.ndarray, shape: Any, region: int, a: Any, b: Any, c: Any) -> tuple[Any, Any]:
    """Where a region's map takes an index, and the rows of its derivative. Beyond the lattice the field is level."""
    size = shape[0] * shape[1] * shape[2]
    first, place = locate(shape, a, b, c)
    first, place = first + region * 3 * size, clamped(place)
    free = 0 <= a <= shape[0] - 1, 0 <= b <= shape[1] - 1, 0 <= c <= shape[2] - 1
    u, top = _row(values, shape, first, place, free, (linear[0], linear[1], linear[2]))
    v, middle = _row(values, shape, first + size, place, free, (linear[4], linear[5], linear[6]))
    w, bottom = _row(values, shape, first + 2 * size, place, free, (linear[8], linear[9], linear[10]))
    x, y, z = affine(linear, a, b, c)
    return (x + u, y + v, z + w), (top, middle, bottom)


@inlined
def _cross(p: Vector, q: Vector) -> Vector:
    return p[1] * q[2] - p[2] * q[1], p[2] * q[0] - p[0] * q[2], p[0] * q[1] - p[1] * q[0]


@inlined
def _sum(p: Vector, q: Vector) -> Vector:
    return p[0] + q[0], p[1] + q[1], p[2] + q[2]


@inlined
def _dot(p: Vector, q: Vector) -> Any:
    return p[0] * q[0] + p[1] * q[1] + p[2] * q[2]


@inlined
def _search(maps: Any, values: np.ndarray, shape: Any, region: int, target: Vector, start: Vector) -> Any:
    """Newton's method, halving any step that gains nothing. Gives the index, and the determinant there or else NaN.

    Newton stalls at the crease of a fold. The search then walks on through it, the way that the affine part points.
    """
    linear, guess = maps[0], maps[1]
    a, b, c = start
    da, db, dc, least, halvings, walking = 0.0, 0.0, 0.0, np.inf, 0, False
    for _ in range(_EVALUATIONS):
        point, rows = _evaluate(linear, values, shape, region, a + da, b + db, c + dc)
        miss = target[0] - point[0], target[1] - point[1], target[2] - point[2]
        error = _dot(miss, miss)
        if np.isnan(error) and least == np.inf:
            break
        if not error < least:
            if not walking and halvings < _HALVINGS:
                da, db, dc, halvings = da / 2, db / 2, dc / 2, halvings + 1
                continue
            way = affine(guess, miss[0], miss[1], miss[2])
            way = way[0] - guess[3], way[1] - guess[7], way[2] - guess[11]
            if not walking or _dot(way, (da, db, dc)) > 0:  # the target is still ahead
                a, b, c, walking, scale = a + da, b + db, c + dc, True, _STRIDE / np.sqrt(_dot(way, way))
                da, db, dc = way[0] * scale, way[1] * scale, way[2] * scale
                continue
        a, b, c = a + da, b + db, c + dc
        p, q, r = _cross(rows[1], rows[2]), _cross(rows[2], rows[0]), _cross(rows[0], rows[1])
        determinant = _dot(rows[0], p)
        scale = 1 / (determinant if determinant else 1e-12)
        da, db = scale * _dot(miss, (p[0], q[0], r[0])), scale * _dot(miss, (p[1], q[1], r[1]))
        dc = scale * _dot(miss, (p[2], q[2], r[2]))
        length = abs(da) + abs(db) + abs(dc)
        if length < _CLOSE and (determinant != 0 or error == 0):
            return (a + da, b + db, c + dc), determinant
        if length > _LONGEST and least < np.inf:
            da, db, dc = da * _LONGEST / length, db * _LONGEST / length, dc * _LONGEST / length
        least, halvings, walking = error, 0, False
    return (a, b, c), np.nan


@Loop
def retreat(
    i: int,
    j: int,
    k: int,
    frame: Matrix,
    offsets: np.ndarray,
    maps: tuple[Matrix, Matrix, Matrix],
    handedness: float,
    fields: Volume,
    regions: Regions,
    seeds: Volume,
    counts: np.ndarray,
) -> None:
    """Move each point to one that maps to it, and count those: 0, 1, or 2 for several.

    `maps` are `linear`, its inverse, and the lattice's own matrix. Each region is searched once. Where `seeds` holds a
    region and an index (4 numbers a voxel), a fold may cover the point, and a last search starts there.
    """
    _, guess, to_world = maps
    values, shape, _ = fields
    labels, depths, label_shape, to_label = regions
    x, y, z = affine(frame, i, j, k)
    target = x + offsets[0, i, j, k], y + offsets[1, i, j, k], z + offsets[2, i, j, k]
    pieces = values.size // (3 * shape[0] * shape[1] * shape[2])
    start = affine(guess, target[0], target[1], target[2])
    best, count = start, 0
    for attempt in range(pieces + 1):
        region = attempt
        if attempt == pieces:
            starts, box, to_box = seeds
            a, b, c = affine(to_box, target[0], target[1], target[2])
            cell, place = locate(box, a, b, c)
            at = 4 * nearest(box, cell, place)
            if at < 0:
                break
            region, start = int(starts[at]), (starts[at + 1], starts[at + 2], starts[at + 3])
            if region < 0:
                break
        found, determinant = _search(maps, values, shape, region, target, start)
        if np.isnan(determinant):
            continue
        valid = True
        if pieces > 1:
            a, b, c = affine(to_world, found[0], found[1], found[2])
            a, b, c = affine(to_label, a, b, c)
            cell, place = locate(label_shape, a, b, c)
            valid = region_at(labels, depths, label_shape, cell, place) == region
        if count == 0:
            best = found
        if valid:
            apart = abs(found[0] - best[0]) + abs(found[1] - best[1]) + abs(found[2] - best[2]) > _DISTINCT
            count = 2 if apart or determinant * handedness <= 0 else max(count, 1)
    a, b, c = affine(to_world, best[0], best[1], best[2])
    offsets[0, i, j, k], offsets[1, i, j, k], offsets[2, i, j, k] = a - x, b - y, c - z
    counts[i, j, k] = count


@Loop
def least_determinant(_i: int, _j: int, n: int, linear: Matrix, fields: Volume, cells: np.ndarray, out: Any) -> None:
    """The least Jacobian determinant at the corners of a cell, over that of `linear`. `cells` index the flat fields."""
    values, shape, _ = fields
    size, first = shape[0] * shape[1] * shape[2], cells[n]
    u, v, w = (
        corners(values, shape, first),
        corners(values, shape, first + size),
        corners(values, shape, first + 2 * size),
    )
    top, middle, bottom = (
        (linear[0], linear[1], linear[2]),
        (linear[4], linear[5], linear[6]),
        (linear[8], linear[9], linear[10]),
    )
    scale, least = 1 / _dot(top, _cross(middle, bottom)), np.inf
    for corner in range(8):
        place = np.float32(corner >> 2), np.float32(corner >> 1 & 1), np.float32(corner & 1)
        rows = _sum(top, slopes(u, place)), _sum(middle, slopes(v, place)), _sum(bottom, slopes(w, place))
        least = min(least, scale * _dot(rows[0], _cross(rows[1], rows[2])))
    out[n] = least
