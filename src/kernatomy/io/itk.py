"""NRRD and MetaImage, through SimpleITK."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from kernatomy.errors import InputError
from kernatomy.geometry.image import Image
from kernatomy.io.voxels import Voxels, check_size

_stderr_lock = threading.RLock()


@contextmanager
def quietly() -> Iterator[None]:
    """Silence ITK's readers, which print pages from C++ before they raise."""
    with _stderr_lock, Path(os.devnull).open("wb") as sink:
        sys.stderr.flush()
        saved = os.dup(2)
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)


def read(path: Path) -> Voxels:
    kind = "MetaImage" if path.suffix.lower() in (".mha", ".mhd") else "Nrrd"
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    reader.SetImageIO(f"{kind.removesuffix('Image')}ImageIO")
    try:
        with quietly():
            reader.ReadImageInformation()
            return load(reader, path)
    except RuntimeError as error:
        raise InputError(f"{path} is not a whole {kind} file: it, or its data file, is damaged or missing") from error


def load(reader: sitk.ImageFileReader, path: Path) -> Voxels:
    """The voxels of a file whose header has been read."""
    ndim = reader.GetDimension()
    size = (*reader.GetSize(), 1, 1, 1)[:4]
    dtype = sitk.GetArrayFromImage(sitk.Image([1, 1], reader.GetPixelID())).dtype
    check_size(path, (*size, reader.GetNumberOfComponents()), dtype)
    if ndim > 4 or dtype.kind == "c":
        raise InputError(f"{path} holds {ndim} axes of {dtype.name}, which is no scan")
    data = sitk.GetArrayFromImage(reader.Execute()).reshape(*size[::-1], -1).transpose(3, 2, 1, 0, 4)
    space, affine = min(ndim, 3), np.eye(4)
    affine[:space, :space] = (np.reshape(reader.GetDirection(), (ndim, ndim)) * reader.GetSpacing())[:space, :space]
    affine[:space, 3] = reader.GetOrigin()[:space]
    return Voxels(data, affine, path)


def write(image: Image, path: Path) -> None:
    grid = image.grid
    out = sitk.GetImageFromArray(image.reversed().data, isVector=image.data.ndim > grid.ndim)
    out.SetSpacing(grid.spacing.tolist())
    out.SetOrigin(grid.origin.tolist())
    out.SetDirection(grid.direction.ravel().tolist())
    try:
        with quietly():
            sitk.WriteImage(out, str(path))
    except RuntimeError as error:
        raise InputError(f"{path.name} could not be written: {str(error).splitlines()[-1]}") from error
