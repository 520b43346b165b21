"""The images of other libraries, in memory: SimpleITK, nibabel and ANTsPy."""

from pathlib import Path
from typing import Any

import numpy as np

from kernatomy.geometry.image import Image
from kernatomy.io.voxels import RAS, Voxels, spatial_affine


def voxels_of(image: Any) -> Voxels | None:
    """None for an object of any other kind. A library is imported only if the object is one of its own."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(image).__mro__}
    if "SimpleITK" in libraries and hasattr(image, "GetPixelID"):
        from kernatomy.io.images.itk import from_sitk

        return from_sitk(image, Path("the SimpleITK image"))
    if "nibabel" in libraries and hasattr(image, "affine"):
        from kernatomy.io.images.neuroimaging import from_nibabel

        return from_nibabel(image)
    if "ants" in libraries and hasattr(image, "has_components"):
        geometry = image.spacing, image.origin, image.direction
        return Voxels.of_itk(image.numpy(), *geometry, Path("the ANTsPy image"))
    return None


def to_nibabel(image: Image) -> Any:
    """A `Nifti1Image`. Vectors lie on the fifth axis, as ITK stores them."""
    import nibabel

    data, shape = image.data, image.grid.shape
    data = data.view(np.uint8) if data.dtype == bool else data
    vectors = data.ndim > len(shape)
    data = data.reshape(*(*shape, 1, 1)[:4], -1) if vectors else data
    out = nibabel.Nifti1Image(data, RAS @ spatial_affine(image.grid.affine), dtype=data.dtype)
    out.header.set_xyzt_units("mm")
    out.header.set_intent("vector" if vectors else "none")
    return out
