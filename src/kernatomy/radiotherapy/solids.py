"""Outlines on planes, and the solids that they stand for, as signed depths: positive inside, in millimetres."""

import itertools
from collections.abc import Sequence

import contourpy
import numpy as np
from numba import njit
from scipy import ndimage

from kernatomy.compute.threads import thread_map
from kernatomy.geometry.boxes import covering
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image

_REACH = 3  # slices; depths are capped there, so a shape that changes more abruptly changes half-way
_CAP = 0.02  # the share of its depth that a part keeps half a slice past its last plane
_RIM = 2  # pixels around such a part that go with it, so that its outline stays where it is
_F = np.float32


def solid(outlines: Sequence[np.ndarray], planes: Grid) -> Image:
    """The solid of closed outlines, each (n, 3), that lie on planes of the endless lattice of `planes`.

    On a plane, a point is inside if an odd number of outlines enclose it. Between planes the depth is linear, so one
    shape blends into the next. A part or a hole with no match on the next plane ends half-way to it.
    """
    box = covering(planes, np.concatenate(outlines), margin=2)
    edges: list[list[np.ndarray]] = [[np.empty((0, 4))] for _ in range(box.shape[2])]
    for outline in outlines:
        index = box.to_index(outline)
        edges[round(index[:, 2].mean())].append(np.hstack([index[:, :2], np.roll(index[:, :2], 1, axis=0)]))
    pixel, step = box.spacing[0], box.spacing[2]
    depths = np.empty((2 * box.shape[2] - 1, box.shape[1], box.shape[0]), np.float32)

    def draw(plane: int) -> None:
        _draw(np.concatenate(edges[plane]), max(_REACH * step / pixel, 2.0), depths[2 * plane])
        depths[2 * plane] *= pixel

    def blend(plane: int) -> None:
        depths[2 * plane + 1] = _half_way(depths[2 * plane], depths[2 * plane + 2])

    thread_map(draw, range(box.shape[2]))
    thread_map(blend, range(box.shape[2] - 1))
    return Image(depths.T, Grid(depths.shape[::-1], box.spacing * (1, 1, 0.5), box.origin, box.direction))


@njit(nogil=True, cache=True)
def _draw(edges: np.ndarray, reach: float, out: np.ndarray) -> None:
    """The signed distance in pixels, up to `reach`, from edges (x0, y0, x1, y1) that keep clear of the border."""
    rows, columns = out.shape
    inside = np.zeros((rows, columns), np.bool_)
    for edge in edges:
        x0, y0, x1, y1 = (
            (edge[0], edge[1], edge[2], edge[3]) if edge[1] < edge[3] else (edge[2], edge[3], edge[0], edge[1])
        )
        for row in range(int(np.ceil(y0)), int(np.ceil(y1))):
            inside[row, int(np.ceil(x0 + (x1 - x0) * (row - y0) / (y1 - y0)))] ^= True
    for row in range(rows):
        for column in range(1, columns):
            inside[row, column] ^= inside[row, column - 1]

    out[:] = reach * reach
    for edge in edges:
        pieces = int(np.ceil(np.hypot(edge[2] - edge[0], edge[3] - edge[1])))
        for piece in range(pieces):
            dx, dy = (edge[2] - edge[0]) / pieces, (edge[3] - edge[1]) / pieces
            x, y = edge[0] + piece * dx, edge[1] + piece * dy
            i, j = int(x + dx / 2), int(y + dy / 2)
            if inside[j, i] == inside[j, i + 1] == inside[j + 1, i] == inside[j + 1, i + 1]:
                continue  # the channel of a keyhole has the solid on both sides, and is no boundary
            left = max(i - int(reach), 0)
            for row in range(max(j - int(reach), 0), min(j + int(reach) + 2, rows)):
                _lower(out[row, left : i + int(reach) + 2], _F(left - x), _F(row - y), _F(dx), _F(dy))
    for row in range(rows):
        for column in range(columns):
            out[row, column] = np.sqrt(out[row, column]) * (1 if inside[row, column] else -1)


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _lower(line: np.ndarray, first: np.float32, y: np.float32, dx: np.float32, dy: np.float32) -> None:
    """Lower each pixel, at (first + its index, y), to its squared distance from the segment from 0 to (dx, dy)."""
    scale = _F(1) / max(dx * dx + dy * dy, _F(1e-20))
    for column in range(len(line)):
        x = first + _F(np.int32(column))
        along = min(max((x * dx + y * dy) * scale, _F(0)), _F(1))
        line[column] = min(line[column], (x - along * dx) ** 2 + (y - along * dy) ** 2)


@njit(nogil=True, cache=True)
def _may_end(own: np.ndarray, other: np.ndarray, side: int) -> bool:
    """A part with no match has a deepest pixel with none. Most planes have no such pixel, and need no labelling."""
    for row in range(1, own.shape[0] - 1):
        for column in range(1, own.shape[1] - 1):
            if side * other[row, column] <= 0 < side * own[row, column]:
                across = max(side * own[row, column - 1], side * own[row, column + 1])
                if side * own[row, column] >= max(across, side * own[row - 1, column], side * own[row + 1, column]):
                    return True
    return False


def _half_way(below: np.ndarray, above: np.ndarray) -> np.ndarray:
    middle = (below + above) / 2
    for (own, other), side in itertools.product([(below, above), (above, below)], [1, -1]):
        if not _may_end(own, other, side):
            continue
        parts, count = ndimage.label(side * own > 0)
        ends = np.ones(count + 1, bool)
        ends[0] = ends[parts[side * other > 0]] = False
        boxes = ndimage.find_objects(parts) if ends.any() else []
        for label in np.flatnonzero(ends):
            box = tuple(slice(max(span.start - _RIM, 0), span.stop + _RIM) for span in boxes[label - 1])
            near = ndimage.maximum_filter(parts[box] == label, 2 * _RIM + 1)
            depth = own[box][near]
            # A plane exactly half-way goes with the one below it, so a solid keeps its length under any shift.
            middle[box][near] = _CAP * (depth if own is below else -side * np.abs(depth))
    return middle


def trace(depths: np.ndarray) -> list[np.ndarray]:
    """The outlines (n, 2), as indices, of where a 2-D array is positive. Each hole joins its outline by a keyhole.

    A keyhole is a channel of no width. It gives the same region whether a reader adds outlines or takes them in turn.
    """
    padded = np.pad(depths.T, 1, constant_values=-1e6)
    tracer = contourpy.contour_generator(z=padded, fill_type="OuterOffset")
    outlines = []
    for points, offsets in zip(*tracer.filled(0, np.inf), strict=True):
        outline, *holes = (np.asarray(points)[start : end - 1] - 1 for start, end in itertools.pairwise(offsets))
        for hole in holes:
            outer = _nearest(outline, hole[0])
            inner = _nearest(hole, outline[outer])
            outer = _nearest(outline, hole[inner])
            outline = np.concatenate([outline[: outer + 1], hole[inner:], hole[: inner + 1], outline[outer:]])
        outlines.append(outline)
    return outlines


def _nearest(points: np.ndarray, to: np.ndarray) -> int:
    return int(((points - to) ** 2).sum(axis=1).argmin())


def area(outline: np.ndarray) -> np.ndarray:
    """The vector area of a closed outline (n, 3): along its normal, with holes taken off if they run the other way."""
    centred = outline - outline[0]
    return np.cross(centred, np.roll(centred, -1, axis=0)).sum(axis=0) / 2
