"""SimpleITK's images, in memory."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from kernatomy.geometry.image import Image
from kernatomy.io.voxels import Voxels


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
