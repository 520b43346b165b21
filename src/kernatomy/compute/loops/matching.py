"""Loops of the image term: sort samples into the lattice's cells, compare them, and gather the force on the centres."""

from typing import Any

import numpy as np

from kernatomy.compute.compiler import inlined
from kernatomy.compute.launch import Loop
from kernatomy.compute.loops.interpolation import clamped, corners, lerp, locate, slopes, split, trilinear

Axes = tuple[np.ndarray, np.ndarray, np.ndarray]


@inlined
def charbonnier(difference: Any, softness: Any) -> tuple[Any, Any]:
    """`2d² / (1 + sqrt(1 + softness · d²))` and its slope, for numbers or arrays. It is d² when softness is 0."""
    one = np.float32(1)
    root = (one + softness * difference * difference) ** np.float32(0.5)
    common = (difference + difference) / (root * (one + root))
    return common * difference * root, common * (one + root)


@Loop
def count_samples(i: int, j: int, k: int, owners: np.ndarray, edges: Axes, counts: np.ndarray) -> None:
    """How many samples each region has in cell (i, j, k), which spans `edges[axis][cell : cell + 2]` of the voxels."""
    for x in range(edges[0][i], edges[0][i + 1]):
        for y in range(edges[1][j], edges[1][j + 1]):
            for z in range(edges[2][k], edges[2][k + 1]):
                owner = owners[np.uint64(x), np.uint64(y), np.uint64(z)]
                if owner < counts.shape[0]:
                    counts[owner, i, j, k] += 1


@Loop
def list_samples(
    _i: int,
    _j: int,
    n: int,
    owners: np.ndarray,
    edges: Axes,
    shares: Axes,
    cells: np.ndarray,
    starts: np.ndarray,
    places: np.ndarray,
    voxels: np.ndarray,
) -> None:
    """Write the place in the cell, and the flat voxel index, of each sample of cell n = (region, i, j, k)."""
    region, i, j, k = cells[0, n], cells[1, n], cells[2, n], cells[3, n]
    at = starts[n]
    for x in range(edges[0][i], edges[0][i + 1]):
        for y in range(edges[1][j], edges[1][j + 1]):
            for z in range(edges[2][k], edges[2][k + 1]):
                if owners[np.uint64(x), np.uint64(y), np.uint64(z)] == region:
                    places[0, at], places[1, at], places[2, at] = shares[0][x], shares[1][y], shares[2][z]
                    voxels[at] = (x * owners.shape[1] + y) * owners.shape[2] + z
                    at += 1


@inlined
def _at_corners(values: np.ndarray, axis: int, around: np.ndarray, n: int) -> tuple[Any, ...]:
    return (
        values[axis, around[n, 0]],
        values[axis, around[n, 1]],
        values[axis, around[n, 2]],
        values[axis, around[n, 3]],
        values[axis, around[n, 4]],
        values[axis, around[n, 5]],
        values[axis, around[n, 6]],
        values[axis, around[n, 7]],
    )


@inlined
def _add(sums: tuple[Any, ...], force: Any, place: tuple[Any, Any, Any]) -> tuple[Any, ...]:
    """Add a force's moments: its products with 1, c, b, bc, a, ac, ab and abc."""
    a, b, c = place
    return (
        sums[0] + force,
        sums[1] + force * c,
        sums[2] + force * b,
        sums[3] + force * (b * c),
        sums[4] + force * a,
        sums[5] + force * (a * c),
        sums[6] + force * (a * b),
        sums[7] + force * (a * b * c),
    )


@inlined
def _store(pushes: np.ndarray, n: int, axis: int, m: tuple[Any, ...]) -> None:
    """Turn moments into the forces on the eight corners."""
    c0, c2, c4, c6 = m[0] - m[1], m[2] - m[3], m[4] - m[5], m[6] - m[7]
    b0, b1, b4, b5 = c0 - c2, m[1] - m[3], c4 - c6, m[5] - m[7]
    pushes[n, 0, axis], pushes[n, 1, axis] = b0 - b4, b1 - b5
    pushes[n, 2, axis], pushes[n, 3, axis] = c2 - c6, m[3] - m[7]
    pushes[n, 4, axis], pushes[n, 5, axis] = b4, b5
    pushes[n, 6, axis], pushes[n, 7, axis] = c6, m[7]


