"""NRRD, with 3D Slicer's segmentations and sequences. pynrrd parses the fields and decodes the voxels."""

import re
from pathlib import Path
from typing import Any, BinaryIO

import nrrd
import numpy as np

from kernatomy.errors import InputError
from kernatomy.geometry.image import Image
from kernatomy.geometry.limits import check_size
from kernatomy.io.faults import parsing
from kernatomy.io.images.text_headers import data_files, is_modeling, numbers, write_with_header
from kernatomy.io.labels import LabelMap, Legend, Segment
from kernatomy.io.units import millimetres
from kernatomy.io.voxels import Voxels, five_axes

_SIGNS = {"right-anterior-superior": (-1, -1, 1), "ras": (-1, -1, 1), "left-anterior-superior": (1, -1, 1)}
_SIGNS |= {"las": (1, -1, 1), "left-posterior-superior": (1, 1, 1), "lps": (1, 1, 1)}
_SIGNS |= dict.fromkeys(["", "scanner-xyz", "3d-right-handed", "3d-left-handed"], (1, 1, 1))  # no anatomy is named
_IN_SPACE = "domain", "space", "???", "none"
_CASELESS = "type", "encoding", "endian", "space", "kinds", "centerings"
_SPELLINGS = {"centers": "centerings", "axismins": "axis mins", "axismaxs": "axis maxs", "datafile": "data file"}
_STALE = re.compile(r"Segment\d+_Extent|Segmentation_(ReferenceImageExtentOffset|ConversionParameters)")  # of one grid


def read(path: Path) -> Voxels:
    with parsing(path, "a NRRD file"), path.open("rb") as file:
        header, notes, parts = _read_header(file, path)
        legend = _legend(notes) if "Segment0_Name" in notes or ".seg." in path.name.lower() else None
        space, phases, components = _axes(header, notes, legend is not None, path)
        sizes = header["sizes"].tolist()
        shape = [*(*(sizes[axis] for axis in space), 1, 1)[:3], *(sizes[axis] for axis in phases + components)]
        wide = re.search("64|double|long", header["type"]), re.search("32|float|int$", header["type"])
        check_size(path, shape, "u8" if wide[0] else "u4" if wide[1] else "u2")
        data = _read_data(header, file, parts).transpose(space + phases + components)
        data = five_axes(data.reshape(*shape[:3], sizes[phases[0]] if phases else 1, -1), path)
        to_lps = _to_lps(header, path)
        voxels = Voxels(data, _affine(header, space, to_lps, path), path, (), legend, is_modeling(notes, path))
        if legend or not components:
            return voxels
        if "sample units" in header:
            to_lps = np.sign(to_lps) * millimetres(header["sample units"].strip('"'), "sample units", path)
        frame = _spatial(header["measurement frame"].T) if "measurement frame" in header else np.eye(3)
        return voxels.with_lps_vectors(to_lps @ frame, header["kinds"][components[0]] == "point")


def files(path: Path) -> list[Path]:
    with parsing(path, "a NRRD file"), path.open("rb") as file:
        return [path, *_read_header(file, path)[2]]


def _read_header(file: BinaryIO, path: Path) -> tuple[dict[str, Any], dict[str, str], list[Path]]:
    """The fields, the free `key:=value` pairs and the data files. pynrrd would drop the accents from a name."""
    magic, fields, notes, parts = file.readline(20).decode().strip(), [], {}, []
    if not magic.startswith("NRRD"):
        raise ValueError("it does not begin with NRRD")
    while line := file.readline(2**24).decode(errors="surrogateescape").strip():
        if line.startswith("#"):
            continue
        name, mark, value = (part.strip() for part in re.split("(:=?)", line + ":" * (":" not in line), maxsplit=1))
        if mark == ":=":
            notes[name] = value
        elif (name := _SPELLINGS.get(name.lower(), name.lower())) == "data file":
            listed = file.read().decode(errors="surrogateescape").splitlines() if value.startswith("LIST") else []
            parts = data_files(value, listed, path)
        else:
            value = re.sub(r" *([(,]) *| +(?=\))", r"\1", value).replace(")(", ") (").replace("none(", "none (")
            fields.append(f"{name}: {value.lower() if name in _CASELESS else value}")
    header = nrrd.read_header([magic, *fields])
    header.setdefault("kinds", ["???"] * len(header["sizes"]))
    return header, notes, parts


