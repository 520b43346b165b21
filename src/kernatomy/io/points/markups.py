"""3D Slicer's `.mrk.json`."""

import copy
import json
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from kernatomy.errors import InputError
from kernatomy.io.faults import parsing
from kernatomy.io.points.point_file import Landmarks, PointFile, in_plane, in_space, labels_of
from kernatomy.io.tables.cells import Table
from kernatomy.io.tables.table import read_text
from kernatomy.io.units import millimetres

_SIGNS = {"LPS": (1, 1, 1), "RAS": (-1, -1, 1)}
_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.0.json#"
)


def read(path: Path, ndim: int) -> PointFile:
    with parsing(path, "a markups file of 3D Slicer"):
        document = json.loads(read_text(path))
        controls = _control_points(document, path)
        positions = np.array([_position(control) * scale for control, scale in controls]).reshape(-1, 3)
        labels = [str(control.get("label") or "") for control, _ in controls]
    if not controls:
        raise InputError(f"{path} has no control points")

    def rewrite(points: np.ndarray, file: BinaryIO) -> None:
        _write_document(copy.deepcopy(document), points, file, path)

    others = Table(path, ("label",), (labels,), np.arange(len(labels)) + 1)
    return PointFile(in_plane(positions, ndim), "mm", others, rewrite, True, np.isnan(positions[:, 0]))


def write(points: np.ndarray, like: Landmarks | None, file: BinaryIO) -> None:
    controls = [{"label": label} for label in labels_of(like, len(points))]
    markup = {"type": "Fiducial", "coordinateSystem": "LPS", "controlPoints": controls}
    _write_document({"@schema": _SCHEMA, "markups": [markup]}, points, file, Path(file.name))


def _control_points(document: Any, path: Path) -> list[tuple[dict[str, Any], np.ndarray]]:
    """Each control point, with the factors that turn its position into LPS millimetres."""
    found = []
    for markup in document["markups"]:
        if markup.get("type") in ("ROI", "Plane"):
            raise InputError(f"{path} holds a {markup['type']}, which is more than its points; save it as a point list")
        if (system := markup.get("coordinateSystem", "LPS").strip().upper()) not in _SIGNS:
            raise InputError(f"{path} has the coordinateSystem {system[:20]!r}, which is neither LPS nor RAS")
        units = markup.get("coordinateUnits", "mm")  # a name, or a code whose first part is one
        unit = millimetres(units[0] if isinstance(units, list) else units, "coordinateUnits", path)
        found += [(control, np.multiply(_SIGNS[system], unit)) for control in markup.get("controlPoints", [])]
    return found


def _position(control: dict[str, Any]) -> np.ndarray:
    if control.get("positionStatus") in ("undefined", "preview", "missing") or "position" not in control:
        return np.full(3, np.nan)
    return np.asarray_chkfinite(control["position"], float).reshape(3)


def _write_document(document: Any, points: np.ndarray, file: BinaryIO, path: Path) -> None:
    for (control, scale), point in zip(_control_points(document, path), in_space(points), strict=True):
        placed = np.isfinite(point).all()
        control["position"] = (point / scale).round(6).tolist() if placed else [0.0, 0.0, 0.0]
        if placed or control.get("positionStatus") != "missing":
            control["positionStatus"] = "defined" if placed else "undefined"
    for markup in document["markups"]:
        markup.pop("measurements", None)  # lengths and angles, which Slicer works out again
    file.write(json.dumps(document, indent=2).encode() + b"\n")
