from typing import Any

import click

import kernatomy as ka
from kernatomy.cli import options
from kernatomy.cli.terminal import show


@click.command()
@options.file("image", "INPUT", "An image, a DICOM series, or a scan with no header.")
@options.output("PATH", "The file to write; its ending gives the format.")
@click.option(
    "--size", type=int, nargs=3, metavar="X Y Z", help="The voxels of a bare int16 scan, such as DIR-Lab's .img."
)
@click.option("--spacing", type=float, nargs=3, metavar="X Y Z", help="The spacing of a bare scan, in mm.")
@click.option(
    "--orientation",
    type=click.Choice(["sform", "qform"]),
    help="Which of a NIfTI file's two orientations counts, if they disagree.",
)
def command(**given: Any) -> None:
    """Write an image in another format, or give a header to a scan that has none."""
    show(ka.convert(**given))
