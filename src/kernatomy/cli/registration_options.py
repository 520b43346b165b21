"""Options that the registration commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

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

USUAL = "field,warped,report"

Write = Annotated[
    str, typer.Option(metavar="NAME,...", help=f"Beside transform.npz and run.json: {', '.join(FILES)}, or none.")
]
Preset = Annotated[
    str, typer.Option(metavar="NAME", help="default, fast, smooth (never tears or folds: for brains) or paper.")
]
Config = Annotated[Path | None, typer.Option(metavar="FILE.toml", help="Settings that replace those of the preset.")]
Loss = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="auto, normalised, mind (for different contrast), charbonnier or squared."),
]
Start = Annotated[str | None, typer.Option(metavar="NAME", help="The first alignment: rigid, affine or none.")]
Sparsity = Annotated[
    float | None, typer.Option(metavar="MM", help="How far dropping coefficients may change the motion; 0 keeps all.")
]
Seed = Annotated[int | None, typer.Option(help="Of the random samples in the paper's solver.")]
Threads = Annotated[int | None, typer.Option(help="The most to use. By default, one a core.")]
Device = Annotated[Literal["cpu", "cuda"] | None, typer.Option(help="Where to solve. By default, cpu.")]
FixedMask = Annotated[Path | None, typer.Option(metavar="MASK", help="Compare only these voxels of the fixed image.")]
Regions = Annotated[
    Path | None, typer.Option(metavar="LABELS", help="The fixed image's sliding regions, in place of automatic ones.")
]
Weights = Annotated[
    str | None, typer.Option(metavar="FILE|auto", help="A weight image that sets the kernel's smoothness by place.")
]
Units = Annotated[
    Literal["mm", "index0", "index1"] | None,
    typer.Option(help="What landmark files count in, if they do not say: index0 is Learn2Reg's, index1 DIR-Lab's."),
]


def chosen_outputs(text: str) -> tuple[str, ...]:
    """The keys of `FILES` that the value of `--write` asks for."""
    names = {name.strip().lower() for name in text.split(",")} - {"", "none", "transform", "run"}
    for name in sorted(names - FILES.keys()):
        raise InputError(f"--write names {name!r}; choose from {', '.join(FILES)}, or none")
    if "transformix" in names:  # its parameters name the field
        names.add("field")
    return tuple(name for name in FILES if name in names)