def _read_data(header: dict[str, Any], file: BinaryIO, parts: list[Path]) -> np.ndarray:
    """Each of several data files holds an equal run of the voxels."""
    if len(parts) < 2:
        return nrrd.read_data(header | ({"data file": str(parts[0].absolute())} if parts else {}), file)
    each = header | {"dimension": 1, "sizes": header["sizes"].prod(keepdims=True) // len(parts)}
    return np.concatenate([_read_data(each, file, [part]) for part in parts]).reshape(header["sizes"], order="F")


def _axes(header: dict[str, Any], notes: dict[str, str], layers: bool, path: Path) -> tuple[list[int], ...]:
    """The axes in space, that of the phases and that of the components. Each of the last two may be absent."""
    kinds, sizes = header["kinds"], header["sizes"]
    if "space directions" in header:
        space = [axis for axis, step in enumerate(header["space directions"]) if np.nan_to_num(step[:3]).any()]
    else:
        space = [axis for axis, kind in enumerate(kinds) if kind in _IN_SPACE]
    sequence = any(re.match(r"MultiVolume|DWMRI|axis \d index", key) for key in notes)

    def holds_components(axis: int) -> bool:
        if kinds[axis] not in (*_IN_SPACE, "list"):
            return kinds[axis] != "time"
        vectors = axis == 0 and sizes[axis] == len(space) and header["type"] in ("float", "double")
        return layers or (vectors and not sequence)

    others = [axis for axis in range(len(sizes)) if axis not in space[:3]]
    components = [axis for axis in others if holds_components(axis)]
    if len(components) > 1 or len(others) > len(components) + 1:
        raise InputError(f"{path} has axes of the kinds {' '.join(kinds)}; a scan has three in space and one in time")
    return space[:3], [axis for axis in others if axis not in components], components


def _to_lps(header: dict[str, Any], path: Path) -> np.ndarray:
    """The matrix from the file's space, in its units, to LPS millimetres."""
    if (space := re.sub("-time$|(?<=^..s)t$", "", header.get("space", ""))) not in _SIGNS:
        raise InputError(f"{path} has the space {space[:40]!r}, which NRRD does not define")
    units = [millimetres(unit, "space units", path) for unit in header.get("space units", [])[:3]]
    return np.diag(np.multiply(_SIGNS[space], (*units, 1, 1, 1)[:3]))


def _affine(header: dict[str, Any], space: list[int], to_lps: np.ndarray, path: Path) -> np.ndarray:
    affine = np.eye(4)
    if "space directions" in header:
        affine[:3, :3] = _spatial(header["space directions"][space].T)
    else:  # the older way, an axis at a time
        unknown = [np.nan] * len(header["sizes"])
        centres = header.get("centerings", unknown)
        for place, axis in enumerate(space):
            low, high, step = (header.get(name, unknown)[axis] for name in ("axis mins", "axis maxs", "spacings"))
            cell = centres[axis] != "node"
            step = np.nan_to_num((high - low) / (header["sizes"][axis] - 1 + cell) if np.isnan(step) else step, nan=1)
            unit = millimetres(header["units"][axis], "units", path) if "units" in header else 1
            affine[place, [place, 3]] = unit * step, unit * np.nan_to_num(low + cell * step / 2)
    if "space origin" in header:
        affine[:3, 3] = (*np.nan_to_num(header["space origin"]), 0, 0)[:3]
    affine[:3] = to_lps @ affine[:3]
    return affine


def _spatial(columns: np.ndarray) -> np.ndarray:
    """The 3 × 3 part in space of a matrix of 2 to 4 axes."""
    matrix, part = np.eye(3), columns[:3, :3]
    matrix[: part.shape[0], : part.shape[1]] = part
    if part.shape == (3, 2):
        matrix[:, 2] = (normal := np.cross(*part.T)) / np.linalg.norm(normal)
    return matrix


def _legend(notes: dict[str, str]) -> Legend:
    """Before version 4.11, Slicer gave each segment a layer of its own and the label 1, and did not say so."""
    named = [(found[1], name) for key, name in notes.items() if (found := re.fullmatch(r"Segment(\d+)_Name", key))]
    segments = [
        Segment(name, int(notes.get(f"Segment{n}_Layer", n)), int(notes.get(f"Segment{n}_LabelValue", 1)))
        for n, name in named
    ]
    return Legend(tuple(segments), {key: value for key, value in notes.items() if key.startswith("Segment")})


def write(image: Image, path: Path) -> None:
    """pynrrd's own writer stamps the time into the file, and takes no accents."""
    grid, dtype = image.grid, image.data.dtype
    components = image.data.shape[grid.ndim :]
    legend = image.legend if isinstance(image, LabelMap) else Legend()
    kinds = ["list" if isinstance(image, LabelMap) else "vector"] * len(components) + ["domain"] * grid.ndim
    steps = ["none"] * len(components) + [f"({numbers(step, ',')})" for step in grid.affine[:-1, :-1].T]
    extent = " ".join(f"0 {length - 1}" for length in grid.shape)
    detached = path.suffix.lower() == ".nhdr"
    header = [
        "NRRD0004",
        f"type: { {'float32': 'float', 'float64': 'double'}.get(dtype.name, dtype.name) }",
        f"dimension: {image.data.ndim}",
        "space: left-posterior-superior" if grid.ndim == 3 else "space dimension: 2",
        f"sizes: {numbers(np.array([*components[::-1], *grid.shape]))}",
        f"space directions: {' '.join(steps)}",
        f"kinds: {' '.join(kinds)}",
        "endian: little",
        "encoding: raw",
        f"space origin: ({numbers(grid.origin, ',')})",
        *(f"{key}:={value}" for key, value in legend.fields.items() if not _STALE.fullmatch(key)),
        *(f"{key[:-4]}Extent:={extent}" for key in legend.fields if re.fullmatch(r"Segment\d+_Name", key)),
        f"data file: {path.with_suffix('.raw').name}" if detached else "",
    ]
    write_with_header(header, image, path, path.with_suffix(".raw") if detached else path)
