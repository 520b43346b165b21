"""Options that the shape commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from kernatomy.errors import InputError

Structures = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME_OR_NUMBER",
        help="A label, or a FreeSurfer name such as Left-Thalamus. A+B is the union of two. Repeat it for several.",
    ),
]
Descriptor = Annotated[
    Literal["quantiles", "histogram"] | None, typer.Option(help="33 quantiles of log heat (the default), or 100 bins.")
]
Times = Annotated[
    str | None, typer.Option(metavar="T,T,...", help="Diffusion times in mm². By default they follow the shapes' size.")
]
Scales = Annotated[int, typer.Option(help="The number of times, if they are not given.")]
VoxelSize = Annotated[
    str | None, typer.Option(metavar="MM[,MM,MM]", help="The voxel size for all masks. By default, their coarsest.")
]
NormaliseSize = Annotated[bool, typer.Option("--normalise-size", help="Zoom every mask to the median volume.")]
Walls = Annotated[Literal["insulating", "absorbing"], typer.Option(help="Whether heat stays in the mask or leaves it.")]
Truncate = Annotated[
    int | None, typer.Option(metavar="MODES", help="Use the classic sum over this many eigenpairs, not exact heat.")
]
Cache = Annotated[Path | None, typer.Option(metavar="DIR", help="A folder that keeps heat maps for later runs.")]
Jobs = Annotated[int | None, typer.Option(help="Workers on this machine. By default, one a core.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]


def numbers(text: str | None, option: str) -> tuple[float, ...] | None:
    try:
        return None if text is None else tuple(map(float, text.split(",")))
    except ValueError:
        raise InputError(f"{option} is {text!r}; it must be numbers with commas between, such as 1,2.5,10") from None


def heat_fields(
    times: str | None, scales: int, voxel_size: str | None, normalise_size: bool, walls: str, truncate: int | None
) -> dict:
    """The arguments of `HeatOptions`."""
    size = numbers(voxel_size, "--voxel-size")
    if size and len(size) not in (1, 3):
        raise InputError(f"--voxel-size is {voxel_size!r}; it must be one number or three, such as 0.8 or 1,1,2")
    return {
        "times": numbers(times, "--times"),
        "scales": scales,
        "voxel_size": size and size * (3 // len(size)),
        "normalise_size": normalise_size,
        "walls": walls,
    } | ({} if truncate is None else {"method": "truncated", "modes": truncate})
