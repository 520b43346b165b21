from enum import StrEnum
from pathlib import Path

import click

from kernatomy.cli import options, route_options
from kernatomy.cli.terminal import warn
from kernatomy.errors import InputError


class Format(StrEnum):
    ITK = "itk"
    SLICER = "slicer"
    TRANSFORMIX = "transformix"
    DICOM = "dicom"


_BY_ENDING = {".txt": Format.TRANSFORMIX, ".dcm": Format.DICOM}


@click.command()
@route_options.transforms
@options.output("PATH", "The file to write.")
@click.option(
    "--format",
    "kind",
    type=click.Choice(Format, case_sensitive=False),
    help="Whose format. By default transformix for .txt, dicom for .dcm, and otherwise itk.",
)
@route_options.direction
@click.option("--onto", type=options.PATH, help="An image whose grid the field takes; for DICOM, the fixed series.")
@click.option("--source", type=options.PATH, help="For DICOM, the moving series.")
@click.option("--spacing", type=float, metavar="MM", help="The distance between the vectors. By default, the grid's.")
@options.threads
def command(
    transforms: tuple[Path, ...],
    output: Path,
    kind: Format | None,
    inverse: bool,
    invert: tuple[int, ...],
    onto: Path | None,
    source: Path | None,
    spacing: float | None,
    threads: int | None,
) -> None:
    """Write a transform for another tool: ITK, ANTs, greedy, 3D Slicer, transformix or a planning system."""
    from kernatomy.compute.threads import use_threads
    from kernatomy.io.files.atomic import refuse_overwrite
    from kernatomy.io.transforms.chains import read_route
    from kernatomy.io.transforms.fields import unmapped_share, write_field
    from kernatomy.io.transforms.transformix import field_beside, write_transformix
    from kernatomy.io.voxels import check_size
    from kernatomy.workflows.transforms.apply import target_grid

    kind = kind or _BY_ENDING.get(output.suffix.lower(), Format.ITK)
    if spacing is not None and not 0 < spacing < float("inf"):
        raise InputError(f"--spacing is {spacing:g}; it must be above 0")
    if source and kind is not Format.DICOM:
        raise InputError(f"--source applies to the format dicom only, and the format is {kind}")
    outputs = [output, field_beside(output)] if kind is Format.TRANSFORMIX else [output]
    with use_threads(threads):
        route = read_route(transforms, invert, inverse)
        refuse_overwrite(outputs, [*(step.path for step in route.steps), onto, source])
        if kind is Format.DICOM:
            from kernatomy.io.dicom.spatial import write_registration
            from kernatomy.workflows.radiotherapy.objects import scans_of

            fixed, moving = scans_of(route, onto, source, output)
            if moving is None:
                raise InputError("a DICOM registration refers to both scans; name the moving series with --source")
        grid = fixed.grid if kind is Format.DICOM else target_grid(route, onto)
        grid = grid.with_spacing(spacing) if spacing else grid
        check_size(output, (*(*grid.shape, 1)[:3], grid.ndim), "f4")
        if kind is Format.DICOM and moving:
            write_registration(route.transform, grid, output, fixed, moving)
        elif kind is Format.TRANSFORMIX:
            write_transformix(route.transform, grid, output)
        else:
            write_field(route.transform, grid, output, slicer=kind is Format.SLICER)
        print("wrote", " and ".join(map(str, outputs)))
        if share := unmapped_share(route.transform, grid):
            warn(f"about {share:.2%} of the vectors have no inverse and are NaN, which some tools read as 0")
