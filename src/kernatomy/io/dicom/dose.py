"""RTDOSE grids: read them, warp and sum them onto a scan, and write the result."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom

from kernatomy.errors import InputError
from kernatomy.geometry.boxes import corners, covering, preimage, square_axes
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.limits import check_size
from kernatomy.geometry.resample import resample
from kernatomy.geometry.transform import Transform, determinant
from kernatomy.io.dicom.kinds import Kind
from kernatomy.io.dicom.objects import DicomScan, copied, decimals, item, new_object, save
from kernatomy.io.dicom.pixels import stored_values
from kernatomy.io.dicom.reading import opened
from kernatomy.io.dicom.stacks import between_planes
from kernatomy.io.voxels import Voxels

_SAMPLES = 200_000  # points at which the fraction of a dose that arrives is estimated


@dataclass(frozen=True, eq=False)
class Dose:
    image: Image  # float32, in the header's units
    header: Any
    frame: str


@dataclass(frozen=True, eq=False)
class DoseTerm:
    """`weight · dose(transform(x))`. With no transform, the dose already lies on the scan of the sum."""

    dose: Dose
    transform: Transform | None = None
    weight: float = 1.0


@dataclass(frozen=True)
class Arrival:
    """What became of one dose, before its weight."""

    maximum_before: float
    maximum_after: float
    fraction: float  # of its integral, which some point of the scan maps to
    unmapped_ml: float  # where the transform has no value, and the dose is left at 0


@dataclass(frozen=True, eq=False)
class DoseSum:
    image: Image
    terms: Sequence[DoseTerm]
    arrivals: Sequence[Arrival]


def read(path: Path) -> Voxels:
    dose = read_dose(path).image
    return Voxels(dose.data[..., None, None], dose.grid.affine, path)


def read_dose(path: str | Path) -> Dose:
    path = Path(path)
    with opened(path, Kind.DOSE, defer_size=2**16) as dataset:
        if "PixelData" not in dataset or int(dataset.get("NumberOfFrames") or 1) < 2:
            raise InputError(f"{path} holds no 3-D dose grid; export the dose as one multi-frame file")
        check_size(path, (dataset.Columns, dataset.Rows, dataset.NumberOfFrames), np.float32)
        values = np.multiply(stored_values(dataset, path)[..., 0], float(dataset.DoseGridScaling), dtype=np.float32)
        row, column = np.reshape(dataset.ImageOrientationPatient, (2, 3)).astype(float)
        # Offsets start at 0, or are the planes' own z. Either way the first plane is at the image position.
        offsets = np.array(dataset.GridFrameOffsetVector, float).reshape(len(values))
        values, step = _evenly(values, offsets - offsets[0], path)
        between_rows, between_columns = map(float, dataset.PixelSpacing)
        grid = Grid(
            values.shape[::-1],
            (between_columns, between_rows, abs(step)),
            np.array(dataset.ImagePositionPatient, float),
            np.column_stack([row, column, np.sign(step) * np.cross(row, column)]),
        )
        kept = ("DoseUnits", "DoseType", "DoseSummationType", "SOPInstanceUID")
        header = item(**{name: dataset[name].value for name in kept})
        header.ReferencedRTPlanSequence = [copied(plan) for plan in dataset.get("ReferencedRTPlanSequence") or []]
        return Dose(Image(values.T, grid, str(path)), header, dataset.FrameOfReferenceUID)


def _evenly(planes: np.ndarray, offsets: np.ndarray, path: Path) -> tuple[np.ndarray, float]:
    """Planes one step apart, and that step. Uneven ones are interpolated at their smallest distance."""
    gaps = np.diff(offsets) * np.sign(offsets[-1])
    if not gaps.min() > 0:
        raise InputError(f"{path} has dose planes that repeat or are out of order")
    if np.abs(offsets - np.linspace(0, offsets[-1], len(offsets))).max() < 0.05 * gaps.min():
        return planes, offsets[-1] / len(gaps)
    count = round(abs(offsets[-1]) / gaps.min()) + 1
    check_size(path, (*planes.shape[:0:-1], count), np.float32)
    return between_planes(planes, np.abs(offsets), np.linspace(0, abs(offsets[-1]), count)), offsets[-1] / (count - 1)


def sum_doses(terms: Sequence[DoseTerm], onto: Grid) -> DoseSum:
    """The sum of the terms over the scan with the grid `onto`, as fine as the finest dose.

    Each point takes the dose at the point that it maps to, and 0 beyond that dose's grid.
    """
    _check_terms(terms)
    grid = _grid_of_sum(terms, onto)
    total, arrivals = np.zeros(grid.shape, np.float32, order="F"), []
    for term in terms:
        warped = resample(term.dose.image, term.transform, grid, fill=0)
        arrivals.append(_arrival(term, warped))
        total += np.float32(term.weight) * warped.data
    return DoseSum(Image(total, grid, "the dose"), terms, arrivals)


def _check_terms(terms: Sequence[DoseTerm]) -> None:
    first = terms[0].dose
    for term in terms:
        name, header = term.dose.image.name, term.dose.header
        if not 0 < term.weight < np.inf:
            raise InputError(f"{name} has the weight {term.weight:g}; a weight must be above 0")
        if len(terms) > 1 and header.DoseUnits != "GY":
            raise InputError(f"{name} has the units {header.DoseUnits}, and only doses in Gy can be summed")
        if header.DoseType != first.header.DoseType:
            raise InputError(
                f"{name} is {header.DoseType} dose and {first.image.name} is {first.header.DoseType}; "
                "they cannot be summed"
            )


def _grid_of_sum(terms: Sequence[DoseTerm], onto: Grid) -> Grid:
    """On the scan's axes and, where it can be, through the points of a dose that stays put, which keeps its values."""
    axes = square_axes(onto.direction)
    grids = [term.dose.image.grid for term in terms]
    spacing = np.min([grid.spacing[np.abs(axes.T @ grid.direction).argmax(axis=1)] for grid in grids], axis=0)
    anchor = next((term for term in terms if not term.transform), terms[0]).dose.image.grid
    boxes = []
    for term, grid in zip(terms, grids, strict=True):
        boxes.append(preimage(term.transform, grid, [onto]) if term.transform else corners(grid))
        if not len(boxes[-1]):
            raise InputError(f"{term.dose.image.name} lies outside all that the transform maps the scan to")
    grid = covering(Grid((1, 1, 1), spacing, anchor.origin, axes), np.concatenate(boxes))
    check_size(Path("the sum of the doses"), grid.shape, np.float32)
    return grid


