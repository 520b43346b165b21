from typing import Any

import click

import kernatomy as ka
from kernatomy.cli import chain_options, options
from kernatomy.cli.terminal import show


@click.command()
@chain_options.transforms
@options.file("fixed", "FIXED_POINTS", "Landmarks in the fixed scan.")
@options.file("moving", "MOVING_POINTS", "The same landmarks in the moving scan.")
@click.option("--output", "-o", type=options.PATH, help="Also write the figures (.json) or each point's error (.csv).")
@click.option("--snap", is_flag=True, help="Move each mapped point to its nearest voxel, as DIR-Lab's tables do.")
@options.units
@click.option(
    "--grid",
    type=options.PATH,
    help="An image on the grid of both scans, for voxel units and --snap with another tool's transform.",
)
@chain_options.direction
def command(**given: Any) -> None:
    """Print the landmark error (TRE) in millimetres, before and after a transform."""
    show(ka.evaluate(**given))
