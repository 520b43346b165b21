"""The one door for images, grids and transforms: whatever the user holds goes in, and the core's own type comes out."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.transform import Transform
from kernatomy.io.images.formats import as_scan, read_grid, read_image, read_phases, split_phases
from kernatomy.io.images.objects import voxels_of
from kernatomy.io.link import Link
from kernatomy.io.transforms.chains import TransformChain, read_link

ImageLike = Any
"""A path, an `Image`, a SimpleITK, nibabel or ANTsPy image, or an array."""
TransformLike = Any
"""A path, a `Transform`, a `Registration`, a SimpleITK transform, or a list of those as a chain."""
PathLike = str | os.PathLike[str]


def as_path(value: Any) -> Path | None:
    """The path that `value` is, or None for an object in memory."""
    return Path(value) if isinstance(value, str | os.PathLike) else None


def as_image(image: ImageLike, *, like: Image | Grid | None = None, colour: bool = False) -> Image:
    """A path, an `Image`, a SimpleITK, nibabel or ANTsPy image, or an array, as an `Image`.

    An array has no place in the world. It takes the grid of `like`, or else voxels of 1 mm from the origin.
    Colour becomes luminance, unless `colour` keeps it as a last axis.
    """
    if isinstance(image, Image):
        return image
    if path := as_path(image):
        return read_image(path, colour=colour)
    if voxels := voxels_of(image):
        return as_scan(voxels, colour)
    if not hasattr(image, "__array__") and not isinstance(image, list):
        raise InputError(
            f"a {type(image).__name__} is no image; give a path, an Image, a SimpleITK, nibabel or ANTsPy image, "
            "or an array"
        )
    data = np.asarray(image)
    if like is None and data.ndim not in (2, 3):
        raise InputError(f"an array of shape {data.shape} is no 2-D or 3-D image; give its grid with Image(data, grid)")
    return Image(data, as_grid(like) if like else Grid(data.shape), "the array")


def as_phases(image: ImageLike) -> list[Image]:
    """Each phase of a 4-D scan. Any other image is a list of one."""
    if path := as_path(image):
        return read_phases(path)
    return split_phases(voxels) if (voxels := voxels_of(image)) else [as_image(image)]


def as_field(field: ImageLike) -> Image:
    """A displacement field. The last axis of an array holds its components."""
    from kernatomy.io.transforms.fields import field_of, read_field

    if isinstance(field, np.ndarray):
        return Image(field, Grid(field.shape[:-1]), "the array")
    if path := as_path(field):
        return read_field(path)
    return field_of(voxels) if (voxels := voxels_of(field)) else as_image(field)


def as_grid(grid: Grid | ImageLike) -> Grid:
    """A grid, or that of any image."""
    if path := as_path(grid):
        return read_grid(path)
    return grid if isinstance(grid, Grid) else as_image(grid).grid


def as_list(values: Any) -> list[Any]:
    """One value, or several."""
    return list(values) if isinstance(values, Sequence) and not isinstance(values, str) else [values]


def as_chain(transforms: TransformLike, invert: Collection[int] = (), inverse: bool = False) -> TransformChain:
    """`invert` holds the places, from 1, of the transforms to take backwards. `inverse` then turns the chain round."""
    if isinstance(transforms, TransformChain):
        return TransformChain.of(transforms.steps, invert, inverse)
    return TransformChain.of([_link(part) for part in as_list(transforms)], invert, inverse)


def as_transform(transform: TransformLike) -> Transform:
    return as_chain(transform).transform


def _link(transform: Any) -> Link:
    if path := as_path(transform):
        return read_link(path)
    name = Path("the transform")
    if hasattr(transform, "TransformPoint"):
        from kernatomy.io.transforms.itk import from_sitk

        return Link.of(name, from_sitk(transform, name))
    found = transform if isinstance(transform, Transform) else getattr(transform, "transform", None)
    if not isinstance(found, Transform):
        raise InputError(
            f"a {type(transform).__name__} is no transform; give a path, a Transform, a Registration "
            "or a SimpleITK transform"
        )
    return Link.of(name, found)
