from pathlib import Path
from typing import Annotated

import typer

from kernatomy.errors import InputError


def command(
    path: Annotated[Path, typer.Argument(metavar="INPUT", help="An image, a DICOM series, or a scan with no header.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write; its ending gives the format.")],
    size: Annotated[
        tuple[int, int, int] | None,
        typer.Option(metavar="X Y Z", help="The voxels of a bare int16 scan, such as DIR-Lab's .img."),
    ] = None,
    spacing: Annotated[
        tuple[float, float, float] | None, typer.Option(metavar="X Y Z", help="The spacing of a bare scan, in mm.")
    ] = None,
) -> None:
    """Write an image in another format, or give a header to a scan that has none."""
    from kernatomy.geometry.grid import Grid
    from kernatomy.io.atomic import refuse_overwrite
    from kernatomy.io.bare import read_bare_image
    from kernatomy.io.images import check_image_name, read_image, write_image
    from kernatomy.io.voxels import describe_shape

    if (size is None) != (spacing is None):
        raise InputError("a scan with no header needs both --size and --spacing")
    check_image_name(output)
    refuse_overwrite([output], [path])
    image = read_bare_image(path, Grid(size, spacing)) if size and spacing else read_image(path, colour=True)
    write_image(image, output)
    print(f"wrote {output}: {describe_shape(image.grid.shape)} voxels of {image.data.dtype}")
