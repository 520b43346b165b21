"""What `apply` and `accumulate` do with DICOM structures and doses."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from kernatomy.errors import InputError
from kernatomy.geometry.boxes import covering
from kernatomy.geometry.grid import Grid
from kernatomy.io.dicom.dose import DoseSum, DoseTerm, read_dose, sum_doses, write_dose
from kernatomy.io.dicom.kinds import names_dicom
from kernatomy.io.dicom.objects import DicomScan, read_scan
from kernatomy.io.dicom.structures import read_structures, write_structures
from kernatomy.io.files.atomic import refuse_overwrite
from kernatomy.io.transforms.chains import TransformChain
from kernatomy.radiotherapy.propagation import VolumeChange, propagate_structures
from kernatomy.workflows.radiotherapy.ownership import check_drawn_on, check_source, scans_at_ends

_LEAST_FRACTION = 0.98  # the fraction is an estimate, good to about a per cent


@dataclass(frozen=True)
class PropagatedStructures:
    output: Path
    volumes: list[VolumeChange] = field(repr=False)

    def __str__(self) -> str:
        width = max(len("structure"), *(len(row.name) for row in self.volumes))
        rows = [f"{row.name:<{width}} {row.before_ml:10.2f} {row.after_ml:10.2f}" for row in self.volumes]
        return "\n".join([f"{'structure':<{width}}  ml before   ml after", *rows, f"wrote {self.output}"])

    @property
    def warnings(self) -> list[str]:
        return [f"{row.name}: {loss}" for row in self.volumes for loss in row.losses]


@dataclass(frozen=True)
class WrittenDose:
    output: Path
    total: DoseSum = field(repr=False)

    def __str__(self) -> str:
        total = self.total
        unit = "Gy" if total.terms[0].dose.header.DoseUnits == "GY" else "(relative)"
        lines = [
            f"{term.dose.image.name}: maximum {arrival.maximum_before:.4g} {unit} before and "
            f"{arrival.maximum_after:.4g} after; {arrival.fraction:.0%} of its integral arrives"
            for term, arrival in zip(total.terms, total.arrivals, strict=True)
        ]
        return "\n".join([*lines, f"wrote {self.output}, with a maximum of {total.image.data.max():.4g} {unit}"])

    @property
    def warnings(self) -> list[str]:
        found = []
        for term, arrival in zip(self.total.terms, self.total.arrivals, strict=True):
            name, lost = term.dose.image.name, 1 - arrival.fraction
            if arrival.fraction < _LEAST_FRACTION:
                found.append(
                    f"{name}: {lost:.0%} of its integral lies where no point of the scan maps, and is left out"
                )
            if arrival.unmapped_ml:
                found.append(f"{name}: about {arrival.unmapped_ml:.2f} ml have no inverse, and get none of this dose")
        return found


def scans_of(
    chain: TransformChain, onto: Path | None, source: Path | None, output: Path
) -> tuple[DicomScan, DicomScan | None]:
    scans = scans_at_ends(chain, read_scan(onto) if onto else None, read_scan(source) if source else None)
    refuse_overwrite([output], [part.path for scan in scans if scan for part in scan.stack.slices])
    return scans


def propagate_structure_file(
    chain: TransformChain, path: Path, output: Path, onto: Path | None, source: Path | None
) -> PropagatedStructures:
    if not names_dicom(output):
        raise InputError(f"{output}: structures are written as DICOM, so the name must end in .dcm")
    structures = read_structures(path)
    target, origin = scans_of(chain, onto, source, output)
    check_drawn_on(structures, target, origin)
    points = [part.points for structure in structures.structures for part in structure.contours]
    if not points:
        raise InputError(f"{path} has no contours")
    check_source(str(path), structures.frame, covering(Grid((1, 1, 1)), np.concatenate(points)), chain, target, origin)
    propagated, outcomes = propagate_structures(
        structures,
        chain.transform,
        lambda: chain.backwards.transform,
        target.grid,
        origin.grid if origin else chain.moving,
    )
    write_structures(propagated, target, output)
    return PropagatedStructures(output, outcomes)


def warp_dose_file(
    chain: TransformChain, path: Path, output: Path, onto: Path | None, source: Path | None
) -> WrittenDose:
    dose = read_dose(path)
    target, origin = scans_of(chain, onto, source, output)
    check_source(str(path), dose.frame, dose.image.grid, chain, target, origin)
    total = sum_doses([DoseTerm(dose, chain.transform)], target.grid)
    write_dose(total, target, output)
    return WrittenDose(output, total)
