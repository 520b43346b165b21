"""3D Slicer's landmarks: `.fcsv` and `.mrk.json`."""

import copy
import csv
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from kernatomy.errors import InputError
from kernatomy.io.points.point_file import AXES, PointFile, write_coordinates
from kernatomy.io.tables.table import Table, parse_rows

_SIGNS = {"LPS": (1, 1, 1), "1": (1, 1, 1), "RAS": (-1, -1, 1), "0": (-1, -1, 1)}
_MILLIMETRES = {"mm": 1.0, "um": 0.001}
_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.0.json#"
)


def read_fcsv(path: Path, text: str, ndim: int) -> PointFile:
    top, rows = re.split(r"^(?![ \t]*(?:#|\n))|\Z", text, maxsplit=1, flags=re.MULTILINE)
    settings = {key.lower(): value.strip(" ,") for key, value in re.findall(r"#\s*(\w+)\s*=(.*)", top)}
    if (system := settings.get("coordinatesystem", "").upper()) not in _SIGNS:
        raise InputError(f"{path} needs a line '# CoordinateSystem = LPS', or RAS; it has {system or 'none'}")
    header = [name.strip() for name in settings.get("columns", _COLUMNS).split(",")]
    width = len(next(csv.reader([rows.partition("\n")[0]]), []))  # Slicer 5 writes more columns than it names
    header += [f"column {index + 1}" for index in range(len(header), width)]
    table = parse_rows(path, rows, header, ",", top.count("\n") + 1)
    positions = table.numbers(*AXES, allow_nan=True) * _SIGNS[system]
    others = table.without(*AXES)

    def rewrite(points: np.ndarray, file: BinaryIO) -> None:
        file.write(top.encode())
        at = [table.position(axis) for axis in AXES]
        write_coordinates(_in_space(points) * _SIGNS[system], file, ",", others.cells.get_columns(), at)

    return PointFile(_in_plane(positions, ndim), "mm", others, rewrite, declared=True)


def read_json(path: Path, text: str, ndim: int) -> PointFile:
    try:
        document = json.loads(text)
        controls = _control_points(document, path)
        positions = np.array([_position(control) * scale for control, scale in controls]).reshape(-1, 3)
        labels = pl.DataFrame({"label": [str(control.get("label", "")) for control, _ in controls]})
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not a markups file of 3D Slicer: {error}") from error
    if not controls:
        raise InputError(f"{path} has no control points")

    def rewrite(points: np.ndarray, file: BinaryIO) -> None:
        _write_document(copy.deepcopy(document), points, file, path)

    others = Table(path, ("label",), labels, np.arange(len(labels)) + 1)
    return PointFile(_in_plane(positions, ndim), "mm", others, rewrite, declared=True)


def write_fcsv(points: np.ndarray, labels: Sequence[str], file: BinaryIO) -> None:
    file.write(f"# Markups fiducial file version = 4.11\n# CoordinateSystem = LPS\n# columns = {_COLUMNS}\n".encode())
    count = len(points)
    pose_and_flags = [pl.Series(np.full(count, value)) for value in (0, 0, 0, 1, 1, 1, 0)]
    empty = pl.Series([""] * count)
    others = [pl.Series(np.arange(count) + 1), *pose_and_flags, pl.Series(labels), empty, empty]
    write_coordinates(_in_space(points), file, ",", others, at=(1, 2, 3))


def write_json(points: np.ndarray, labels: Sequence[str], file: BinaryIO) -> None:
    markup = {"type": "Fiducial", "coordinateSystem": "LPS", "controlPoints": [{"label": label} for label in labels]}
    _write_document({"@schema": _SCHEMA, "markups": [markup]}, points, file, Path(file.name))


def _control_points(document: Any, path: Path) -> list[tuple[dict[str, Any], np.ndarray]]:
    """Each control point, with the factors that turn its position into LPS millimetres."""
    found = []
    for markup in document["markups"]:
        if markup.get("type") in ("ROI", "Plane"):
            raise InputError(f"{path} holds a {markup['type']}, which is more than its points; save it as a point list")
        units = markup.get("coordinateUnits", "mm")
        scale = np.multiply(
            _SIGNS[markup.get("coordinateSystem", "LPS").upper()],
            _MILLIMETRES[units[0] if isinstance(units, list) else units],
        )
        found += [(control, scale) for control in markup.get("controlPoints", [])]
    return found


def _position(control: dict[str, Any]) -> np.ndarray:
    if control.get("positionStatus") in ("undefined", "preview", "missing"):
        return np.full(3, np.nan)
    return np.asarray_chkfinite(control["position"], float).reshape(3)


def _write_document(document: Any, points: np.ndarray, file: BinaryIO, path: Path) -> None:
    for (control, scale), point in zip(_control_points(document, path), _in_space(points), strict=True):
        placed = np.isfinite(point).all()
        control["position"] = (point / scale).round(6).tolist() if placed else [0.0, 0.0, 0.0]
        control["positionStatus"] = "defined" if placed else "undefined"
    for markup in document["markups"]:
        markup.pop("measurements", None)  # lengths and angles, which Slicer works out again
    file.write(json.dumps(document, indent=2).encode() + b"\n")


def _in_plane(positions: np.ndarray, ndim: int) -> np.ndarray:
    """Slicer shows a 2-D picture in the plane z = 0."""
    return positions[:, :2] if ndim == 2 and not (np.abs(positions[:, 2]) > 0.5).any() else positions


def _in_space(points: np.ndarray) -> np.ndarray:
    return np.pad(points, [(0, 0), (0, 3 - points.shape[1])])
