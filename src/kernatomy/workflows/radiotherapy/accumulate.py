"""Sum doses from several scans on one."""

from pathlib import Path

from kernatomy.compute.threads import use_threads
from kernatomy.io.dicom.dose import sum_doses, write_dose
from kernatomy.io.dicom.kinds import names_dicom
from kernatomy.io.dicom.objects import read_scan
from kernatomy.io.files.atomic import refuse_overwrite
from kernatomy.io.images.formats import check_image_name, write_image
from kernatomy.workflows.inputs import PathLike
from kernatomy.workflows.radiotherapy.dose_table import read_dose_table
from kernatomy.workflows.radiotherapy.objects import WrittenDose


def accumulate(table: PathLike, output: PathLike, *, onto: PathLike, threads: int | None = None) -> WrittenDose:
    """Warp the doses that a table lists onto the DICOM series `onto`, and write their sum as an RTDOSE or an image."""
    output = Path(output)
    if not names_dicom(output):
        check_image_name(output)
    with use_threads(threads):
        scan = read_scan(Path(onto))
        terms, files = read_dose_table(Path(table), scan)
        refuse_overwrite([output], [*files, *(part.path for part in scan.stack.slices)])
        total = sum_doses(terms, scan.grid)
        if names_dicom(output):
            write_dose(total, scan, output)
        else:
            write_image(total.image, output)
    return WrittenDose(output, total)
