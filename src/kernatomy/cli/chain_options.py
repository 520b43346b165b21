"""The arguments that the commands on a finished transform share."""

import click

from kernatomy.cli import options

transforms = options.file(
    "transforms",
    "TRANSFORM...",
    "transform.npz, an ITK field or transform file, or a DICOM registration. "
    "Several are a chain, listed from the fixed scan to the moving one.",
    nargs=-1,
)
direction = options.group(
    click.option("--inverse", is_flag=True, help="Go the other way: the fixed and moving scans swap roles."),
    click.option(
        "--invert",
        type=int,
        multiple=True,
        metavar="N",
        help="Take the Nth transform of a chain backwards. Repeatable.",
    ),
)
