"""NRRD and MetaImage, through SimpleITK."""

import os
import threading
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from kernatomy.errors import InputError
from kernatomy.geometry.image import Image
from kernatomy.io.voxels import Voxels, check_size


class _Silence:
    """Silences ITK's readers, which print pages from C++ before they raise. Several threads can be inside at once."""

    def __init__(self) -> None:
        self._lock, self._inside, self._stderr = threading.Lock(), 0, -1

    def __enter__(self) -> None:
        with self._lock, Path(os.devnull).open("wb") as sink:
            if not self._inside:
                self._stderr = os.dup(2)
                os.dup2(sink.fileno(), 2)
            self._inside += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                os.dup2(self._stderr, 2)
                os.close(self._stderr)


silence = _Silence()


def read(path: Path) -> Voxels:
    kind = "MetaImage" if path.suffix.lower() in (".mha", ".mhd") else "Nrrd"
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    reader.SetImageIO(f"{kind.removesuffix('Image')}ImageIO")
    try:
        with silence:
            reader.ReadImageInformation()
            return _load(reader, path)
    except RuntimeError as error:
        raise InputError(f"{path} is not a whole {kind} file: it, or its data file, is damaged or missing") from error


def _load(reader: sitk.ImageFileReader, path: Path) -> Voxels:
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
        with silence:
            sitk.WriteImage(out, str(path))
    except RuntimeError as error:
        raise InputError(f"{path.name} could not be written: {str(error).splitlines()[-1]}") from error
