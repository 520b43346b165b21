"""RTSTRUCT files."""

from pathlib import Path
from typing import Any

import numpy as np
import pydicom

from kernatomy.errors import InputError
from kernatomy.io.dicom.kinds import Kind
from kernatomy.io.dicom.objects import DicomScan, copied, item, new_object, save
from kernatomy.io.dicom.reading import opened
from kernatomy.radiotherapy.structures import CLOSED, Contour, Structure, StructureSet

_STUDY_CLASS = "1.2.840.10008.3.1.2.3.1"
_STALE = ("ROIVolume", "DerivationCodeSequence", "DefinitionSourceSequence", "ROIDateTime")


def read_structures(path: str | Path) -> StructureSet:
    with opened(Path(path), Kind.STRUCTURES) as dataset:
        drawn = {int(part.ReferencedROINumber): part for part in dataset.ROIContourSequence}
        rois = dataset.StructureSetROISequence
        observations = [copied(part) for part in dataset.get("RTROIObservationsSequence") or []]
        if len(drawn) != len(dataset.ROIContourSequence) or not drawn.keys() <= {int(roi.ROINumber) for roi in rois}:
            raise InputError(f"{path} has contours whose ROI number is repeated, or belongs to no structure")
        frames = {roi.ReferencedFrameOfReferenceUID for roi in rois}
        if len(frames) != 1:
            raise InputError(f"{path} has structures in {len(frames)} frames of reference; export those of one scan")
        series = [
            series
            for frame in dataset.get("ReferencedFrameOfReferenceSequence") or []
            for study in frame.get("RTReferencedStudySequence") or []
            for series in study.get("RTReferencedSeriesSequence") or []
        ]
        return StructureSet(
            str(path),
            dataset.get("StructureSetLabel") or "structures",
            [_structure(roi, drawn.get(int(roi.ROINumber), item())) for roi in rois],
            observations,
            frames.pop(),
            frozenset(
                image.ReferencedSOPInstanceUID for one in series for image in one.get("ContourImageSequence") or []
            ),
        )


def _structure(roi: Any, drawn: Any) -> Structure:
    contours = [_contour(part) for part in drawn.get("ContourSequence") or []]
    name = roi.get("ROIName") or f"ROI {roi.ROINumber}"
    colour = [int(part) for part in drawn.get("ROIDisplayColor") or []]
    return Structure(name, contours, copied(roi, _STALE), colour)


def _contour(part: Any) -> Contour:
    text = part.get_item("ContourData").value  # as bytes: pydicom would make an object of each of a million numbers
    points = np.array(text.strip(b" \0").split(b"\\"), float).reshape(-1, 3)
    if not np.isfinite(points).all():
        raise ValueError("a contour has a point that is not a number")
    return Contour(CLOSED if part.ContourGeometricType.startswith("CLOSED") else part.ContourGeometricType, points)


def write_structures(structures: StructureSet, scan: DicomScan, path: str | Path) -> None:
    """Write an unapproved RTSTRUCT in the study and frame of reference of `scan`, on whose slices its outlines lie."""
    dataset = new_object(pydicom.uid.RTStructureSetStorage, "RTSTRUCT", "Deformed structures", scan)
    series = item(SeriesInstanceUID=scan.header.SeriesInstanceUID, ContourImageSequence=scan.references())
    study = item(
        ReferencedSOPClassUID=_STUDY_CLASS,
        ReferencedSOPInstanceUID=scan.header.StudyInstanceUID,
        RTReferencedSeriesSequence=[series],
    )
    rois = [copied(structure.description) for structure in structures.structures]
    for roi in rois:
        roi.update(item(ReferencedFrameOfReferenceUID=scan.frame, ROIGenerationAlgorithm="AUTOMATIC"))
    dataset.update(
        item(
            OperatorsName="",
            StructureSetLabel=f"DIR {structures.label}".encode()[:16].decode(errors="ignore"),
            StructureSetDate=dataset.InstanceCreationDate,
            StructureSetTime=dataset.InstanceCreationTime,
            ReferencedFrameOfReferenceSequence=[
                item(FrameOfReferenceUID=scan.frame, RTReferencedStudySequence=[study])
            ],
            StructureSetROISequence=rois,
            ROIContourSequence=[_drawing(structure, scan) for structure in structures.structures],
            RTROIObservationsSequence=list(structures.observations) or [_observation(roi.ROINumber) for roi in rois],
            ApprovalStatus="UNAPPROVED",
        )
    )
    save(dataset, Path(path))


def _observation(number: int) -> Any:
    return item(ObservationNumber=number, ReferencedROINumber=number, RTROIInterpretedType="", ROIInterpreter="")


def _drawing(structure: Structure, scan: DicomScan) -> Any:
    drawing = item(ReferencedROINumber=structure.description.ROINumber)
    if structure.colour:
        drawing.ROIDisplayColor = structure.colour
    if structure.contours:
        drawing.ContourSequence = [_contour_item(contour, scan) for contour in structure.contours]
    return drawing


def _contour_item(contour: Contour, scan: DicomScan) -> Any:
    part = item(ContourGeometricType=contour.kind, NumberOfContourPoints=len(contour.points))
    if contour.kind in (CLOSED, "POINT") and 0 <= round(scan.grid.to_index(contour.points[0])[2]) < scan.grid.shape[2]:
        nearest = np.abs(scan.stack.heights - scan.stack.slices[0].normal @ contour.points[0]).argmin()
        part.ContourImageSequence = [scan.reference(scan.stack.slices[nearest])]
    text = "\\".join(["%.3f"] * contour.points.size) % tuple(contour.points.ravel().tolist())
    part.add_new("ContourData", "OB", text.encode() + b" " * (len(text) % 2))  # the file's encoding records no type
    return part