def _arrival(term: DoseTerm, warped: Image) -> Arrival:
    """By a change of variables, the integral of the warped dose times the Jacobian is that of the part reached."""
    source, fraction, unmapped = term.dose.image, 1.0, 0.0
    if term.transform:
        sample = warped[(slice(None, None, int(np.ceil(np.cbrt(warped.grid.size / _SAMPLES)))),) * 3]
        points, volume = sample.grid.points(), sample.grid.voxel_volume
        arrived = np.nansum(np.abs(sample.data) * determinant(term.transform.jacobian(points))) * volume
        whole = np.abs(source.data).sum(dtype=float) * source.grid.voxel_volume
        fraction = float(arrived / whole) if whole else 1.0
        unmapped = float(np.isnan(term.transform(points)[..., 0]).sum() * volume / 1000)
    return Arrival(float(source.data.max()), float(warped.data.max()), fraction, unmapped)


def write_dose(total: DoseSum, scan: DicomScan, path: str | Path) -> None:
    """Write an RTDOSE of 32 bits in the study and frame of reference of `scan`. It refers to the plans of its terms."""
    grid, data, first = total.image.grid, total.image.data, total.terms[0].dose.header
    [scaling] = decimals(max(float(np.abs(data).max()), 1e-6) / 2e9)  # below 2³¹, as some readers take it as signed
    signed = bool(data.min() < 0)
    moved = any(term.transform for term in total.terms)
    unmapped = max(arrival.unmapped_ml for arrival in total.arrivals)
    description = f"Sum of {len(total.terms)} doses" if len(total.terms) > 1 else "Deformed dose"
    dataset = new_object(pydicom.uid.RTDoseStorage, "RTDOSE", description, scan)
    dataset.update(
        item(
            OperatorsName="",
            ImagePositionPatient=decimals(grid.origin),
            ImageOrientationPatient=decimals(grid.direction.T[:2]),
            PixelSpacing=decimals(grid.spacing[1::-1]),
            SliceThickness=None,
            GridFrameOffsetVector=decimals(np.arange(grid.shape[2]) * grid.spacing[2]),
            FrameIncrementPointer=pydicom.tag.Tag("GridFrameOffsetVector"),
            Columns=grid.shape[0],
            Rows=grid.shape[1],
            NumberOfFrames=grid.shape[2],
            SamplesPerPixel=1,
            PhotometricInterpretation="MONOCHROME2",
            BitsAllocated=32,
            BitsStored=32,
            HighBit=31,
            PixelRepresentation=int(signed),
            DoseUnits=first.DoseUnits,
            DoseType=first.DoseType,
            DoseComment=f"{unmapped:.2f} ml have no inverse, and lack dose" if unmapped else description,
            DoseGridScaling=scaling,
            SpatialTransformOfDose="NON_RIGID" if moved else "NONE",
            **({"ReferencedSpatialRegistrationSequence": []} if moved else {}),
            **_summation(total.terms),
        )
    )
    dataset.add_new("PixelData", "OW", np.rint(data.T / np.float32(scaling)).astype("<i4").tobytes())
    save(dataset, Path(path))


def _summation(terms: Sequence[DoseTerm]) -> dict[str, Any]:
    headers = [term.dose.header for term in terms]
    if len(headers) == 1:
        kind, plans = headers[0].DoseSummationType, list(headers[0].ReferencedRTPlanSequence)
    else:
        distinct = {
            plan.get("ReferencedSOPInstanceUID"): plan for one in headers for plan in one.ReferencedRTPlanSequence
        }
        plans = [copied(plan, leave=["ReferencedFractionGroupSequence"]) for plan in distinct.values()]
        kind = "MULTI_PLAN" if len(plans) > 1 else "PLAN"
    return {"DoseSummationType": kind} | ({"ReferencedRTPlanSequence": plans} if plans else {})
