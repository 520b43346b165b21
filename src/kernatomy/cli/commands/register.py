from typing import Any

import click

import kernatomy as ka
from kernatomy.cli import options, registration_options
from kernatomy.cli.terminal import run
from kernatomy.workflows.choices import USUAL


@click.command()
@options.file("fixed", "FIXED", "The scan that stays: a file, or a DICOM folder.")
@options.file("moving", "MOVING", "The scan that is warped onto it.")
@options.output("DIR", "Gets all files, or none.")
@registration_options.write(*USUAL)
@click.option(
    "--landmarks",
    type=options.PATH,
    nargs=2,
    metavar="FIXED.csv MOVING.csv",
    help="Points to score the result by. Never used to register.",
)
@options.units
@click.option(
    "--labels",
    type=options.PATH,
    nargs=2,
    metavar="FIXED MOVING",
    help="Label maps to score the result by. Never used to register.",
)
@click.option(
    "--structures",
    type=options.PATH,
    multiple=True,
    metavar="RTSTRUCT",
    help="Contours of either scan, to draw in the report. Repeatable.",
)
@click.option(
    "--dose",
    type=options.PATH,
    multiple=True,
    metavar="RTDOSE",
    help="A dose of either scan, to draw as isodose lines in the report. Repeatable.",
)
@registration_options.fixed_maps
@click.option("--moving-mask", type=options.PATH, metavar="MASK", help="Compare only these voxels of the moving image.")
@click.option(
    "--box",
    type=float,
    nargs=6,
    metavar="X Y Z X Y Z",
    help="Match only between these two corners, in LPS millimetres.",
)
@click.option("--initial", type=options.PATH, metavar="TRANSFORM", help="Continue from this transform, of any tool.")
@click.option(
    "--guide-landmarks",
    type=options.PATH,
    nargs=2,
    metavar="FIXED.csv MOVING.csv",
    help="Points that must land on each other. With --initial, only their surroundings change.",
)
@click.option(
    "--guide-labels",
    type=options.PATH,
    nargs=2,
    metavar="FIXED MOVING",
    help="Structures that must land on each other.",
)
@click.option(
    "--keep-rigid", type=options.PATH, metavar="MASK", help="Bone or implants of the fixed scan to keep rigid."
)
@registration_options.method
@click.option(
    "--phase",
    "phases",
    type=options.PATH,
    multiple=True,
    metavar="IMAGE",
    help="A further phase, for --weights auto. Repeatable.",
)
@registration_options.settings
@options.threads
def command(**given: Any) -> None:
    """Find the motion between two scans, and check it. Exits with 3 if the verdict is failed."""
    registration_options.stop_if_failed(run(ka.run_registration, **given).verdict)
