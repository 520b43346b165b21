"""Read and write images, in the format that a name's ending gives."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.limits import check_size
from kernatomy.geometry.resample import resample
from kernatomy.io import registry
from kernatomy.io.dicom.kinds import dicom_kind, names_dicom
from kernatomy.io.files.atomic import atomic_path
from kernatomy.io.labels import LabelMap, looks_like_labels, with_legend_of
from kernatomy.io.voxels import Voxels

_log = logging.getLogger(__name__)
_LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)


def read_image(path: str | Path, *, colour: bool = False) -> Image:
    """A 2-D or 3-D image with the file's data type and order of axes, on a grid in LPS millimetres.

    `path` is a NIfTI, FreeSurfer, NRRD, MetaImage, PNG, JPEG or TIFF file, a folder with one DICOM series, or any file
    of a series. Colour becomes luminance. With `colour` it stays, as a last axis, and so do a segmentation's layers.
    """
    return as_scan(read_voxels(Path(path)), colour)


def read_phases(path: str | Path) -> list[Image]:
    """Each phase of a 4-D file or DICOM series, in order. Any other image is a list of one."""
    code = _reader(Path(path))
    return split_phases(getattr(code, "read_phases", code.read)(Path(path)))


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
    return read_voxels(Path(path)).grid()


def write_image(image: Image, path: str | Path) -> None:
    """Write the whole file or nothing. The data type is kept, except that booleans become uint8.

    If the format cannot hold the grid, the image is resampled onto one that it can.
    """
    path, data = Path(path), image.data
    code, raw = check_image_name(path), path.with_suffix(".raw")
    if path.suffix.lower() in (".mhd", ".nhdr") and raw.exists() and not path.exists():
        raise InputError(f"{path} would overwrite {raw}, which holds another image's voxels; choose another name")
    if data.dtype.kind not in "biuf" or data.dtype.itemsize > 8 or image.grid.ndim not in (2, 3):
        raise InputError(f"{image.name} holds {image.grid.ndim}-D values of {data.dtype}, which no scan has")
    if isinstance(image, LabelMap) and data.ndim > image.grid.ndim and path.suffix.lower() not in (".nrrd", ".nhdr"):
        raise InputError(f"{path.name} cannot hold the {data.shape[-1]} layers of {image.name}; write .seg.nrrd")
    dtype = np.uint8 if data.dtype == bool else np.float32 if data.dtype == np.float16 else data.dtype.newbyteorder("=")
    image = replace(image, data=data.astype(dtype, copy=False))
    if (grid := storable_grid(image.grid, path)) is not image.grid:
        image = with_legend_of(image, resample(image, None, grid, labels=looks_like_labels(image)))
    with atomic_path(path) as scratch:
        code.write(image, scratch)


def storable_grid(grid: Grid, path: Path) -> Grid:
    """The grid itself or, with a warning, the nearest one that other tools read rightly from a file of this name."""
    code = check_image_name(path)
    if (found := code.storable(grid) if hasattr(code, "storable") else grid) is not grid:
        check_size(path, found.shape, np.uint8)
        _log.warning(
            f"{path.name} is resampled onto a rectangular grid, as ITK would misplace the sheared one, which a tilted "
            "gantry gives; .nrrd and .mha keep it"
        )
    return found


def check_image_name(path: Path) -> Any:
    """The module that writes an image of this name. Raise if there is none."""
    if not (entry := registry.writer("image", path)):
        raise InputError(f"{path}: the name of an image must end in one of {registry.endings('image', written=True)}")
    return entry.code


def read_voxels(path: Path) -> Voxels:
    return _reader(path).read(path)


def _reader(path: Path) -> Any:
    if not path.exists():
        raise InputError(f"{path}: no such file")
    if entry := registry.reader("image", path):
        return entry.code
    if (kind := dicom_kind(path)) or names_dicom(path):
        raise InputError(f"{path} is {kind.value if kind else 'damaged, or is not DICOM'}; an image is needed")
    raise InputError(f"{path} is not an image: it is not DICOM, and it ends in none of {registry.endings('image')}")


def _one_value(image: Image, colour: bool) -> Image:
    data, count = image.data, image.data.shape[-1]
    if count == 1:
        return replace(image, data=data[..., 0])
    if isinstance(image, LabelMap):
        if not colour:
            raise InputError(f"{image.name} has {count} layers of segments, and one value a voxel is needed")
        return image
    if count not in (3, 4) or data.dtype.kind != "u":
        raise InputError(f"{image.name} holds {count} values a voxel, as a displacement field does, and is not a scan")
    if colour:
        return image
    grey = sum(data[..., channel] * weight for channel, weight in enumerate(_LUMINANCE))
    return replace(image, data=np.rint(grey).astype(data.dtype))
