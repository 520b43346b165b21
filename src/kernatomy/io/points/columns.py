"""Landmarks as columns of text: CSV with a header, ImageJ's and 3D Slicer's tables, elastix's files, and bare rows.

The endings of these files follow no rule, so all are read here.
"""

import re
from pathlib import Path
from typing import BinaryIO

import numpy as np

from kernatomy.errors import InputError
from kernatomy.io.points.point_file import AXES, Landmarks, PointFile
from kernatomy.io.tables.cells import Table, column_key
from kernatomy.io.tables.rows import write_coordinates, write_header
from kernatomy.io.tables.splitting import COMMENTS, find_table
from kernatomy.io.tables.table import no_header, read_text
from kernatomy.io.units import millimetres

_ELASTIX = re.compile(r"\s*(point|index)\s+(\d{1,18})[ \t]*\n", re.IGNORECASE)
# Above bare rows, a title is one cell that starts with a word and does not end in two numbers, as a row would.
_TITLE = r'"?(?!point|index)(?![^\n]* [-\d.]+ +[-\d.]+ *\n)[^\W\d]{4}[^,;\t\n]*[,;\t]*\n|sep=.\n'
_TITLES = re.compile(f"{COMMENTS.pattern}(?:(?:{_TITLE}){COMMENTS.pattern}){{0,20}}", re.IGNORECASE)
_AXIS = re.compile(r"([a-z])(?:[(\[](.*)[)\]]|(mm|cm|[uμ]m|px))?")  # such as x, x (mm) or x_mm
_SIGNS = {"xyz": (1, 1, 1), "xy": (1, 1), "lps": (1, 1, 1), "ras": (-1, -1, 1)}
_SUMMARIES = {"total", "totals", "sum", "mean", "average"}


def read(path: Path, ndim: int) -> PointFile:
    text = read_text(path)
    elastix = _ELASTIX.match(text)
    above = COMMENTS.match(text, elastix.end()) if elastix else _TITLES.match(text)
    top = text[: above.end() if above else 0]
    table = find_table(path, text, lambda names: bool(_axes(names)), len(top))
    if table is None:
        raise InputError(f"{path} has no points") if elastix else no_header(path, text, AXES[:ndim])
    if _axes(list(table.header)):
        return _read_named(table, ndim)
    units = "mm" if path.suffix.lower() == ".pts" else None
    if elastix:
        if len(table) != int(elastix[2]):
            raise InputError(f"{path} announces {elastix[2]} points, and holds {len(table)}")
        units = "mm" if elastix[1].lower() == "point" else "index0"

    def rewrite(coordinates: np.ndarray, file: BinaryIO) -> None:
        file.write(top.encode())
        write_coordinates(coordinates, file, " " if elastix else table.separator)

    return PointFile(table.numbers(*table.header, allow_nan=True), units, table.only([]), rewrite, bool(elastix))


def _axes(header: list[str]) -> dict[str, tuple[str, str]]:
    """The name and the unit of each axis' column, or nothing if this is no header of landmarks."""
    matches = [(name, _AXIS.fullmatch(column_key(name))) for name in header]
    found = {match[1]: (name, match[2] or match[3] or "") for name, match in reversed(matches) if match}
    return next(({axis: found[axis] for axis in axes} for axes in _SIGNS if found.keys() >= set(axes)), {})


def _read_named(table: Table, ndim: int) -> PointFile:
    axes, path = _axes(list(table.header)), table.path
    names, named_units = [name for name, _ in axes.values()], {unit for _, unit in axes.values()} - {""}
    scale = np.multiply(_SIGNS["".join(axes)], [millimetres(unit, name, path) for name, unit in axes.values()])
    if last := _SUMMARIES & {column[-1].casefold().rstrip(":") for column in table.columns}:
        raise InputError(f"{path}, line {table.lines[-1]} is a {last.pop()} and not a landmark; remove it")
    coordinates, unplaced = table.numbers(*names, allow_nan=True) * scale, None
    if "x" not in axes and "defined" in table:  # as 3D Slicer exports its control points
        coordinates[unplaced := np.isin(table.texts("defined"), ["0", "false"])] = np.nan
    if ndim == 2 and not np.nan_to_num(coordinates[:, 2:]).any():  # a z of zero is one more column to pass through
        names, coordinates, scale = names[:2], coordinates[:, :2], scale[:2]
    others = table.without(*names)

    def rewrite(coordinates: np.ndarray, file: BinaryIO) -> None:
        write_header(table.header, file)
        write_coordinates(coordinates / scale, file, ",", others.columns, [table.position(name) for name in names])

    imagej = "" in table.header and [name for name, _ in axes.values()] == ["X", "Y"]  # which numbers its rows
    in_pixels = imagej or any(unit.startswith(("px", "pixel", "voxel")) for unit in named_units)
    declared = not in_pixels and (bool(named_units) or "x" not in axes)
    return PointFile(coordinates, "pixels" if in_pixels else "mm", others, rewrite, declared, unplaced)


def write(points: np.ndarray, like: Landmarks | None, file: BinaryIO) -> None:
    others = like.source.others if like else None
    write_header([*AXES[: points.shape[1]], *(others.header if others else ())], file)
    write_coordinates(points, file, ",", others.columns if others else ())