@inlined
def _compare(n: int, cells: Any, images: Any, penalty: Any, parameter: Any, outputs: Any) -> None:
    """The loss of cell n's samples, and its gradient in `targets`, the moving indices of the cell's corners."""
    (targets, around, starts, places), (fixed, moving, shape), (landings, losses, pushes) = cells, images, outputs
    begin, end = np.uint64(starts[n]), np.uint64(starts[n + 1])
    xs, ys = _at_corners(targets, 0, around, n), _at_corners(targets, 1, around, n)
    zs = _at_corners(targets, 2, around, n)
    # Where the samples land is a pass of its own: LLVM does not vectorise what leads to an address in the same loop.
    firsts, shares = landings
    for sample in range(begin, end):
        place = places[0, sample], places[1, sample], places[2, sample]
        x, y, z = trilinear(xs, place), trilinear(ys, place), trilinear(zs, place)
        firsts[sample], (shares[0, sample], shares[1, sample], shares[2, sample]) = locate(shape, x, y, z)

    zero = np.float32(0)
    on_x = on_y = on_z = (zero, zero, zero, zero, zero, zero, zero, zero)
    loss = zero
    for sample in range(begin, end):
        place = places[0, sample], places[1, sample], places[2, sample]
        a, b, c = shares[0, sample], shares[1, sample], shares[2, sample]
        inner = clamped((a, b, c))
        values = corners(moving, shape, firsts[sample])
        cost, pull = penalty(fixed[sample], trilinear(values, inner), parameter)
        loss += cost
        slope = slopes(values, inner)
        # Beyond its edge the image is constant.
        on_x = _add(on_x, pull * slope[0] if a == inner[0] else zero, place)
        on_y = _add(on_y, pull * slope[1] if b == inner[1] else zero, place)
        on_z = _add(on_z, pull * slope[2] if c == inner[2] else zero, place)
    losses[n] = loss
    _store(pushes, n, 0, on_x)
    _store(pushes, n, 1, on_y)
    _store(pushes, n, 2, on_z)


@inlined
def _of_difference(fixed: Any, moving: Any, softness: Any) -> tuple[Any, Any]:
    return charbonnier(moving - fixed, softness)


@inlined
def _of_table(fixed: Any, moving: Any, table: np.ndarray) -> tuple[Any, Any]:
    """Interpolate a square table over two values from 0 to 1, and give its slope in the second."""
    bins = table.shape[0]
    scale = np.float32(bins - 1)
    (i, a), (j, b) = split(fixed * scale, bins), split(moving * scale, bins)
    row, column, one = np.uint64(i), np.uint64(j), np.uint64(1)
    low = lerp(table[row, column], table[row + one, column], a)
    high = lerp(table[row, column + one], table[row + one, column + one], a)
    return lerp(low, high, b), (high - low) * scale


@Loop
def compare_differences(_i: int, _j: int, n: int, cells: Any, images: Any, softness: np.float32, outputs: Any) -> None:
    _compare(n, cells, images, _of_difference, softness, outputs)


@Loop
def compare_by_table(_i: int, _j: int, n: int, cells: Any, images: Any, table: np.ndarray, outputs: Any) -> None:
    _compare(n, cells, images, _of_table, table, outputs)


@Loop
def gather_force(
    _i: int, _j: int, n: int, beside: np.ndarray, pushes: np.ndarray, axes: np.ndarray, force: np.ndarray
) -> None:
    """Add to `force` the pushes on centre n, times `axes`. It is corner c of cell `beside[n, c]`, unless that is −1."""
    x = y = z = np.float32(0)
    for corner in range(8):
        cell = beside[n, corner]
        if cell >= 0:
            at = np.uint64(cell)
            x, y, z = x + pushes[at, corner, 0], y + pushes[at, corner, 1], z + pushes[at, corner, 2]
    for axis in range(force.shape[0]):
        force[axis, n] += x * axes[0, axis] + y * axes[1, axis] + z * axes[2, axis]


@Loop
def pick(_i: int, _j: int, n: int, values: np.ndarray, indices: np.ndarray, out: np.ndarray) -> None:
    out[np.uint64(n)] = values[np.uint64(indices[np.uint64(n)])]
