from typing import Any

import click

import kernatomy as ka
from kernatomy.cli import options, registration_options
from kernatomy.cli.terminal import run


@click.command()
@options.file(
    "scans", "REFERENCE PHASE...", "The phases of one cycle: files, DICOM folders, or one 4-D scan.", nargs=-1
)
@options.output("DIR", "Gets all files, or none.")
@click.option(
    "--reference",
    default=0,
    metavar="N",
    help="The phase to register the others to, counted from 0 in the order given.",
)
@click.option(
    "--points", type=options.PATH, metavar="FILE", help="Points of the reference to follow. By default, a lattice."
)
@options.units
@registration_options.write()
@registration_options.fixed_maps
@registration_options.method
@registration_options.settings
@options.threads
def command(**given: Any) -> None:
    """Register a breathing cycle: motion, trajectories, mid-position and ventilation. Exits with 3 if a phase fails."""
    registration_options.stop_if_failed(run(ka.run_series, **given).verdict)
