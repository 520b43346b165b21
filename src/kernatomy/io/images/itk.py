"""NRRD and MetaImage, through SimpleITK."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from kernatomy.errors import InputError
from kernatomy.geometry.image import Image
from kernatomy.geometry.limits import check_size
from kernatomy.io.silence import silence
from kernatomy.io.voxels import Voxels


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
    size = (*reader.GetSize(), 1, 1, 1)[:4]
    dtype = sitk.GetArrayFromImage(sitk.Image([1, 1], reader.GetPixelID())).dtype
    check_size(path, (*size, reader.GetNumberOfComponents()), dtype)
    return from_sitk(reader.Execute(), path)


def from_sitk(image: sitk.Image, path: Path) -> Voxels:
    data, ndim = sitk.GetArrayFromImage(image), image.GetDimension()
    data = data.transpose(*reversed(range(ndim)), *range(ndim, data.ndim))
    return Voxels.of_itk(data, image.GetSpacing(), image.GetOrigin(), image.GetDirection(), path)


def to_sitk(image: Image) -> sitk.Image:
    grid, data = image.grid, image.reversed().data
    out = sitk.GetImageFromArray(data.view(np.uint8) if data.dtype == bool else data, isVector=data.ndim > grid.ndim)
    out.SetSpacing(grid.spacing.tolist())
    out.SetOrigin(grid.origin.tolist())
    out.SetDirection(grid.direction.ravel().tolist())
    return out


def write(image: Image, path: Path) -> None:
    try:
        with silence:
            sitk.WriteImage(to_sitk(image), str(path))
    except RuntimeError as error:
        raise InputError(f"{path.name} could not be written: {str(error).splitlines()[-1]}") from error
