from pathlib import Path

import click

from kernatomy.cli import options, route_options
from kernatomy.errors import InputError

_POINT_ENDINGS = (".csv", ".tsv", ".txt", ".pts", ".fcsv", ".json")


@click.command()
@route_options.transforms
@options.file("path", "INPUT", "An image, a label map, points, an RTSTRUCT or an RTDOSE.")
@options.output("PATH", "The file to write; its ending gives the format.")
@route_options.direction
@click.option(
    "--labels/--no-labels",
    default=None,
    help="Take each voxel from the nearest one, so that no new label appears. By default, for label maps.",
)
@click.option(
    "--onto",
    type=options.PATH,
    help="An image whose grid the result takes; for DICOM output, the series that it belongs to.",
)
@click.option(
    "--source", type=options.PATH, help="The DICOM series that an RTSTRUCT or RTDOSE belongs to, to check it against."
)
@click.option(
    "--fill", type=float, help="The value beyond the image. By default its background, or 0 for labels and dose."
)
@options.units
@options.threads
def command(
    transforms: tuple[Path, ...],
    path: Path,
    output: Path,
    inverse: bool,
    invert: tuple[int, ...],
    labels: bool | None,
    onto: Path | None,
    source: Path | None,
    fill: float | None,
    units: str | None,
    threads: int | None,
) -> None:
    """Carry an image, contours or dose from the moving scan to the fixed one, or points from fixed to moving."""
    from kernatomy.compute.threads import use_threads
    from kernatomy.io.dicom.kinds import Kind, dicom_kind, names_dicom
    from kernatomy.io.files.atomic import refuse_overwrite
    from kernatomy.io.transforms.chains import read_route
    from kernatomy.workflows.transforms import apply as carrying

    def refuse(what: str, **values: object) -> None:
        if given := [name for name, value in values.items() if value is not None]:
            raise InputError(f"--{given[0]} does not apply to {path}, which holds {what}")

    with use_threads(threads):
        route, kind = read_route(transforms, invert, inverse), dicom_kind(path)
        refuse_overwrite([output], [*(step.path for step in route.steps), path, onto, source])
        if path.suffix.lower() in _POINT_ENDINGS:
            refuse("points", labels=labels, onto=onto, source=source, fill=fill)
            carrying.carry_points(route, path, output, units)
        elif kind is Kind.STRUCTURES or (kind is Kind.DOSE and names_dicom(output)):
            from kernatomy.workflows.radiotherapy import objects as radiotherapy

            refuse("a DICOM object", labels=labels, fill=fill, units=units)
            carry = radiotherapy.carry_dose_file if kind is Kind.DOSE else radiotherapy.carry_structure_file
            carry(route, path, output, onto, source)
        else:
            refuse("an image", source=source, units=units)
            if kind is Kind.DOSE:
                labels, fill = bool(labels), fill or 0
            carrying.carry_image(route, path, output, onto, labels, fill)
