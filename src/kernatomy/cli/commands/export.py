from typing import Any

import click

import kernatomy as ka
from kernatomy.cli import chain_options, options
from kernatomy.cli.terminal import show
from kernatomy.workflows.choices import EXPORT_FORMATS


@click.command()
@chain_options.transforms
@options.output("PATH", "The file to write.")
@click.option(
    "--format",
    type=click.Choice(EXPORT_FORMATS, case_sensitive=False),
    help="The tool to write for. By default transformix for .txt, dicom for .dcm, and otherwise itk.",
)
@chain_options.direction
@click.option("--onto", type=options.PATH, help="An image whose grid the field takes; for DICOM, the fixed series.")
@click.option("--source", type=options.PATH, help="For DICOM, the moving series.")
@click.option("--spacing", type=float, metavar="MM", help="The distance between the vectors. By default, the grid's.")
@options.threads
def command(**given: Any) -> None:
    """Write a transform for another tool: ITK, ANTs, greedy, 3D Slicer, transformix or a planning system."""
    show(ka.export(**given))
