"""Read and write landmarks. In memory they are LPS millimetres, whatever the file counts in."""

from __future__ import annotations

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.io import registry
from kernatomy.io.files.atomic import atomic_path
from kernatomy.io.points import columns
from kernatomy.io.points.point_file import FIRST_INDEX, Landmarks

if TYPE_CHECKING:
    from kernatomy.registration.quality.landmarks import LandmarkPair

UNITS = ("mm", "index0", "index1")
_FARTHEST = 1e9  # mm
_log = logging.getLogger(__name__)


def read_points(
    path: str | Path, grid: Grid | None = None, units: str | None = None, *, ndim: int | None = None
) -> Landmarks:
    """Read CSV, elastix, POPI, DIR-Lab, Learn2Reg, ImageJ or 3D Slicer landmarks.

    `grid` is that of the scan on which they were picked; voxel indices need it. `units` is "mm", "index0" (Learn2Reg)
    or "index1" (DIR-Lab): bare rows of numbers need it. It does not overrule elastix's and Slicer's own headers.
    """
    path, ndim = Path(path), grid.ndim if grid else ndim
    if units not in (None, *UNITS):
        raise InputError(f"the units {units!r} are none of {', '.join(UNITS)}")
    source = (entry.code if (entry := registry.reader("points", path)) else columns).read(path, ndim or 3)
    points, given, units = source.coordinates, units, source.units if source.declared else units or source.units
    if (found := points.shape[1]) not in ((ndim,) if ndim else (2, 3)):
        others = f"; its other columns are {', '.join(source.others.header)}" * bool(source.others.header)
        raise InputError(f"{path} has {found} coordinates a point, and the scans are {ndim or '2-D or 3'}-D{others}")
    if (far := np.abs(points) > _FARTHEST).any():
        line = source.others.lines[far.any(axis=1).argmax()]
        raise InputError(f"{path}, line {line}: {points[far][0]:g} is too large to be a coordinate")
    if units is None:
        raise InputError(
            f"{path} does not say what its numbers count; give --units mm, index0 (voxels from 0, as in Learn2Reg) "
            "or index1 (voxels from 1, as in DIR-Lab)"
        )
    like_imagej = found == 2 and "" in source.others.header and units == "mm" and not given
    if like_imagej and grid and not grid.matches(Grid(grid.shape)):
        _log.warning(f"{path} is read as millimetres; if it counts pixels, as ImageJ's do, give --units index0")
    if units == "pixels" and grid is None:
        units = "mm"  # a picture's pixels are its world
    if units in FIRST_INDEX:
        points = _grid_for(path, grid).to_world(points - FIRST_INDEX[units])
    return Landmarks(points, replace(source, units=units))


def write_points(points: ArrayLike, path: str | Path, like: Landmarks | None = None, grid: Grid | None = None) -> None:
    """Write (n, d) LPS millimetres as .csv, .txt (elastix), .pts (POPI), .fcsv or .mrk.json.

    Row for row, the points take the other columns of `like`, or its labels where the format holds no more. If `path`
    has the ending of that file, they also take its layout and units; voxel indices are then those of `grid`.
    """
    path, array = Path(path), np.asarray(points, float)
    if array.shape[1:] not in ((2,), (3,)) or (like and like.points.shape != array.shape):
        raise InputError(f"points of shape {array.shape} must be {like.points.shape if like else '(n, 2) or (n, 3)'}")
    entry, source = registry.writer("points", path), like.source if like else None
    if source and path.suffix.lower() != source.others.path.suffix.lower():
        source = None
    if not source and not entry:
        raise InputError(f"{path}: the name of a landmark file must end in one of {registry.endings('points', True)}")
    if source and source.units in FIRST_INDEX:
        array = _grid_for(path, grid).to_index(array) + FIRST_INDEX[source.units]
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        if source:
            source.rewrite(array, file)
        elif entry:
            entry.code.write(array, like, file)


def read_landmark_pair(
    fixed: str | Path,
    moving: str | Path,
    fixed_grid: Grid | None = None,
    moving_grid: Grid | None = None,
    units: str | None = None,
    *,
    ndim: int | None = None,
) -> LandmarkPair:
    """Two landmark files as pairs of points, with the groups of a column `group` if either file has one.

    Points pair up row for row or, if both files hold the same distinct labels, by label. A pair with a markup that was
    never placed is left out.
    """
    from kernatomy.registration.quality.landmarks import LandmarkPair

    first = read_points(fixed, fixed_grid, units, ndim=ndim)
    second = read_points(moving, moving_grid, units, ndim=first.points.shape[1])
    if len(first.points) != len(second.points):
        raise InputError(
            f"{fixed} has {len(first.points)} points and {moving} has {len(second.points)}; they must pair up"
        )
    for path, landmarks in ((fixed, first), (moving, second)):
        if landmarks.source.unplaced is None and (missing := np.flatnonzero(np.isnan(landmarks.points).any(1))).size:
            raise InputError(f"{path}: point {missing[0] + 1} has no position; remove it from both files")
    order, labels = np.arange(len(first.points)), first.labels
    rows = {label: row for row, label in enumerate(second.labels)}
    if len(rows) == len(order) and rows.keys() == set(labels):
        order = np.array([rows[label] for label in labels])
    placed = np.flatnonzero(~np.isnan(first.points + second.points[order]).any(axis=1))
    if not placed.size:
        raise InputError(f"no landmark is placed in both {fixed} and {moving}")
    if count := len(order) - len(placed):
        _log.warning(f"{count} of {len(order)} landmarks are not placed in both {fixed} and {moving}, and are left out")
    ours, theirs = first.column("group"), second.column("group")
    names = [ours[row] if ours else theirs[order[row]] for row in placed] if ours or theirs else []
    spelling = {name.casefold(): name for name in reversed(names)}
    groups = tuple(spelling[name.casefold()] for name in names)
    return LandmarkPair(first.points[placed], second.points[order[placed]], groups)


def _grid_for(path: Path, grid: Grid | None) -> Grid:
    if grid is None:
        raise InputError(f"{path} counts in voxels, and the grid of its scan is not known; use millimetres")
    return grid
