"""PNG, JPEG and TIFF. They count in pixels, x to the right and y down, whatever their dots per inch."""

import logging
import re
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageOps

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.limits import check_size, describe_shape
from kernatomy.io.faults import parsing
from kernatomy.io.labels import LabelMap, Legend, looks_like_labels
from kernatomy.io.voxels import Voxels

_PLAIN_MODES = {"L": "u1", "P": "u1", "RGB": "u1", "RGBA": "u1", "I;16": "u2", "I;16B": "u2", "I": "i4", "F": "f4"}
_GREY_TYPES = {"JPEG": ("u1",), "PNG": ("u1", "u2"), "TIFF": ("u1", "u2", "i2", "i4", "f4")}
_OPTIONS: dict[str, Any] = {"JPEG": {"quality": 95}, "PNG": {"compress_level": 1}}
_DESCRIPTION = 270  # the TIFF tag in which ImageJ and OME say what the pages are
_log = logging.getLogger(__name__)


def read(path: Path) -> Voxels:
    """A picture is turned as its EXIF orientation says. The pages of a TIFF file are the slices of a volume."""
    with parsing(path, "a PNG, JPEG or TIFF picture"), path.open("rb") as file:
        try:
            picture: Any = PIL.Image.open(file, formats=list(_GREY_TYPES))
        except PIL.Image.DecompressionBombError as error:
            limit = 2 * (PIL.Image.MAX_IMAGE_PIXELS or 0)
            raise InputError(f"{path} has more than {limit:,} pixels, the limit; crop or downsample it") from error
        except PIL.UnidentifiedImageError as error:
            raise ValueError("its header or its type of pixel is unknown") from error
        count = picture.n_frames if picture.format == "TIFF" else 1
        mode = picture.mode if picture.mode in _PLAIN_MODES else "L" if picture.mode in ("1", "LA") else "RGB"
        size, palette, pages = picture.size, picture.getpalette() if mode == "P" else None, []
        check_size(path, (*size, count, PIL.Image.getmodebands(mode)), _PLAIN_MODES[mode])
        described = str(picture.tag_v2.get(_DESCRIPTION)) if count > 1 else ""
        for index in range(count):
            picture.seek(index)
            if picture.size == size:  # the others are thumbnails, or a slide's coarser levels
                PIL.ImageOps.exif_transpose(picture, in_place=True)
                pages.append(np.asarray(picture if picture.mode == mode else picture.convert(mode), _PLAIN_MODES[mode]))
        for name, length in re.findall(r'\b(channels|frames|SizeC|SizeT)="?(\d+)', described):
            if int(length) > 1 and not (mode.startswith("RGB") and name == "SizeC") and int(length) != len(pages):
                raise InputError(f"{path} has {name}={length}, so its pages are not one stack; save one stack a file")
        if found := re.search(r"\b(spacing|PhysicalSizeZ)=", described):
            _log.warning(f"{path} is read in pixels, without its {found[1]}; save it as NRRD to keep its calibration")
        data = np.stack(pages).reshape(len(pages), *pages[0].shape[:2], 1, -1).transpose(2, 1, 0, 3, 4)
        return _with_palette(data, palette, path) if palette else Voxels(data, np.eye(4), path)


def _with_palette(indices: np.ndarray, palette: list[int], path: Path) -> Voxels:
    """The indices of a label map are its labels. Those of any other picture stand for their colours."""
    colours = np.resize(np.array(palette, np.uint8), (256, 3))
    grey = (colours == colours[:, :1])[np.unique(indices)].all()
    if not grey and looks_like_labels(Image(indices[..., 0, 0], Grid(indices.shape[:3]))):
        return Voxels(indices, np.eye(4), path, legend=Legend(palette=tuple(palette)))
    return Voxels(colours[indices[..., 0], : 1 if grey else 3], np.eye(4), path)


def write(image: Image, path: Path) -> None:
    kind = PIL.Image.registered_extensions()[path.suffix.lower()]
    data, ndim = image.reversed().data, image.grid.ndim
    colours = ((3,),) if kind == "JPEG" else ((3,), (4,))
    grey = data.ndim == ndim and data.dtype in _GREY_TYPES[kind]
    if not (grey or (data.shape[ndim:] in colours and data.dtype == np.uint8)) or (ndim == 3 and kind != "TIFF"):
        raise InputError(
            f"{path.name}: {kind} cannot hold {describe_shape(image.data.shape)} values of {data.dtype}; write .nii.gz"
        )
    if kind == "JPEG" and looks_like_labels(image):
        raise InputError(f"{path.name}: JPEG's compression would make up labels in {image.name}; write .png")
    first, *others = pages = [PIL.Image.fromarray(page) for page in (data if ndim == 3 else [data])]
    if isinstance(image, LabelMap) and image.legend.palette and first.mode == "L":
        for page in pages:
            page.putpalette(image.legend.palette)
    first.save(path, save_all=bool(others), append_images=others, **_OPTIONS.get(kind, {}))
    if not image.grid.matches(Grid(image.grid.shape)):
        _log.warning(
            f"{path.name} lacks the spacing, origin and direction, which {kind} cannot hold; .nii.gz keeps them"
        )
