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
Units = Annotated[
    str | None,
    typer.Option(
        metavar="mm|index0|index1",
        help="What points count in, if the file does not say: LPS mm, or voxels from 0 (Learn2Reg) or 1 (DIR-Lab).",
    ),
]
Threads = Annotated[int | None, typer.Option(metavar="N", help="Threads to use. [default: all cores]")]


def warn(message: str) -> None:
    print(f"kernatomy: warning: {message}", file=sys.stderr)
