"""Options that the shape commands share."""

import click

from kernatomy.cli import options
from kernatomy.errors import InputError

structures = click.option(
    "--structure",
    multiple=True,
    metavar="NAME_OR_NUMBER",
    help="A label, or a FreeSurfer name such as Left-Thalamus. A+B is the union of two. Repeat it for several.",
)
descriptor = click.option(
    "--descriptor",
    type=click.Choice(["quantiles", "histogram"]),
    help="33 quantiles of log heat (the default), or 100 bins.",
)
heat = options.group(
    click.option("--times", metavar="T,T,...", help="Diffusion times in mm². By default they follow the shapes' size."),
    click.option("--scales", default=11, help="The number of times, if they are not given."),
    click.option(
        "--voxel-size", metavar="MM[,MM,MM]", help="The voxel size for all masks. By default, their coarsest."
    ),
    click.option("--normalise-size", is_flag=True, help="Zoom every mask to the median volume."),
    click.option(
        "--walls",
        type=click.Choice(["insulating", "absorbing"]),
        default="insulating",
        help="Whether heat stays in the mask or leaves it.",
    ),
    click.option(
        "--truncate", type=int, metavar="MODES", help="Use the classic sum over this many eigenpairs, not exact heat."
    ),
)
"""The arguments of `heat_fields`."""

work = options.group(
    click.option("--cache", type=options.PATH, metavar="DIR", help="A folder that keeps heat maps for later runs."),
    click.option("--jobs", type=int, help="Workers on this machine. By default, one a core."),
    options.scheduler,
)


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
