"""NIfTI and FreeSurfer volumes. nibabel reads and makes the headers; their world is RAS."""

import io
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from isal import igzip, isal_zlib
from nibabel.filebasedimages import ImageFileError
from nibabel.freesurfer.mghformat import MGHError, MGHHeader
from nibabel.spatialimages import HeaderDataError
from nibabel.wrapstruct import WrapStructError
from numpy.typing import DTypeLike

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.limits import check_size, describe_shape
from kernatomy.io.files.gzip import write_gzip
from kernatomy.io.voxels import RAS, Voxels, read_array, rescale, spatial_affine

VECTOR, RAS_DISPLACEMENT = 1007, 1006
"""Intent codes. ITK takes the vectors of the first as LPS, and those of the second as RAS."""

_MILLIMETRES = {1: 1000.0, 3: 0.001}  # in a metre and a micron, by unit code
_RGB = np.dtype([("R", "u1"), ("G", "u1"), ("B", "u1")])
_FAULTS: tuple[Any, ...] = (
    ImageFileError,
    HeaderDataError,
    WrapStructError,
    MGHError,
    isal_zlib.error,
    igzip.BadGzipFile,
    EOFError,
    KeyError,
    ValueError,
    OverflowError,
)
_REPAIRS = logging.getLogger(__name__)  # nibabel's own logger prints
_REPAIRS.addHandler(logging.NullHandler())


def read(path: Path) -> Voxels:
    paired = path.suffix.lower() in (".hdr", ".img")
    try:
        with _open(path.with_suffix(".hdr") if paired else path) as file:
            header = _read_header(file, path)
            shape, dtype = header.get_data_shape(), header.get_data_dtype()
            check_size(path, shape, dtype)
            _check_kind(header, path)
            with _open(path.with_suffix(".img")) if paired else file as body:
                body.seek(header.get_data_offset())
                data = read_array(body, shape, dtype)
                body.read(2**20)  # gzip compares its checksum at the end
        slope, intercept = header.get_slope_inter()
        affine = _affine(header)
    except InputError:
        raise
    except _FAULTS as error:
        raise InputError(f"{path} is damaged, or is not a NIfTI or FreeSurfer volume: {error}") from error
    return _voxels(rescale(data, slope or 1, intercept or 0) if not dtype.names else data, header, affine, path)


def from_nibabel(image: Any) -> Voxels:
    """An image in memory. Its `affine` counts, as nibabel keeps that apart from the header."""
    path, header = Path(image.get_filename() or "the nibabel image"), image.header
    if isinstance(header, nibabel.Nifti1Header):
        header = type(image)(image.dataobj, image.affine, header).header
        _check_kind(header, path)
    affine = _affine(header) if isinstance(header, nibabel.Nifti1Header) else RAS @ image.affine
    return _voxels(np.asarray(image.dataobj), header, affine, path)


def _voxels(data: np.ndarray, header: Any, affine: np.ndarray, path: Path) -> Voxels:
    shape = data.shape
    if data.dtype.names:
        data = data[..., None].view(np.uint8).reshape(*(*shape, 1, 1, 1)[:4], -1)
    else:
        data = data.reshape((*shape, 1, 1, 1, 1)[:5])
    if isinstance(header, nibabel.Nifti1Header) and header["intent_code"] == RAS_DISPLACEMENT:
        data = data * np.array([-1, -1, 1], data.dtype)[: data.shape[-1]]
    return Voxels(data, affine, path)


def _open(path: Path) -> Any:
    return igzip.open(path) if path.suffix.lower() in (".gz", ".mgz") else path.open("rb")


def _read_header(file: Any, path: Path) -> Any:
    block = file.read(nibabel.Nifti2Header.sizeof_hdr)
    if path.suffix.lower() in (".mgz", ".mgh"):
        header = MGHHeader(block[:90], check=False)  # the part before the voxels
        if header["version"] != 1:
            raise MGHError("it has no such header")
        return header
    for kind in (nibabel.Nifti1Header, nibabel.Nifti2Header, nibabel.AnalyzeHeader):
        if kind.may_contain_header(block):
            found = kind(block[: kind.sizeof_hdr], check=False)
            found.check_fix(_REPAIRS)
            return found
    raise ImageFileError("it has no such header")


def _check_kind(header: Any, path: Path) -> None:
    shape, dtype = header.get_data_shape(), header.get_data_dtype()
    if len(shape) > 5 or dtype.kind == "c":
        raise InputError(f"{path} holds {describe_shape(shape)} values of {dtype.name}, which is no scan")
    if shape[4:] > (1,):
        from_niftyreg = header.get("intent_name") == b"NREG_TRANS"  # it has ITK's intent code, and RAS positions
        if from_niftyreg or header.get("intent_code") not in (VECTOR, RAS_DISPLACEMENT):
            raise InputError(
                f"{path} holds vectors that its header does not mark as ITK's, so their axes are unknown; "
                f"save them in LPS millimetres with the intent code {VECTOR}"
            )


def _affine(header: Any) -> np.ndarray:
    if isinstance(header, MGHHeader):
        return RAS @ header.get_affine()
    is_nifti = isinstance(header, nibabel.Nifti1Header)
    if is_nifti and (header["sform_code"] or header["qform_code"]):
        affine = RAS @ header.get_best_affine()
    else:  # a file with no orientation lies where ITK's tools put it
        affine = np.diag([*header["pixdim"][1:4].astype(float), 1])
    if is_nifti:
        affine[:3] *= _MILLIMETRES.get(int(header["xyzt_units"]) & 7, 1.0)
    return affine


def header_bytes(grid: Grid, dtype: DTypeLike, components: Sequence[int] = (), intent: int = VECTOR) -> bytes:
    """All that comes before the voxels. Vectors lie on the fifth axis, a volume a component."""
    header = nibabel.Nifti1Header() if max(grid.shape) < 2**15 else nibabel.Nifti2Header()
    header.set_data_dtype(dtype)
    header.set_data_shape((*(*grid.shape, 1, 1)[:4], *components) if components else grid.shape)
    header.set_intent(intent if components else 0)
    affine = RAS @ spatial_affine(grid.affine)
    header.set_qform(affine, "scanner")
    header.set_sform(affine, "scanner")
    header.set_xyzt_units("mm")
    file = io.BytesIO()
    header.write_to(file)
    return file.getvalue()


def write(image: Image, path: Path) -> None:
    data, grid = image.data, image.grid
    if path.suffix.lower() in (".mgz", ".mgh"):
        return _write_freesurfer(image, path)
    if data.dtype == np.uint8 and data.shape[grid.ndim :] == (3,):
        data = np.ascontiguousarray(data).view(_RGB)[..., 0]
    header = header_bytes(grid, data.dtype, data.shape[grid.ndim :])
    parts = [np.frombuffer(header, np.uint8), data.ravel("F").view(np.uint8)]
    if path.suffix.lower() == ".gz":
        return write_gzip(parts, path)
    with path.open("wb") as file:
        file.writelines(part.data for part in parts)


def _write_freesurfer(image: Image, path: Path) -> None:
    if image.data.ndim != 3 or image.grid.ndim != 3 or image.data.dtype not in ("u1", "i2", "u2", "i4", "f4"):
        raise InputError(
            f"{path.name}: a FreeSurfer volume cannot hold {describe_shape(image.data.shape)} values of "
            f"{image.data.dtype}; write .nii.gz"
        )
    nibabel.MGHImage(image.data, RAS @ image.grid.affine).to_filename(path)
