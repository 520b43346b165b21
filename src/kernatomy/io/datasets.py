"""The POPI model and DIR-Lab's 4DCT cases, found in a folder as their downloads unpack."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.io.images.bare import read_bare_image
from kernatomy.io.images.formats import read_grid, read_image
from kernatomy.io.points.formats import read_landmark_pair
from kernatomy.registration.quality.landmarks import LandmarkPair

POPI_SHAPE = 482, 360, 141
_POPI_POINTS = 40  # the 41st marks an artefact
_POPI_REFERENCE = "1"
_SCAN = r"\.(?:mhd|mha|nrrd|nii|nii\.gz)"

DIRLAB_GRIDS = {
    number: Grid((side, side, slices), (pixel, pixel, 2.5))
    for number, (side, slices, pixel) in enumerate(
        [
            *[(256, 94, 0.97), (256, 112, 1.16), (256, 104, 1.15), (256, 99, 1.13), (256, 106, 1.10)],
            *[(512, slices, 0.97) for slices in (128, 136, 128, 128, 120)],
        ],
        1,
    )
}
_DIRLAB_OFFSET = 1024  # its files hold Hounsfield units plus about this

Reader = Callable[[], Image]


@dataclass(frozen=True, eq=False)
class Entry:
    """One pair. Its scans are read when they are called. `phases` are the cycle's scans but the fixed one."""

    name: str
    grid: Grid
    fixed: Reader
    moving: Reader
    phases: tuple[Reader, ...]
    landmarks: LandmarkPair


def find_dataset(folder: Path) -> tuple[str, list[Entry]]:
    """The name of the set, POPI or DIR-Lab, and the pairs that are there, at any depth."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder; unpack the download, and name its folder")
    files = sorted(path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("."))
    found = [(name, entries) for name, entries in (("POPI", _popi(files)), ("DIR-Lab", _dirlab(files))) if entries]
    if len(found) != 1:
        raise InputError(
            f"{folder} holds {'both' if found else 'neither'} of POPI (10-P.mhd, 10-Landmarks.pts, and so on) and "
            "DIR-Lab (case1_T00_s.img, Case1_300_T00_xyz.txt, and so on); name a folder with one of them"
        )
    return found[0]


def _popi(files: list[Path]) -> list[Entry]:
    scans, points = _named(files, rf"(\d)0[-_]P{_SCAN}"), _named(files, r"(\d)0[-_]Landmarks\.pts")
    if not points:  # a converted copy, such as phase_10.nii.gz beside phase_10.csv
        points = _named(files, r"(?:.*\D)?(\d)0\.csv")
        stems = "|".join(re.escape(path.stem[:-2]) for path in points.values())
        scans = _named(files, rf"(?:{stems})(\d)0{_SCAN}")
    if not scans or not points:
        return []
    _require(scans, points, {(_POPI_REFERENCE,), *points}, "POPI's phase {}0")
    read: dict[tuple[str, ...], Reader] = {key: partial(read_image, path) for key, path in sorted(scans.items())}
    reference, entries = (_POPI_REFERENCE,), []
    fixed, grid = read.pop(reference), read_grid(scans[reference])
    for key in sorted(points.keys() - {reference}):
        pair = read_landmark_pair(points[reference], points[key], grid, read_grid(scans[key]))
        pair = LandmarkPair(pair.fixed[:_POPI_POINTS], pair.moving[:_POPI_POINTS])
        entries.append(Entry(key[0], grid, fixed, read[key], tuple(read.values()), pair))
    return entries


def _dirlab(files: list[Path]) -> list[Entry]:
    scans = _named(files, r"case(10|[1-9])_T(\d)0(?:_s|-ssm)?\.img")
    points = _named(files, r"case(10|[1-9])_(?:dirLab)?300_T([05])0_xyz\.txt")
    entries = []
    for case in sorted({key[0] for key in (*scans, *points)}, key=int):
        inhale, exhale, grid = (case, "0"), (case, "5"), DIRLAB_GRIDS[int(case)]
        _require(scans, points, {inhale, exhale}, "DIR-Lab's case {}, phase T{}0")
        read = {key: partial(_read_dirlab, path, grid) for key, path in sorted(scans.items()) if key[0] == case}
        pair = read_landmark_pair(points[inhale], points[exhale], grid, grid, "index1")
        entries.append(Entry(case, grid, read.pop(inhale), read[exhale], tuple(read.values()), pair))
    return entries


def _read_dirlab(path: Path, grid: Grid) -> Image:
    return Image(read_bare_image(path, grid).data - _DIRLAB_OFFSET, grid, str(path))


def _named(files: list[Path], pattern: str) -> dict[tuple[str, ...], Path]:
    """The files whose names match, by the pattern's groups."""
    found: dict[tuple[str, ...], Path] = {}
    for path in files:
        match = re.fullmatch(pattern, path.name, re.IGNORECASE)
        if match and found.setdefault(match.groups(), path) != path:
            raise InputError(f"{found[match.groups()]} and {path} are of the same phase; name a folder with one copy")
    return found


def _require(scans: dict, points: dict, keys: set[tuple[str, ...]], what: str) -> None:
    for key in sorted(keys):
        for kind, files in (("scan", scans), ("landmarks", points)):
            if key not in files:
                raise InputError(f"the folder lacks the {kind} of {what.format(*key)}")
