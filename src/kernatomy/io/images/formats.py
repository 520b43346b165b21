"""Read and write images, in the format that a name's ending gives."""

import importlib
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import numpy as np

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.io.dicom.kinds import Kind, dicom_kind, names_dicom
from kernatomy.io.files.atomic import atomic_path
from kernatomy.io.voxels import Voxels

# The module of each format is imported when a file needs it.
_WRITTEN = {
    "nifti": (".nii", ".nii.gz", ".mgz", ".mgh"),
    "itk": (".nrrd", ".nhdr", ".mha", ".mhd"),
    "pictures": (".png", ".jpg", ".jpeg", ".tif", ".tiff"),
}
_READ = _WRITTEN | {"nifti": (*_WRITTEN["nifti"], ".hdr", ".img")}
_ENDINGS = ", ".join(ending for endings in _WRITTEN.values() for ending in endings)
_LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)


def read_image(path: str | Path, *, colour: bool = False) -> Image:
    """A 2-D or 3-D image with the file's data type and order of axes, on a grid in LPS millimetres.

    `path` is a NIfTI, FreeSurfer, NRRD, MetaImage, PNG, JPEG or TIFF file, a folder with one DICOM series, or any file
    of a series. Colour becomes luminance, unless `colour` keeps it as a last axis.
    """
    return as_scan(read_voxels(Path(path)), colour)


def read_phases(path: str | Path) -> list[Image]:
    """Each phase of a 4-D file or DICOM series, in order. Any other image is a list of one."""
    return split_phases(read_voxels(Path(path), all_phases=True))


def as_scan(voxels: Voxels, colour: bool) -> Image:
    if (count := voxels.data.shape[3]) > 1:
        raise InputError(f"{voxels.path} is 4-D, with {count} phases; `kernatomy series` registers such a file")
    return _one_value(voxels.phase(0), colour)


def split_phases(voxels: Voxels) -> list[Image]:
    phases = [_one_value(voxels.phase(index), False) for index in range(voxels.data.shape[3])]
    if len(phases) == 1:
        return phases
    return [replace(phase, name=f"phase {index} of {voxels.path}") for index, phase in enumerate(phases)]


def read_grid(path: str | Path) -> Grid:
    """The grid of any image, field or 4-D file."""
    return read_voxels(Path(path)).phase(0).grid


def write_image(image: Image, path: str | Path) -> None:
    """Write the whole file or nothing. The data type is kept, except that booleans become uint8."""
    path = Path(path)
    check_image_name(path)
    raw = path.with_suffix(".raw")
    if path.suffix.lower() in (".mhd", ".nhdr") and raw.exists() and not path.exists():
        raise InputError(f"{path} would overwrite {raw}, which holds another image's voxels; choose another name")
    data = image.data
    if data.dtype == bool:
        data = data.view(np.uint8)
    elif data.dtype == np.float16:
        data = data.astype(np.float32)
    data = data.astype(data.dtype.newbyteorder("="), copy=False)
    with atomic_path(path) as scratch:
        _module(_format(path, _WRITTEN)).write(Image(data, image.grid, image.name), scratch)


def check_image_name(path: Path) -> None:
    """Raise unless `write_image` can take this name."""
    if not _format(path, _WRITTEN):
        raise InputError(f"{path}: the name of an image must end in one of {_ENDINGS}")


def read_voxels(path: Path, all_phases: bool = False) -> Voxels:
    if not path.exists():
        raise InputError(f"{path}: no such file")
    if dicom_kind(path) is Kind.DOSE:
        dose = _module("dicom.dose").read_dose(path).image
        return Voxels(dose.data[..., None, None], dose.grid.affine, path)
    if path.is_dir() or names_dicom(path) or (not _format(path, _WRITTEN) and dicom_kind(path)):
        return _module("dicom.series").read(path, all_phases)
    if path.suffix.lower() == ".img" and not path.with_suffix(".hdr").exists():
        raise InputError(f"{path} has no header; give its size and spacing to `kernatomy convert`, which adds one")
    if not (name := _format(path, _READ)):
        raise InputError(f"{path} is not an image: it is not DICOM, and its name ends in none of {_ENDINGS}")
    return _module(name).read(path)


def _format(path: Path, formats: dict[str, tuple[str, ...]]) -> str:
    return next((name for name, endings in formats.items() if path.name.lower().endswith(endings)), "")


def _module(name: str) -> ModuleType:
    return importlib.import_module(f"kernatomy.io.{name}" if "." in name else f"kernatomy.io.images.{name}")


def _one_value(image: Image, colour: bool) -> Image:
    data, count = image.data, image.data.shape[-1]
    if count == 1:
        return replace(image, data=data[..., 0])
    if count not in (3, 4) or data.dtype.kind != "u":
        raise InputError(f"{image.name} holds {count} values a voxel, as a displacement field does, and is not a scan")
    if colour:
        return image
    grey = sum(data[..., channel] * weight for channel, weight in enumerate(_LUMINANCE))
    return Image(np.rint(grey).astype(data.dtype), image.grid, image.name)
