from pathlib import Path

import click

from kernatomy.cli import options
from kernatomy.errors import InputError


@click.command()
@options.file("path", "INPUT", "An image, a DICOM series, or a scan with no header.")
@options.output("PATH", "The file to write; its ending gives the format.")
@click.option(
    "--size", type=int, nargs=3, metavar="X Y Z", help="The voxels of a bare int16 scan, such as DIR-Lab's .img."
)
@click.option("--spacing", type=float, nargs=3, metavar="X Y Z", help="The spacing of a bare scan, in mm.")
def command(path: Path, output: Path, size: tuple[int, ...] | None, spacing: tuple[float, ...] | None) -> None:
    """Write an image in another format, or give a header to a scan that has none."""
    from kernatomy.geometry.grid import Grid
    from kernatomy.io.files.atomic import refuse_overwrite
    from kernatomy.io.images.bare import read_bare_image
    from kernatomy.io.images.formats import check_image_name, read_image, write_image
    from kernatomy.io.voxels import describe_shape

    if (size is None) != (spacing is None):
        raise InputError("a scan with no header needs both --size and --spacing")
    check_image_name(output)
    refuse_overwrite([output], [path])
    image = read_bare_image(path, Grid(size, spacing)) if size and spacing else read_image(path, colour=True)
    write_image(image, output)
    print(f"wrote {output}: {describe_shape(image.grid.shape)} voxels of {image.data.dtype}")
