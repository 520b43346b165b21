"""3D Slicer's `.fcsv`: settings as comments, and then a row for each markup."""

import re
from pathlib import Path
from typing import BinaryIO

import numpy as np

from kernatomy.errors import InputError
from kernatomy.io.points.point_file import AXES, Landmarks, PointFile, in_plane, in_space, labels_of
from kernatomy.io.tables.rows import write_coordinates
from kernatomy.io.tables.splitting import COMMENTS, split_line, split_rows
from kernatomy.io.tables.table import read_text

_SIGNS = {"LPS": (1, 1, 1), "1": (1, 1, 1), "RAS": (-1, -1, 1), "0": (-1, -1, 1)}
_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
_STATUS = "column 15"  # which Slicer writes, and does not name
_UNPLACED = ["0", "1", "3"]  # undefined, a preview, and skipped


def read(path: Path, ndim: int) -> PointFile:
    text = read_text(path)
    top = comments[0] if (comments := COMMENTS.match(text)) else ""
    settings = {key.lower(): value.strip(" ,") for key, value in re.findall(r"# *(\w+) *=(.*)", top)}
    if (system := settings.get("coordinatesystem", "").strip().upper()) not in _SIGNS:
        raise InputError(f"{path} needs a line '# CoordinateSystem = LPS', or RAS; it has {system or 'none'}")
    header = [name.strip() for name in settings.get("columns", _COLUMNS).split(",")]
    width = len(split_line(text[len(top) :].partition("\n")[0], ","))
    header += [f"column {index + 1}" for index in range(len(header), width)]
    table = split_rows(path, text, len(top), header, ",")
    positions, others = table.numbers(*AXES, allow_nan=True) * _SIGNS[system], table.without(*AXES)
    unplaced = np.isin(table.texts(_STATUS) if _STATUS in table else [""] * len(table), _UNPLACED)
    positions[unplaced] = np.nan

    def rewrite(points: np.ndarray, file: BinaryIO) -> None:
        file.write(top.encode())
        points, columns = in_space(points) * _SIGNS[system], list(others.columns)
        if _STATUS in table:
            lost, at = np.isnan(points).any(axis=1), others.position(_STATUS)
            points[lost], columns[at] = 0, np.where(lost == unplaced, columns[at], np.where(lost, "0", "2")).tolist()
        write_coordinates(points, file, ",", columns, [table.position(axis) for axis in AXES])

    return PointFile(in_plane(positions, ndim), "mm", others, rewrite, True, unplaced)


def write(points: np.ndarray, like: Landmarks | None, file: BinaryIO) -> None:
    file.write(f"# Markups fiducial file version = 5.0\n# CoordinateSystem = LPS\n# columns = {_COLUMNS}\n".encode())
    count, lost = len(points), np.isnan(points).any(axis=1)
    pose_and_flags, empty = [[value] * count for value in "0001110"], [""] * count
    others = [labels_of(None, count), *pose_and_flags, labels_of(like, count), empty, empty]
    others += [np.where(lost, "0", "2").tolist(), ["0"] * count]
    write_coordinates(np.where(lost[:, None], 0, in_space(points)), file, ",", others, at=(1, 2, 3))
