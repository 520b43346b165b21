"""DICOM scans: a folder with one series, or any one file of a series."""

import itertools
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from kernatomy.compute.threads import thread_map
from kernatomy.errors import InputError
from kernatomy.geometry.limits import check_size
from kernatomy.io.dicom.kinds import Kind, dicom_kind, names_dicom
from kernatomy.io.dicom.stacks import Slice, Stack, sort_slices
from kernatomy.io.silence import silence
from kernatomy.io.voxels import Voxels

MAX_FILES = 50_000
_LISTED = 12
# Per cent of the breathing cycle, temporal position, trigger time and echo number.
_PHASE_TAGS = ("0020|9241", "0020|0100", "0018|1060", "0018|0086")


def read(path: Path, all_phases: bool = False) -> Voxels:
    stacks = _find_stacks(path, all_phases)
    grid = stacks[0].grid
    check_size(path, (*grid.shape, len(stacks)), np.int16)
    with silence:
        planes = thread_map(lambda part: part.read(), [part for stack in stacks for part in stack.slices])
    data = np.stack(planes, dtype=_common_type(planes), casting="unsafe").reshape(len(stacks), *grid.shape[::-1])
    return Voxels(data.T[..., None], grid.affine, path)


def find_scan(path: Path) -> Stack:
    """The slices that `path` stands for, from their headers alone."""
    return _find_stacks(path, False)[0]


def series_files(path: Path) -> list[Path]:
    """The files of the series that a slice belongs to, with all of its phases."""
    return sorted({part.path for part in _series_beside(path, _read_headers([path]))} | {path})


def _series_beside(path: Path, named: Sequence[Slice]) -> list[Slice]:
    return [part for part in _read_headers(sorted(path.parent.iterdir())) if named and part.series == named[0].series]


def _find_stacks(path: Path, all_phases: bool) -> list[Stack]:
    if not path.exists():
        raise InputError(f"{path}: no such file")
    if path.is_dir():
        files = sorted(itertools.islice(path.rglob("*"), MAX_FILES + 1))
        if len(files) > MAX_FILES:
            raise InputError(f"{path} holds more than {MAX_FILES:,} files, the limit; name the folder of one series")
        stacks = sort_slices(_read_headers(files), str(path))
    elif (kind := dicom_kind(path)) in (Kind.SLICE, Kind.VOLUME):
        named = _read_headers([path])
        series = _series_beside(path, named) if kind is Kind.SLICE else []
        chosen = {part.identity for part in named}
        stacks = sort_slices([*series, *named], str(path))
        if not all_phases:
            stacks = [stack for stack in stacks if any(part.identity in chosen for part in stack.slices)]
    else:
        raise InputError(f"{path} is {kind.value if kind else 'not DICOM'}; a DICOM CT, MR or PET scan is needed")
    if not stacks:
        raise InputError(f"{path} holds no DICOM slices of a CT, MR or PET scan")
    first = stacks[0]
    if len(stacks) > 1 and not (
        all_phases and all(s.slices[0].series == first.slices[0].series and s.grid.matches(first.grid) for s in stacks)
    ):
        raise InputError(_how_to_choose(path, stacks))
    return stacks


def _how_to_choose(path: Path, stacks: Sequence[Stack]) -> str:
    if len({stack.slices[0].path for stack in stacks}) == 1:
        return f"{path} is 4-D, with {len(stacks)} phases; `kernatomy series` registers such a file"
    listed = [f"{s.slices[0].path} ({s.slices[0].description!r}, {len(s.slices)} slices)" for s in stacks[:_LISTED]]
    more = "; and more" if len(stacks) > _LISTED else ""
    return f"{path} holds {len(stacks)} scans; to choose one, name any of its files: {'; '.join(listed)}{more}"


def _read_headers(files: Sequence[Path]) -> list[Slice]:
    with silence:
        return [part for parts in thread_map(_read_header, files) for part in parts]


def _read_header(path: Path) -> list[Slice]:
    kind = dicom_kind(path)
    if kind is Kind.VOLUME:
        from kernatomy.io.dicom.multiframe import read_frames

        return read_frames(path)
    if kind is None and names_dicom(path) and path.is_file() and not path.name.startswith("."):
        raise InputError(f"{path} is damaged, or is not DICOM")  # were it the last slice, no gap would show
    if kind is not Kind.SLICE:
        return []
    reader = sitk.ImageFileReader()
    reader.SetImageIO("GDCMImageIO")
    reader.SetFileName(str(path))

    def text(tag: str) -> str:
        return reader.GetMetaData(tag).strip(" \0") if reader.HasMetaDataKey(tag) else ""

    def numbers(tag: str, count: int) -> tuple[float, ...]:
        return tuple(np.array(text(tag).split("\\"), float).reshape(count).tolist())

    try:
        reader.ReadImageInformation()
        if "LOCALIZER" in text("0008|0008") or reader.GetNumberOfComponents() > 1:
            return []
        found = Slice(
            path,
            uid=text("0008|0018"),
            series=text("0020|000e"),
            description=text("0008|103e"),
            size=reader.GetSize()[:2],
            spacing=numbers("0028|0030", 2)[::-1],
            orientation=numbers("0020|0037", 6),
            position=numbers("0020|0032", 3),
            phase=tuple(float(text(tag).partition("\\")[0] or 0) for tag in _PHASE_TAGS),
            number=float(text("0020|0013") or 0),
            read=partial(_read_pixels, reader),
        )
    except (RuntimeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or lacks the position, orientation or spacing of its slice") from error
    if "MOSAIC" in text("0008|0008") or reader.GetSize()[2] > 1:
        raise InputError(f"{path} packs several slices into one; convert the series to NIfTI first, as dcm2niix does")
    return [found]


def _read_pixels(reader: sitk.ImageFileReader) -> np.ndarray:
    try:
        return sitk.GetArrayFromImage(reader.Execute())[0]
    except RuntimeError as error:
        raise InputError(f"{reader.GetFileName()} is damaged: its pixels cannot be read") from error


def _common_type(planes: Sequence[np.ndarray]) -> np.dtype:
    """Each slice has its own slope and intercept, after which its type may be wider than its values need."""
    dtype = np.result_type(*{plane.dtype for plane in planes})
    if dtype.kind == "f":
        return np.dtype(np.float32)
    fits = dtype.itemsize > 2 and all(plane.min() >= -(2**15) and plane.max() < 2**15 for plane in planes)
    return np.dtype(np.int16) if fits else dtype
