"""The arguments that the commands on a finished transform share."""

import sys
from pathlib import Path
from typing import Annotated

import typer

Transforms = Annotated[
    list[Path],
    typer.Argument(
        metavar="TRANSFORM",
        help="transform.npz, an ITK field or transform file, or a DICOM registration. "
        "Several are a chain, listed from the fixed scan to the moving one.",
    ),
]
Inverse = Annotated[bool, typer.Option("--inverse", help="Go the other way: the fixed and moving scans swap roles.")]
Invert = Annotated[
    list[int] | None, typer.Option(metavar="N", help="Take the Nth transform of a chain backwards. Can be repeated.")
]


def warn(message: str) -> None:
    print(f"kernatomy: warning: {message}", file=sys.stderr)
