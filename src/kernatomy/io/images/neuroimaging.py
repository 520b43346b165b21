"""The volumes that nibabel reads: FreeSurfer, Analyze, MINC, AFNI, PAR/REC, and the rarer kinds of NIfTI."""

from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel.freesurfer.mghformat import MGHHeader

from kernatomy.errors import InputError
from kernatomy.geometry.image import Image
from kernatomy.geometry.limits import check_size, describe_shape
from kernatomy.io.faults import parsing
from kernatomy.io.files.gzip import open_plain_or_gzip
from kernatomy.io.files.hdf5 import check_heaps
from kernatomy.io.images.nifti_meaning import nifti_voxels
from kernatomy.io.voxels import RAS, Voxels, five_axes, read_array, rescale_labels_too

_WHAT = "the kind of volume that its ending says"


def read(path: Path, form: str | None = None) -> Voxels:
    """`form` chooses between a NIfTI file's sform and its qform."""
    if path.suffix.lower() == ".img" and not any(path.with_suffix(ending).exists() for ending in (".hdr", ".HDR")):
        raise InputError(f"{path} has no header; give its size and spacing to `kernatomy convert`, which adds one")
    with parsing(path, _WHAT):
        if path.suffix.lower() in (".mgz", ".mgh"):
            return _read_freesurfer(path)
        if path.suffix.lower() == ".mnc":
            check_heaps(path)
        image: Any = nibabel.load(path, mmap=False)
        if not isinstance(image, nibabel.spatialimages.SpatialImage):
            raise InputError(f"{path} is a {type(image).__name__}, whose values do not lie on a grid of voxels")
        check_size(path, image.shape, image.get_data_dtype())
        return _voxels(image, _scaled(image.dataobj), path, form)


def _read_freesurfer(path: Path) -> Voxels:
    """nibabel's own reading of the voxels takes ten times as long, and a cohort has hundreds of these files."""
    with open_plain_or_gzip(path) as file:
        header = MGHHeader(file.read(90), check=False)  # the part before the voxels
        if header["version"] != 1:
            raise ValueError("it has no such header")
        check_size(path, shape := header.get_data_shape(), header.get_data_dtype())
        file.seek(header.get_data_offset())
        data = read_array(file, shape, header.get_data_dtype())
        file.read(2**24)  # gzip compares its checksum at the end
    return Voxels(five_axes(data, path), RAS @ header.get_affine(), path)


def files(path: Path) -> list[Path]:
    with parsing(path, _WHAT):
        image: Any = nibabel.load(path)
        return [Path(part.filename) for part in image.file_map.values()]


def from_nibabel(image: Any) -> Voxels:
    """An image in memory. Its `affine` counts, as nibabel keeps that apart from the header."""
    path, data = Path(image.get_filename() or "the nibabel image"), image.dataobj
    if isinstance(image.header, nibabel.Nifti1Header):
        image = type(image)(data, image.affine, image.header)
    return _voxels(image, _scaled(data), path, "sform")


def _scaled(stored: Any) -> np.ndarray:
    if type(stored) is nibabel.arrayproxy.ArrayProxy:  # whose own scaling would give float64
        return rescale_labels_too(stored.get_unscaled(), stored.slope, stored.inter)
    return np.asarray(stored)


def _voxels(image: Any, data: np.ndarray, path: Path, form: str | None) -> Voxels:
    header = image.header
    if isinstance(header, nibabel.Nifti1Header):
        return nifti_voxels(data, header, path, form)
    if isinstance(image, nibabel.Minc1Image) and data.ndim == 4:
        data = np.moveaxis(data, 0, -1)  # time comes first
    affine = RAS @ image.affine
    if isinstance(header, nibabel.AnalyzeHeader):
        steps = np.diag([*header["pixdim"][1:4].astype(float), 1])
        plain = nibabel.AnalyzeHeader.from_header(header).get_base_affine()
        affine = steps if np.allclose(image.affine, plain) else affine  # as in ITK, unless SPM has given it a place
    return Voxels(five_axes(data, path), affine, path)


def write(image: Image, path: Path) -> None:
    if image.data.ndim != 3 or image.grid.ndim != 3 or image.data.dtype not in ("u1", "i2", "u2", "i4", "f4"):
        raise InputError(
            f"{path.name}: a FreeSurfer volume cannot hold {describe_shape(image.data.shape)} values of "
            f"{image.data.dtype}; write .nii.gz"
        )
    nibabel.MGHImage(image.data, RAS @ image.grid.affine).to_filename(path)
