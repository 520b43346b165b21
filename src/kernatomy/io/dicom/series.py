"""Read the voxels of a DICOM scan, or of a picture that has no place in the patient."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kernatomy.errors import InputError
from kernatomy.geometry.limits import check_size
from kernatomy.io.dicom.folders import find_stacks, series_files
from kernatomy.io.dicom.kinds import Kind, dicom_kind, folder_or_file
from kernatomy.io.dicom.pixels import stored_values
from kernatomy.io.dicom.reading import opened
from kernatomy.io.dicom.slices import read_planes
from kernatomy.io.dicom.stacks import Stack, between_planes
from kernatomy.io.voxels import Voxels, rescale

_log = logging.getLogger(__name__)


def read(path: Path, all_phases: bool = False) -> Voxels:
    if _is_picture(path):
        return _read_picture(path)
    stacks = find_stacks(path, all_phases)
    grid = stacks[0].grid
    check_size(path, (*grid.shape, len(stacks)), np.int16)
    planes = read_planes([part for stack in stacks for part in stack.slices])
    slices = np.stack(planes, dtype=_common_type(planes), casting="unsafe")
    if not all(stack.even for stack in stacks):
        ends = np.cumsum([len(stack.slices) for stack in stacks])
        slices = np.concatenate([_evenly(*pair) for pair in zip(stacks, np.split(slices, ends[:-1]), strict=True)])
    data = slices.reshape(len(stacks), *grid.shape[::-1], -1).transpose(3, 2, 1, 0, 4)
    return Voxels(data, grid.affine, path, [stack.identity for stack in stacks])


def read_phases(path: Path) -> Voxels:
    return read(path, all_phases=True)


def files(path: Path) -> list[Path]:
    if (path := folder_or_file(path)).is_dir():
        return [member for member in path.rglob("*") if member.is_file()]
    return [path] if _is_picture(path) else series_files(path)


def _common_type(planes: Sequence[np.ndarray]) -> np.dtype:
    """Each slice has its own slope and intercept, after which its type may be wider than its values need."""
    dtype = np.result_type(*{plane.dtype for plane in planes})
    if dtype.kind == "f":
        return np.dtype(np.float32)
    fits = dtype.itemsize > 2 and all(plane.min() >= -(2**15) and plane.max() < 2**15 for plane in planes)
    return np.dtype(np.int16) if fits else dtype


def _evenly(stack: Stack, slices: np.ndarray) -> np.ndarray:
    gaps, step = np.diff(stack.heights), stack.planes[1] - stack.planes[0]
    _log.warning(f"{stack.name} has slices {gaps.min():.3g} to {gaps.max():.3g} mm apart, and is read at {step:.3g} mm")
    return between_planes(slices, stack.heights, stack.planes)


def _is_picture(path: Path) -> bool:
    if dicom_kind(path) is not Kind.PICTURE:
        return False
    with opened(path, Kind.PICTURE, stop_before_pixels=True) as dataset:
        placed = all(dataset.get(name) for name in ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing"))
        return not placed and not dataset.get("PerFrameFunctionalGroupsSequence")


def _read_picture(path: Path) -> Voxels:
    """A radiograph, an ultrasound image or a screen capture. The frames of a film are phases."""
    with opened(path, Kind.PICTURE) as dataset:
        frames = int(dataset.get("NumberOfFrames") or 1)
        if frames > 1 and any(name in dataset for name in ("SliceVector", "SliceLocationVector", "SliceThickness")):
            raise InputError(f"{path} has {frames} slices with no ImagePositionPatient; convert it, as dcm2niix does")
        values = stored_values(dataset, path)
        if not dataset.get("ModalityLUTSequence"):
            values = rescale(
                values, float(dataset.get("RescaleSlope") or 1), float(dataset.get("RescaleIntercept") or 0)
            )
        spacings = (dataset.get(name) for name in ("PixelSpacing", "ImagerPixelSpacing", "ImagePlanePixelSpacing"))
        between_rows, between_columns = map(float, next(filter(None, spacings), (1, 1)))
        return Voxels(values[None].transpose(3, 2, 0, 1, 4), np.diag([between_columns, between_rows, 1, 1]), path)
