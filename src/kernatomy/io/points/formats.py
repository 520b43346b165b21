"""Read and write landmarks. In memory they are LPS millimetres, whatever the file counts in."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.io.files.atomic import atomic_path
from kernatomy.io.points import markups
from kernatomy.io.points import text as point_text
from kernatomy.io.points.point_file import FIRST_INDEX, PointFile
from kernatomy.io.tables.table import read_text
from kernatomy.registration.quality.landmarks import LandmarkPair

UNITS = ("mm", "index0", "index1")
_WRITTEN = (".csv", ".txt", ".pts", ".fcsv", ".json")
_LABEL_COLUMNS = ("label", "name")


@dataclass(frozen=True, eq=False)
class Landmarks:
    """`points` is (n, d) LPS millimetres. `source` keeps the rest of the file, so that it can be written again."""

    points: np.ndarray
    source: PointFile

    def column(self, *names: str) -> list[str]:
        """The first of these columns that the file has, or nothing."""
        others = self.source.others
        return next((others.texts(name) for name in names if name in others), [])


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
    read = {".fcsv": markups.read_fcsv, ".json": markups.read_json}.get(path.suffix.lower(), point_text.read)
    source = read(path, read_text(path), ndim or 3)
    points, units = source.coordinates, source.units if source.declared else units or source.units
    if (found := points.shape[1]) not in ((ndim,) if ndim else (2, 3)):
        raise InputError(f"{path} has {found} coordinates a point, and the scans are {ndim or '2-D or 3'}-D")
    if units is None:
        raise InputError(
            f"{path} does not say what its numbers count; give --units mm, index0 (voxels from 0, as in Learn2Reg) "
            "or index1 (voxels from 1, as in DIR-Lab)"
        )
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
    ending, source = path.suffix.lower(), like.source if like else None
    if source and ending != source.others.path.suffix.lower():
        source = None
    if not source and ending not in _WRITTEN:
        raise InputError(f"{path}: the name of a landmark file must end in one of {', '.join(_WRITTEN)}")
    if source and source.units in FIRST_INDEX:
        array = _grid_for(path, grid).to_index(array) + FIRST_INDEX[source.units]
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        if source:
            source.rewrite(array, file)
        elif ending == ".csv":
            point_text.write_csv(array, like.source.others if like else None, file)
        elif ending in (".txt", ".pts"):
            (point_text.write_elastix if ending == ".txt" else point_text.write_popi)(array, file)
        else:
            labels = (like and like.column(*_LABEL_COLUMNS)) or [str(row + 1) for row in range(len(array))]
            (markups.write_fcsv if ending == ".fcsv" else markups.write_json)(array, labels, file)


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

    Points pair up row for row or, if both files hold the same distinct labels, by label.
    """
    first = read_points(fixed, fixed_grid, units, ndim=ndim)
    second = read_points(moving, moving_grid, units, ndim=first.points.shape[1])
    if len(first.points) != len(second.points):
        raise InputError(
            f"{fixed} has {len(first.points)} points and {moving} has {len(second.points)}; they must pair up"
        )
    for path, landmarks in ((fixed, first), (moving, second)):
        if (missing := np.flatnonzero(np.isnan(landmarks.points).any(axis=1))).size:
            raise InputError(f"{path}: point {missing[0] + 1} has no position; remove it from both files")
    order, labels = list(range(len(first.points))), first.column(*_LABEL_COLUMNS)
    rows = {label: row for row, label in enumerate(second.column(*_LABEL_COLUMNS))}
    if len(rows) == len(order) and rows.keys() == set(labels):
        order = [rows[label] for label in labels]
    theirs = second.column("group")
    names = first.column("group") or [theirs[row] for row in order if theirs]
    spelling = {name.casefold(): name for name in reversed(names)}
    return LandmarkPair(first.points, second.points[order], tuple(spelling[name.casefold()] for name in names))


def _grid_for(path: Path, grid: Grid | None) -> Grid:
    if grid is None:
        raise InputError(f"{path} counts in voxels, and the grid of its scan is not known; use millimetres")
    return grid
