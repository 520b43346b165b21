"""Resample an image onto another grid."""

from typing import Any

import numpy as np

from kernatomy.errors import InputError
from kernatomy.geometry.cloud import Cloud, for_slabs
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.transform import Transform


def resample(
    image: Image, transform: Transform | None, onto: Grid, *, labels: bool = False, fill: float | None = None
) -> Image:
    """The image `x ↦ image(transform(x))` on the grid `onto`, with the input's data type.

    Values are interpolated linearly, so they never leave the input's range. With `labels`, and for a boolean image,
    each point takes its nearest voxel's value. Points outside the image, and voxels that are not finite, count as
    `fill`: by default the image's background, which for labels is 0 unless it is negative.
    """
    if image.grid.ndim != onto.ndim:
        raise InputError(f"{image.name} is {image.grid.ndim}-D, and the grid to resample it onto is {onto.ndim}-D")
    if image.data.ndim > onto.ndim:
        parts = [Image(part, image.grid, image.name) for part in np.moveaxis(image.data, -1, 0)]
        resampled = [resample(part, transform, onto, labels=labels, fill=fill).data for part in parts]
        return Image(np.stack(resampled, -1), onto, image.name)

    nearest, dtype = labels or image.data.dtype == bool, image.data.dtype
    outside: Any = fill
    if fill is None:
        outside = background(image) if not nearest else min(background(image), 0) if dtype.kind in "if" else 0
    if dtype.kind in "iu" and not np.iinfo(dtype).min <= outside <= np.iinfo(dtype).max:
        raise InputError(f"the fill value {outside} does not fit {image.name}, which holds {dtype}")
    source = image.in_memory_order()
    values = np.ascontiguousarray(source.data, dtype if nearest else np.result_type(dtype, np.float32))
    if dtype.kind == "f" and not np.isfinite(values).all():
        values = np.nan_to_num(values, nan=outside, posinf=outside, neginf=outside)
    source = Image(values, source.grid)
    grid = onto.reversed()  # files hold the first axis fastest
    out = np.empty(grid.shape, dtype)

    def fill_slab(slab: tuple[slice, ...]) -> None:
        cloud = transform.moved(grid[slab]) if transform else Cloud.of_grid(grid[slab])
        found = cloud.read_nearest(source, outside) if nearest else cloud.read_linear(source, outside)
        out[slab] = found if nearest or dtype.kind == "f" else np.rint(found)

    for_slabs(fill_slab, grid)
    return Image(out, grid, image.name).reversed()


def background(image: Image) -> float:
    """What surrounds the subject: the median of the image's edges, where a body is least likely to be."""
    data, ndim = image.data, image.grid.ndim
    ends = [sorted({0, n - 1}) for n in image.grid.shape]
    lines = [np.ix_(*ends[:axis], range(data.shape[axis]), *ends[axis + 1 :]) for axis in range(ndim)]
    values = np.concatenate([data[line].ravel() for line in lines])
    values = values[np.isfinite(values)]
    if not values.size:
        return float(np.min(data, where=np.isfinite(data), initial=0))
    return float(np.quantile(values, 0.5, method="lower"))
