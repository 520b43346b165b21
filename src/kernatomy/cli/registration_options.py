"""Options that the registration commands share."""

import click

from kernatomy.cli import options
from kernatomy.workflows.choices import FILES

method = options.group(
    click.option(
        "--preset",
        default="default",
        metavar="NAME",
        help="default, fast, smooth (no sliding: for brains), rigid, affine or paper.",
    ),
    click.option("--config", type=options.PATH, metavar="FILE.toml", help="Settings that replace those of the preset."),
    click.option("--weights", metavar="FILE|auto", help="A weight image that sets the kernel's smoothness by place."),
    click.option("--device", type=click.Choice(["cpu", "cuda"]), help="Where to solve. By default, cpu."),
)
settings = options.group(
    click.option(
        "--loss",
        metavar="NAME",
        help="auto, normalised, mind (for different contrast), mi (mutual information), charbonnier or squared.",
    ),
    click.option("--start", metavar="NAME", help="The initial alignment: rigid or affine, with a search; or none."),
    click.option(
        "--sparsity", type=float, metavar="MM", help="How far dropping coefficients may change the motion; 0 keeps all."
    ),
    click.option("--sliding/--no-sliding", default=None, help="Whether to look for sliding surfaces."),
    click.option("--check/--no-check", default=True, help="Whether to register backwards too, for the error radius."),
    click.option("--seed", type=int, help="Random seed for the samples in the paper's solver."),
)
fixed_maps = options.group(
    click.option(
        "--fixed-mask", type=options.PATH, metavar="MASK", help="Compare only these voxels of the fixed image."
    ),
    click.option(
        "--regions",
        type=options.PATH,
        metavar="LABELS",
        help="The fixed image's sliding regions, in place of automatic ones.",
    ),
)


def write(*usual: str) -> options.Decorator:
    return click.option(
        "--write",
        default=",".join(usual) or "none",
        metavar="NAME,...",
        help=f"Beside transform.npz and run.json: {', '.join(FILES)}, or none.",
    )


def stop_if_failed(verdict: str) -> None:
    """The files are written, and a script must not go on with them unaware."""
    if verdict == "failed":
        raise click.exceptions.Exit(3)
