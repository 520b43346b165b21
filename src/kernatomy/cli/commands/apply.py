from pathlib import Path
from typing import Annotated

import typer

from kernatomy.cli.registration_options import Threads, Units
from kernatomy.cli.route_options import Inverse, Invert, Transforms
from kernatomy.errors import InputError

_POINT_ENDINGS = (".csv", ".tsv", ".txt", ".pts", ".fcsv", ".json")


def command(
    transforms: Transforms,
    path: Annotated[
        Path, typer.Argument(metavar="INPUT", help="An image, a label map, points, an RTSTRUCT or an RTDOSE.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write; its ending gives the format.")],
    inverse: Inverse = False,
    invert: Invert = None,
    labels: Annotated[
        bool | None,
        typer.Option(
            help="Take each voxel from the nearest one, so that no new label appears. [default: for label maps]"
        ),
    ] = None,
    onto: Annotated[
        Path | None,
        typer.Option(help="An image whose grid the result takes; for DICOM output, the series that it belongs to."),
    ] = None,
    source: Annotated[
        Path | None, typer.Option(help="The DICOM series that an RTSTRUCT or RTDOSE belongs to, to check it against.")
    ] = None,
    fill: Annotated[
        float | None, typer.Option(help="The value beyond the image. [default: its background; 0 for labels and dose]")
    ] = None,
    units: Units = None,
    threads: Threads = None,
) -> None:
    """Carry an image, contours or dose from the moving scan to the fixed one, or points from fixed to moving."""
    from kernatomy.cli import carrying
    from kernatomy.compute.threads import use_threads
    from kernatomy.io.atomic import refuse_overwrite
    from kernatomy.io.dicom.kinds import Kind, dicom_kind, names_dicom
    from kernatomy.io.routes import read_route

    def refuse(what: str, **options: object) -> None:
        if given := [name for name, value in options.items() if value is not None]:
            raise InputError(f"--{given[0]} does not apply to {path}, which holds {what}")

    with use_threads(threads):
        route, kind = read_route(transforms, invert or (), inverse), dicom_kind(path)
        refuse_overwrite([output], [*(step.path for step in route.steps), path, onto, source])
        if path.suffix.lower() in _POINT_ENDINGS:
            refuse("points", labels=labels, onto=onto, source=source, fill=fill)
            carrying.carry_points(route, path, output, units)
        elif kind is Kind.STRUCTURES or (kind is Kind.DOSE and names_dicom(output)):
            from kernatomy.cli import radiotherapy

            refuse("a DICOM object", labels=labels, fill=fill, units=units)
            carry = radiotherapy.carry_dose_file if kind is Kind.DOSE else radiotherapy.carry_structure_file
            carry(route, path, output, onto, source)
        else:
            refuse("an image", source=source, units=units)
            if kind is Kind.DOSE:
                labels, fill = bool(labels), fill or 0
            carrying.carry_image(route, path, output, onto, labels, fill)
