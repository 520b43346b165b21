"""NIfTI volumes in one file."""

from pathlib import Path

import numpy as np

from kernatomy.errors import InputError
from kernatomy.geometry.boxes import corners, covering
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.limits import check_size
from kernatomy.io.faults import parsing
from kernatomy.io.files.gzip import open_plain_or_gzip, write_gzip
from kernatomy.io.images.nifti_header import LABELS, RGB, SIZE, TYPES, VECTOR, header_bytes, usual_header
from kernatomy.io.images.nifti_meaning import nifti_voxels
from kernatomy.io.labels import LabelMap
from kernatomy.io.voxels import Voxels, read_array, rescale_labels_too

_SLIGHT_SHEAR = 2e-3  # a cosine that the rounding of a header can give


def read(path: Path) -> Voxels:
    with parsing(path, "a NIfTI volume"), open_plain_or_gzip(path) as file:
        if (header := usual_header(file.read(SIZE))) is None:
            from kernatomy.io.images import neuroimaging

            return neuroimaging.read(path)
        shape, dtype = header["dim"][1 : header["dim"][0] + 1].tolist(), TYPES[int(header["datatype"])]
        check_size(path, shape, dtype)
        file.seek(int(header["vox_offset"]))
        data = read_array(file, shape, dtype)
        file.read(2**20)  # gzip compares its checksum at the end
        return nifti_voxels(rescale_labels_too(data, header["scl_slope"], header["scl_inter"]), header, path)


def storable(grid: Grid) -> Grid:
    """The grid itself or, as ITK would misplace a sheared NIfTI, a rectangular one through the same slices."""
    if np.abs(grid.direction.T @ grid.direction - np.eye(grid.ndim)).max() <= _SLIGHT_SHEAR:
        return grid
    axes, lengths = np.linalg.qr(grid.direction * grid.spacing)
    lattice = Grid([1] * grid.ndim, np.abs(lengths.diagonal()), grid.origin, axes * np.sign(lengths.diagonal()))
    return covering(lattice, corners(grid))


def write(image: Image, path: Path) -> None:
    data, grid = image.data, image.grid
    if data.ndim > grid.ndim + 1:
        raise InputError(f"{path.name}: NIfTI cannot hold a matrix a voxel")
    if data.dtype == np.uint8 and data.shape[grid.ndim :] == (3,):
        data = np.ascontiguousarray(data).view(RGB)[..., 0]
    intent = VECTOR if data.ndim > grid.ndim else LABELS if isinstance(image, LabelMap) else 0
    header = header_bytes(grid, data.dtype, data.shape[grid.ndim :], intent)
    parts = [np.frombuffer(header, np.uint8), data.ravel("F").view(np.uint8)]
    if path.suffix.lower() == ".gz":
        return write_gzip(parts, path)
    with path.open("wb") as file:
        file.writelines(part.data for part in parts)
