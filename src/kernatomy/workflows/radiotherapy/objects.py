"""What `apply` and `accumulate` do with DICOM structures and doses."""

from pathlib import Path

import numpy as np

from kernatomy.cli.terminal import warn
from kernatomy.errors import InputError
from kernatomy.geometry.boxes import covering
from kernatomy.geometry.grid import Grid
from kernatomy.io.dicom.dose import DoseSum, DoseTerm, read_dose, sum_doses, write_dose
from kernatomy.io.dicom.kinds import names_dicom
from kernatomy.io.dicom.objects import Scan, read_scan
from kernatomy.io.dicom.structures import read_structures, write_structures
from kernatomy.io.files.atomic import refuse_overwrite
from kernatomy.io.transforms.chains import Route
from kernatomy.workflows.radiotherapy.ownership import check_drawn_on, check_source, scans_at_ends

_LEAST_SHARE = 0.98  # the share is an estimate, good to about a per cent


def scans_of(route: Route, onto: Path | None, source: Path | None, output: Path) -> tuple[Scan, Scan | None]:
    scans = scans_at_ends(route, read_scan(onto) if onto else None, read_scan(source) if source else None)
    refuse_overwrite([output], [part.path for scan in scans if scan for part in scan.stack.slices])
    return scans


def carry_structure_file(route: Route, path: Path, output: Path, onto: Path | None, source: Path | None) -> None:
    from kernatomy.radiotherapy.propagation import carry_structures

    if not names_dicom(output):
        raise InputError(f"{output}: structures are written as DICOM, so the name must end in .dcm")
    structures = read_structures(path)
    target, origin = scans_of(route, onto, source, output)
    check_drawn_on(structures, target, origin)
    points = [part.points for structure in structures.structures for part in structure.contours]
    if not points:
        raise InputError(f"{path} has no contours")
    check_source(str(path), structures.frame, covering(Grid((1, 1, 1)), np.concatenate(points)), route, target, origin)
    carried, outcomes = carry_structures(
        structures,
        route.transform,
        lambda: route.backwards.transform,
        target.grid,
        origin.grid if origin else route.moving,
    )
    write_structures(carried, target, output)
    width = max(len("structure"), *(len(outcome.name) for outcome in outcomes))
    print(f"{'structure':<{width}}  ml before   ml after")
    for outcome in outcomes:
        print(f"{outcome.name:<{width}} {outcome.before_ml:10.2f} {outcome.after_ml:10.2f}")
    print(f"wrote {output}")
    for outcome in outcomes:
        for loss in outcome.losses:
            warn(f"{outcome.name}: {loss}")


def carry_dose_file(route: Route, path: Path, output: Path, onto: Path | None, source: Path | None) -> None:
    dose = read_dose(path)
    target, origin = scans_of(route, onto, source, output)
    check_source(str(path), dose.frame, dose.image.grid, route, target, origin)
    total = sum_doses([DoseTerm(dose, route.transform)], target.grid)
    write_dose(total, target, output)
    describe_sum(total, output)


def describe_sum(total: DoseSum, output: Path) -> None:
    unit = "Gy" if total.terms[0].dose.header.DoseUnits == "GY" else "(relative)"
    for term, arrival in zip(total.terms, total.arrivals, strict=True):
        name = term.dose.image.name
        print(
            f"{name}: maximum {arrival.maximum_before:.4g} {unit} before and {arrival.maximum_after:.4g} after; "
            f"{arrival.share:.0%} of its integral arrives"
        )
        if arrival.share < _LEAST_SHARE:
            warn(
                f"{name}: {1 - arrival.share:.0%} of its integral lies where no point of the scan maps, and is left out"
            )
        if arrival.unmapped_ml:
            warn(f"{name}: about {arrival.unmapped_ml:.2f} ml have no inverse, and get none of this dose")
    print(f"wrote {output}, with a maximum of {total.image.data.max():.4g} {unit}")
