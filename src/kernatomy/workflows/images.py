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
from kernatomy.io.labels import looks_like_labels, with_legend_of
from kernatomy.workflows.inputs import ImageLike, PathLike, TransformLike, as_grid, as_image, as_path, as_transform


def resample(
    image: ImageLike,
    transform: TransformLike | None,
    onto: Grid | ImageLike,
    *,
    labels: bool | None = None,
    fill: float | None = None,
) -> Image:
    """The image `x ↦ image(transform(x))` on the grid of `onto`, with the input's data type.

    Values are interpolated linearly, so they never leave the input's range. In a label map each point takes its
    nearest voxel's value; `labels` overrules the guess of what is one. Points outside the image, and voxels that are
    not finite, count as `fill`: by default 0 for labels, and otherwise the image's background. An array lies on the
    transform's moving grid.
    """
    motion = None if transform is None else as_transform(transform)
    source = as_image(image, like=getattr(motion, "moving", None), colour=True)
    labels = looks_like_labels(source) if labels is None else labels
    resampled = resampling.resample(source, motion, as_grid(onto), labels=labels, fill=fill)
    return with_legend_of(source, resampled) if labels else resampled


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
    orientation: str | None = None,
) -> Converted:
    """Write an image in another format.

    `size` and `spacing` give a header to a bare int16 scan, such as DIR-Lab's. `orientation` is "sform" or "qform", for
    a NIfTI file in which the two disagree.
    """
    output = Path(output)
    if (size is None) != (spacing is None):
        raise InputError("a scan with no header needs both --size and --spacing")
    formats.check_image_name(output)
    refuse_overwrite([output], [as_path(image)])
    if orientation:
        found = _read_by_form(as_path(image), orientation)
    else:
        found = read_bare_image(image, Grid(size, spacing)) if size and spacing else as_image(image, colour=True)
    formats.write_image(found, output)
    return Converted(output, found)


def _read_by_form(path: Path | None, form: str) -> Image:
    from kernatomy.io.images import neuroimaging

    if form not in ("sform", "qform"):
        raise InputError(f"the orientation is {form!r}; choose sform or qform")
    if not path or not path.name.lower().removesuffix(".gz").endswith((".nii", ".hdr", ".img")):
        raise InputError(f"--orientation applies to a NIfTI file, and {path or 'the input'} is none")
    return formats.as_scan(neuroimaging.read(path, form), colour=True)
