from typing import Any

import click

import kernatomy as ka
from kernatomy.cli import options
from kernatomy.cli.terminal import show


@click.command()
@options.file(
    "table",
    "DOSES.csv",
    "A row a dose. Columns: dose (an RTDOSE file), transform (empty if the dose is on the scan already) "
    "and, if needed, weight, inverse (yes or no) and source (the dose's DICOM series).",
)
@click.option(
    "--onto", type=options.PATH, required=True, help="The DICOM series to sum on: the fixed scan of each transform."
)
@options.output("PATH", "An RTDOSE file (.dcm), or an image.")
@options.threads
def command(**given: Any) -> None:
    """Warp doses from several scans onto one, and sum them."""
    show(ka.accumulate(**given))
