"""Resample, write and convert images."""

from dataclasses import dataclass, field
from pathlib import Path

from kernatomy.errors import InputError
from kernatomy.geometry import resample as resampling
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.limits import describe_shape
from kernatomy.io.files.atomic import refuse_overwrite
from kernatomy.io.images import formats
from kernatomy.io.images.bare import read_bare_image
from kernatomy.workflows.inputs import ImageLike, PathLike, TransformLike, as_grid, as_image, as_path, as_transform


def resample(
    image: ImageLike,
    transform: TransformLike | None,
    onto: Grid | ImageLike,
    *,
    labels: bool = False,
    fill: float | None = None,
) -> Image:
    """The image `x ↦ image(transform(x))` on the grid of `onto`, with the input's data type.

    Values are interpolated linearly, so they never leave the input's range. With `labels`, and for a boolean image,
    each point takes its nearest voxel's value. Points outside the image, and voxels that are not finite, count as
    `fill`: by default 0 for labels, and otherwise the image's background. An array lies on the transform's moving grid.
    """
    motion = None if transform is None else as_transform(transform)
    source = as_image(image, like=getattr(motion, "moving", None), colour=True)
    return resampling.resample(source, motion, as_grid(onto), labels=labels, fill=fill)


def write_image(image: ImageLike, path: PathLike) -> None:
    """Write the whole file or nothing, in the format of its name's ending. Booleans become uint8."""
    formats.write_image(as_image(image, colour=True), Path(path))


@dataclass(frozen=True)
class Converted:
    output: Path
    image: Image = field(repr=False)

    def __str__(self) -> str:
        return f"wrote {self.output}: {describe_shape(self.image.grid.shape)} voxels of {self.image.data.dtype}"


def convert(
    image: ImageLike,
    output: PathLike,
    *,
    size: tuple[int, ...] | None = None,
    spacing: tuple[float, ...] | None = None,
) -> Converted:
    """Write an image in another format. `size` and `spacing` give a header to a bare int16 scan, such as DIR-Lab's."""
    output = Path(output)
    if (size is None) != (spacing is None):
        raise InputError("a scan with no header needs both --size and --spacing")
    formats.check_image_name(output)
    refuse_overwrite([output], [as_path(image)])
    found = read_bare_image(image, Grid(size, spacing)) if size and spacing else as_image(image, colour=True)
    formats.write_image(found, output)
    return Converted(output, found)
