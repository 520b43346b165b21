"""PNG, JPEG and TIFF. They count in pixels, x to the right and y down, whatever their dots per inch."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageSequence

from kernatomy.errors import InputError
from kernatomy.geometry.image import Image
from kernatomy.geometry.limits import check_size, describe_shape
from kernatomy.io.voxels import Voxels

_PLAIN_MODES = {"L": "u1", "RGB": "u1", "RGBA": "u1", "I;16": "u2", "I;16B": "u2", "I": "i4", "F": "f4"}
_GREY_TYPES = {"JPEG": ("u1",), "PNG": ("u1", "u2"), "TIFF": ("u1", "u2", "i2", "i4", "f4")}
_OPTIONS: dict[str, Any] = {"JPEG": {"quality": 95}, "PNG": {"compress_level": 1}}


def read(path: Path) -> Voxels:
    """The pages of a TIFF file are the slices of a volume."""
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            picture = PIL.Image.open(file, formats=list(_GREY_TYPES))
            count = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
            mode = picture.mode if picture.mode in _PLAIN_MODES else "L" if picture.mode in ("1", "LA") else "RGB"
            size = picture.size
            check_size(path, (*size, count, PIL.Image.getmodebands(mode)), _PLAIN_MODES[mode])
            pages = [
                np.asarray(page if page.mode == mode else page.convert(mode), _PLAIN_MODES[mode])
                for _, page in zip(range(count), PIL.ImageSequence.Iterator(picture), strict=False)
                if page.size == size  # the others are thumbnails, or a slide's coarser levels
            ]
        except PIL.Image.DecompressionBombError as error:
            limit = 2 * (PIL.Image.MAX_IMAGE_PIXELS or 0)
            raise InputError(f"{path} has more than {limit:,} pixels, the limit; crop or downsample it") from error
        except InputError:
            raise
        except (OSError, SyntaxError, ValueError, TypeError) as error:
            raise InputError(f"{path} is damaged, or is not a PNG, JPEG or TIFF picture") from error
    data = np.stack(pages).reshape(len(pages), size[1], size[0], 1, -1)
    return Voxels(data.transpose(2, 1, 0, 3, 4), np.eye(4), path)


def write(image: Image, path: Path) -> None:
    kind = PIL.Image.registered_extensions()[path.suffix.lower()]
    data, ndim = image.reversed().data, image.grid.ndim
    colours = ((3,),) if kind == "JPEG" else ((3,), (4,))
    grey = data.ndim == ndim and data.dtype in _GREY_TYPES[kind]
    if not (grey or (data.shape[ndim:] in colours and data.dtype == np.uint8)) or (ndim == 3 and kind != "TIFF"):
        raise InputError(
            f"{path.name}: {kind} cannot hold {describe_shape(image.data.shape)} values of {data.dtype}; write .nii.gz"
        )
    first, *others = (PIL.Image.fromarray(page) for page in (data if ndim == 3 else [data]))
    first.save(path, save_all=bool(others), append_images=others, **_OPTIONS.get(kind, {}))
