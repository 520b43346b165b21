from typing import Any

import click

import kernatomy as ka
from kernatomy.cli import chain_options, options
from kernatomy.cli.terminal import show


@click.command()
@chain_options.transforms
@options.file("data", "INPUT", "An image, a label map, points, an RTSTRUCT or an RTDOSE.")
@options.output("PATH", "The file to write; its ending gives the format.")
@chain_options.direction
@click.option(
    "--labels/--no-labels",
    default=None,
    help="Take each voxel from the nearest one, so that no new label appears. By default, for label maps.",
)
@click.option(
    "--onto",
    type=options.PATH,
    help="An image whose grid the result takes; for DICOM output, the series that it belongs to.",
)
@click.option(
    "--source", type=options.PATH, help="The DICOM series that an RTSTRUCT or RTDOSE belongs to, to check it against."
)
@click.option(
    "--fill", type=float, help="The value beyond the image. By default its background, or 0 for labels and dose."
)
@options.units
@options.threads
def command(**given: Any) -> None:
    """Warp an image, contours or dose from the moving scan to the fixed one, or map points from fixed to moving."""
    show(ka.apply(**given))
