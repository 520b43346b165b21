"""Options that the shape commands share."""

from typing import Any

import click

from kernatomy.cli import options
from kernatomy.errors import InputError


def numbers(context: click.Context, option: click.Parameter, text: str | None) -> tuple[float, ...] | None:
    try:
        return None if text is None else tuple(map(float, text.split(",")))
    except ValueError:
        advice = "it must be numbers with commas between, such as 1,2.5,10"
        raise InputError(f"{option.opts[0]} is {text!r}; {advice}") from None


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
    click.option(
        "--times",
        callback=numbers,
        metavar="T,T,...",
        help="Diffusion times in mm². By default they follow the shapes' size.",
    ),
    click.option("--scales", default=11, help="The number of times, if they are not given."),
    click.option(
        "--voxel-size",
        callback=numbers,
        metavar="MM[,MM,MM]",
        help="The voxel size for all masks. By default, their coarsest.",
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
"""The arguments of `with_heat`."""

work = options.group(
    click.option("--cache", type=options.PATH, metavar="DIR", help="A folder that keeps heat maps for later runs."),
    click.option("--jobs", type=int, help="Workers on this machine. By default, one a core."),
    options.scheduler,
)


def with_heat(voxel_size: tuple[float, ...] | None, truncate: int | None, **given: Any) -> dict[str, Any]:
    """The options, with those of the heat as `HeatOptions` takes them."""
    if voxel_size and len(voxel_size) not in (1, 3):
        raise InputError(f"--voxel-size has {len(voxel_size)} numbers; give one number or three, such as 0.8 or 1,1,2")
    return given | {"voxel_size": voxel_size and voxel_size * (3 // len(voxel_size)), "truncate": truncate}
