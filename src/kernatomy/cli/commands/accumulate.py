from pathlib import Path

import click

from kernatomy.cli import options


@click.command()
@options.file(
    "table",
    "DOSES.csv",
    "A row a dose. Columns: dose (an RTDOSE file), transform (empty if the dose is on the scan already) "
    "and, if needed, weight, inverse (yes or no) and source (the dose's DICOM series).",
)
@click.option(
    "--onto", type=options.PATH, required=True, help="The DICOM series to sum on: the fixed scan of each transform."
)
@options.output("PATH", "An RTDOSE file (.dcm), or an image.")
@options.threads
def command(table: Path, onto: Path, output: Path, threads: int | None) -> None:
    """Carry doses from several scans onto one, and sum them."""
    from kernatomy.compute.threads import use_threads
    from kernatomy.io.dicom.dose import sum_doses, write_dose
    from kernatomy.io.dicom.kinds import names_dicom
    from kernatomy.io.dicom.objects import read_scan
    from kernatomy.io.files.atomic import refuse_overwrite
    from kernatomy.io.images.formats import check_image_name, write_image
    from kernatomy.workflows.radiotherapy.dose_table import read_dose_table
    from kernatomy.workflows.radiotherapy.objects import describe_sum

    if not names_dicom(output):
        check_image_name(output)
    with use_threads(threads):
        scan = read_scan(onto)
        terms, files = read_dose_table(table, scan)
        refuse_overwrite([output], [*files, *(part.path for part in scan.stack.slices)])
        total = sum_doses(terms, scan.grid)
        if names_dicom(output):
            write_dose(total, scan, output)
        else:
            write_image(total.image, output)
    describe_sum(total, output)
