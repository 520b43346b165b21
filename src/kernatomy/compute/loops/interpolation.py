"""Helpers that the loops share. Arrays are flat, and indices unsigned, which spares numba's test for negative ones."""

from typing import Any

import numpy as np

from kernatomy.compute.compiler import inlined

Vector = tuple[Any, Any, Any]
Shape = tuple[int, int, int]


@inlined
def affine(m: tuple[float, ...], x: Any, y: Any, z: Any) -> Vector:
    return (
        m[0] * x + m[1] * y + m[3] + m[2] * z,
        m[4] * x + m[5] * y + m[7] + m[6] * z,
        m[8] * x + m[9] * y + m[11] + m[10] * z,
    )


@inlined
def split(x: Any, count: int) -> tuple[Any, Any]:
    """The cell of a continuous index, and the place in it. That is from 0 to 1, except beyond an end."""
    low, last = np.float32(x), np.float32(max(count - 2, 0))
    low = low if low > np.float32(0) else np.float32(0)  # NaN too
    cell = np.int32(low if low < last else last)
    return cell, np.float32(x - np.float32(cell))


@inlined
def clamp(share: Any) -> Any:
    share = share if share > np.float32(0) else np.float32(0)
    return share if share < np.float32(1) else np.float32(1)


@inlined
def clamped(place: Vector) -> Vector:
    return clamp(place[0]), clamp(place[1]), clamp(place[2])


@inlined
def locate(shape: Shape, x: Any, y: Any, z: Any) -> tuple[Any, Vector]:
    """`split` along each axis: the flat index of a cell's first corner, and the place."""
    i, a = split(x, shape[0])
    j, b = split(y, shape[1])
    k, c = split(z, shape[2])
    return (i * shape[1] + j) * shape[2] + k, (a, b, c)


@inlined
def _in_voxel(share: Any, count: int) -> Any:
    return (share >= np.float32(-0.5)) & (share <= np.float32(min(count, 2) - 0.5))


@inlined
def in_image(place: Vector, shape: Shape) -> Any:
    """Whether a located point lies in a voxel. NaN does not."""
    return _in_voxel(place[0], shape[0]) & _in_voxel(place[1], shape[1]) & _in_voxel(place[2], shape[2])


@inlined
def nearest(shape: Shape, first: Any, place: Vector) -> Any:
    """The flat index of the voxel that holds a located point, or −1."""
    voxel: Any = np.int64(first)
    for axis, stride in enumerate((shape[1] * shape[2], shape[2], np.int64(1))):
        voxel += stride if (place[axis] >= 0.5) & (shape[axis] > 1) else 0
    return voxel if in_image(place, shape) else -1


@inlined
def _corner(shape: Shape, first: Any, corner: int) -> Any:
    a = shape[1] * shape[2] if shape[0] > 1 and corner & 4 else 0
    b = shape[2] if shape[1] > 1 and corner & 2 else 0
    c = 1 if shape[2] > 1 and corner & 1 else 0
    return np.uint64(first + a + b + c)


@inlined
def corners(flat: np.ndarray, shape: Shape, first: Any) -> tuple[Any, ...]:
    """A cell's eight values, last axis fastest. An axis of one voxel repeats it."""
    return (
        flat[_corner(shape, first, 0)],
        flat[_corner(shape, first, 1)],
        flat[_corner(shape, first, 2)],
        flat[_corner(shape, first, 3)],
        flat[_corner(shape, first, 4)],
        flat[_corner(shape, first, 5)],
        flat[_corner(shape, first, 6)],
        flat[_corner(shape, first, 7)],
    )


@inlined
def lerp(low: Any, high: Any, share: Any) -> Any:
    return low + share * (high - low)


@inlined
def trilinear(v: tuple[Any, ...], place: Vector) -> Any:
    a, b, c = place
    return lerp(lerp(lerp(v[0], v[1], c), lerp(v[2], v[3], c), b), lerp(lerp(v[4], v[5], c), lerp(v[6], v[7], c), b), a)


@inlined
def slopes(v: tuple[Any, ...], place: Vector) -> Vector:
    """The exact gradient of `trilinear`, per index."""
    a, b, c = place
    v0, v1, v2, v3 = lerp(v[0], v[1], c), lerp(v[2], v[3], c), lerp(v[4], v[5], c), lerp(v[6], v[7], c)
    return (
        lerp(v2, v3, b) - lerp(v0, v1, b),
        lerp(v1 - v0, v3 - v2, a),
        lerp(lerp(v[1] - v[0], v[3] - v[2], b), lerp(v[5] - v[4], v[7] - v[6], b), a),
    )


@inlined
def _weight(corner: int, place: Vector) -> Any:
    a, b, c = place
    one = np.float32(1)
    return (a if corner & 4 else one - a) * (b if corner & 2 else one - b) * (c if corner & 1 else one - c)


@inlined
def region_at(labels: np.ndarray, depths: np.ndarray, shape: Shape, first: Any, place: Vector) -> Any:
    """The label whose corners have the most interpolated depth, so that a boundary runs smoothly between voxels."""
    near = corners(labels, shape, first)
    best = near[0]
    if (
        (best ^ near[1])
        | (best ^ near[2])
        | (best ^ near[3])
        | (best ^ near[4])
        | (best ^ near[5])
        | (best ^ near[6])
        | (best ^ near[7])
    ):
        inner, most = clamped(place), np.float32(-1)
        for corner in range(8):
            candidate, vote = labels[_corner(shape, first, corner)], np.float32(0)
            for other in range(8):
                if labels[_corner(shape, first, other)] == candidate:
                    vote += _weight(other, inner) * np.float32(depths[_corner(shape, first, other)])
            if vote > most:
                best, most = candidate, vote
    return best
