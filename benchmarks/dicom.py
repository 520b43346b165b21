"""A CT series, and structures and doses of another scan, as a planning system would export them."""

from pathlib import Path

import contourpy
import numpy as np
from pydicom import uid

import kernatomy as ka
from kernatomy.io.dicom.objects import decimals, item, save

_FIXED, _MOVING = "2.25.2", "2.25.3"  # frames of reference


def write_series(scan: ka.Image, folder: Path) -> None:
    for index in range(scan.grid.shape[2]):
        plane = slice(None), slice(None), slice(index, index + 1)
        _save(
            folder / f"{index}.dcm",
            uid.CTImageStorage,
            Modality="CT",
            FrameOfReferenceUID=_FIXED,
            SeriesInstanceUID=f"{_FIXED}.1",
            RescaleSlope=1,
            RescaleIntercept=-2048,
            **_pixels(scan.data[plane] + 2048, scan.grid[plane]),
        )


def write_dose(grid: ka.Grid, path: Path) -> None:
    _save(
        path,
        uid.RTDoseStorage,
        FrameOfReferenceUID=_MOVING,
        NumberOfFrames=grid.shape[2],
        GridFrameOffsetVector=decimals(grid.spacing[2] * np.arange(grid.shape[2])),
        DoseGridScaling=0.001,
        DoseUnits="GY",
        DoseType="PHYSICAL",
        DoseSummationType="PLAN",
        **_pixels(2000 * np.exp(-(grid.points() ** 2).sum(-1) / 60**2), grid),
    )


def write_structures(labels: ka.Image, path: Path) -> None:
    """The body, both lungs, the liver and eight balls."""
    grid, turn = labels.grid, np.linspace(0, 2 * np.pi, 300, endpoint=False)
    ring = np.column_stack([np.cos(turn), np.sin(turn), 0 * turn])
    x, y = (grid.origin[axis] + grid.spacing[axis] * np.arange(grid.shape[axis]) for axis in (0, 1))
    outlines: list[list[np.ndarray]] = [[] for _ in range(12)]
    for index in range(1, grid.shape[2] - 1):
        z = grid.origin[2] + index * grid.spacing[2]
        outlines[0].append(ring * (164, 120, 0) + (0, 0, z))
        for label in (1, 2, 3):
            lines = contourpy.contour_generator(x, y, label == labels.data[..., index].T).lines(0.5)
            outlines[label] += [np.insert(line[:-1], 2, z, axis=1) for line in lines]
        for ball in range(8):
            if (square := (10 + 3 * ball) ** 2 - (z - 20 * ball + 70) ** 2) > 0:
                outlines[4 + ball].append(ring[::5] * square**0.5 + (30 * ball - 105, 20, z))

    def contour(points: np.ndarray) -> object:
        return item(ContourGeometricType="CLOSED_PLANAR", ContourData=points.round(3).ravel().tolist())

    _save(
        path,
        uid.RTStructureSetStorage,
        StructureSetROISequence=[item(ROINumber=n, ReferencedFrameOfReferenceUID=_MOVING) for n in range(1, 13)],
        ROIContourSequence=[
            item(ReferencedROINumber=n, ContourSequence=[contour(points) for points in parts])
            for n, parts in enumerate(outlines, 1)
        ],
    )


def _pixels(values: np.ndarray, grid: ka.Grid) -> dict[str, object]:
    return {
        "ImagePositionPatient": decimals(grid.origin),
        "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
        "PixelSpacing": decimals(grid.spacing[1::-1]),
        "Rows": grid.shape[1],
        "Columns": grid.shape[0],
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "PixelRepresentation": 0,
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelData": values.astype("<u2").tobytes("F"),
    }


def _save(path: Path, storage_class: str, **values: object) -> None:
    save(item(SOPClassUID=storage_class, SOPInstanceUID=uid.generate_uid(), StudyInstanceUID="2.25.1", **values), path)
