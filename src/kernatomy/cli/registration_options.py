"""Options that the registration commands share."""

import click

from kernatomy.cli import options
from kernatomy.errors import InputError

FILES = {
    "field": "field.nii",
    "warped": "warped.nii.gz",
    "report": "report.html",
    "regions": "regions.nii.gz",
    "jacobian": "jacobian.nii.gz",
    "inverse": "inverse_field.nii",
    "slicer": "slicer_field.nii.gz",
    "transformix": "TransformParameters.txt",
    "dicom": "registration.dcm",
}
"""What `--write` can name, and the file of each."""

USUAL = "field", "warped", "report"

method = options.group(
    click.option(
        "--preset",
        default="default",
        metavar="NAME",
        help="default, fast, smooth (never tears or folds: for brains) or paper.",
    ),
    click.option("--config", type=options.PATH, metavar="FILE.toml", help="Settings that replace those of the preset."),
    click.option("--weights", metavar="FILE|auto", help="A weight image that sets the kernel's smoothness by place."),
    click.option("--device", type=click.Choice(["cpu", "cuda"]), help="Where to solve. By default, cpu."),
)
"""With `settings`, the arguments of `Method.of`."""

settings = options.group(
    click.option(
        "--loss", metavar="NAME", help="auto, normalised, mind (for different contrast), charbonnier or squared."
    ),
    click.option("--start", metavar="NAME", help="The first alignment: rigid, affine or none."),
    click.option(
        "--sparsity", type=float, metavar="MM", help="How far dropping coefficients may change the motion; 0 keeps all."
    ),
    click.option("--seed", type=int, help="Of the random samples in the paper's solver."),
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
    """It gives the command the keys of `FILES` that are asked for."""
    return click.option(
        "--write",
        default=",".join(usual) or "none",
        metavar="NAME,...",
        callback=lambda context, option, text: _chosen_outputs(text),
        help=f"Beside transform.npz and run.json: {', '.join(FILES)}, or none.",
    )


def _chosen_outputs(text: str) -> tuple[str, ...]:
    names = {name.strip().lower() for name in text.split(",")} - {"", "none", "transform", "run"}
    for name in sorted(names - FILES.keys()):
        raise InputError(f"--write names {name!r}; choose from {', '.join(FILES)}, or none")
    if "transformix" in names:  # its parameters name the field
        names.add("field")
    return tuple(name for name in FILES if name in names)
