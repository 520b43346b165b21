from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from kernatomy.cli.registration_options import Threads
from kernatomy.cli.route_options import Inverse, Invert, Transforms, warn
from kernatomy.errors import InputError


class Format(StrEnum):
    ITK = "itk"
    SLICER = "slicer"
    TRANSFORMIX = "transformix"
    DICOM = "dicom"


_BY_ENDING = {".txt": Format.TRANSFORMIX, ".dcm": Format.DICOM}


def command(
    transforms: Transforms,
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")],
    kind: Annotated[
        Format | None,
        typer.Option("--format", help="Whose format. [default: transformix for .txt, dicom for .dcm, otherwise itk]"),
    ] = None,
    inverse: Inverse = False,
    invert: Invert = None,
    onto: Annotated[
        Path | None, typer.Option(help="An image whose grid the field takes; for DICOM, the fixed series.")
    ] = None,
    source: Annotated[Path | None, typer.Option(help="For DICOM, the moving series.")] = None,
    spacing: Annotated[
        float | None, typer.Option(metavar="MM", help="The distance between the vectors. [default: the grid's]")
    ] = None,
    threads: Threads = None,
) -> None:
    """Write a transform for another tool: ITK, ANTs, greedy, 3D Slicer, transformix or a planning system."""
    from kernatomy.cli.carrying import target_grid
    from kernatomy.compute.threads import use_threads
    from kernatomy.io.atomic import refuse_overwrite
    from kernatomy.io.fields import unmapped_share, write_field
    from kernatomy.io.routes import read_route
    from kernatomy.io.transformix import field_beside, write_transformix
    from kernatomy.io.voxels import check_size

    kind = kind or _BY_ENDING.get(output.suffix.lower(), Format.ITK)
    if spacing is not None and not 0 < spacing < float("inf"):
        raise InputError(f"--spacing is {spacing:g}; it must be above 0")
    if source and kind is not Format.DICOM:
        raise InputError(f"--source applies to the format dicom only, and the format is {kind}")
    outputs = [output, field_beside(output)] if kind is Format.TRANSFORMIX else [output]
    with use_threads(threads):
        route = read_route(transforms, invert or (), inverse)
        refuse_overwrite(outputs, [*(step.path for step in route.steps), onto, source])
        if kind is Format.DICOM:
            from kernatomy.cli.radiotherapy import scans_of
            from kernatomy.io.dicom.spatial import write_registration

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
