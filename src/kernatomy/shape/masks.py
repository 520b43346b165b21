"""From a segmentation to a clean mask, and from a cohort's voxel sizes to one."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from kernatomy.compute.slicing import bounding_box
from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image

SPECK_SHARE = 0.05  # of the largest piece
SAME_SPACING = 1e-3


@dataclass(frozen=True)
class Shape:
    """A cropped mask whose axes run nearest to left, posterior and superior, with what cleaning found."""

    mask: Image
    speck_voxels: int
    pieces: int

    @property
    def volume(self) -> float:
        return int(self.mask.data.sum()) * self.mask.grid.voxel_volume


def as_mask(mask: Image | ArrayLike, spacing: ArrayLike | None = None) -> Image:
    """A boolean 3-D image, from any that has one value besides zero."""
    if not isinstance(mask, Image):
        data = np.asarray(mask)
        if data.ndim != 3 or not data.size:
            raise InputError(f"the mask has shape {data.shape}; it must be a 3-D array")
        mask = Image(data, Grid(data.shape, 1.0 if spacing is None else spacing), "the mask")
    elif spacing is not None:
        raise InputError(f"{mask.name} has its own spacing; give `spacing` only with arrays")
    if mask.data.ndim != 3 or mask.grid.ndim != 3:
        raise InputError(f"{mask.name} has shape {mask.data.shape}; a mask must be 3-D, with one value a voxel")
    inside = (mask.data != 0) & ~np.isnan(mask.data)
    labels = np.unique(mask.data[inside])
    if not labels.size:
        raise InputError(f"{mask.name} is empty: every voxel is 0")
    if labels.size > 1:
        if (labels % 1).any():
            raise InputError(f"{mask.name} holds {labels.size} fractional values, not labels; threshold it first")
        raise InputError(f"{mask.name} has the labels {list_labels(labels)}; choose one with --structure")
    return Image(inside, mask.grid, mask.name)


def list_labels(labels: np.ndarray, most: int = 60) -> str:
    return ", ".join(f"{label:.10g}" for label in labels[:most]) + (" and more" if len(labels) > most else "")


def clean(parts: Sequence[Image]) -> Shape:
    """The union of boolean masks on one grid, each without its specks.

    A speck is a piece, joined by faces as heat flows, with under SPECK_SHARE of the voxels of its mask's largest.
    """
    union = np.logical_or.reduce([part.data for part in parts])
    box = bounding_box(union)
    kept = np.zeros_like(union[box])
    for part in parts:
        pieces, _ = ndimage.label(part.data[box])
        sizes = np.bincount(pieces.ravel())[1:]
        kept |= np.append(False, sizes >= SPECK_SHARE * sizes.max())[pieces]
    view = Image(kept, parts[0].grid[box], parts[0].name)[bounding_box(kept)].upright()
    mask = replace(view, data=view.data.copy())
    return Shape(mask, int(union[box].sum() - kept.sum()), ndimage.label(kept)[1])


def same_spacing(first: ArrayLike, second: ArrayLike) -> bool:
    return np.allclose(first, second, rtol=SAME_SPACING, atol=0)


def resample_mask(mask: Image, spacing: np.ndarray, blur: np.ndarray) -> Image:
    """The mask on voxels of `spacing`, after a Gaussian that comes, with the old voxels' own width, to `blur` mm.

    The threshold keeps the volume, so that thin parts survive.
    """
    ratio = spacing / mask.grid.spacing
    sigma = np.sqrt(np.maximum((blur / mask.grid.spacing) ** 2 - 1 / 12, 0))
    margin = np.ceil(2 * sigma).astype(int) + 1
    level = ndimage.gaussian_filter(np.pad(mask.data, margin[:, None]).astype(np.float32), sigma, mode="constant")
    # A fixed shift between the two grids would stamp the old voxel size on every mask, so each draws its own.
    start = np.random.default_rng(zlib.crc32(np.packbits(mask.data).tobytes())).random(3) * ratio
    shape = np.ceil(level.shape / ratio).astype(int)
    level = ndimage.affine_transform(level, ratio, start, tuple(shape), order=3, mode="nearest")
    count = int(np.clip(np.rint(mask.data.sum() / ratio.prod()), 1, level.size))
    inside = level >= np.partition(level.ravel(), -count)[-count]
    grid = Grid(shape, spacing, mask.grid.to_world(start - margin), mask.grid.direction)
    return clean([Image(inside, grid, mask.name)]).mask
