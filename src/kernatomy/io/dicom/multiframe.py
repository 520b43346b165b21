"""Enhanced CT, MR and PET: a whole scan in one file, with a header for each frame."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pydicom

from kernatomy.io.dicom.kinds import Kind
from kernatomy.io.dicom.reading import opened, reading
from kernatomy.io.dicom.stacks import Slice
from kernatomy.io.voxels import rescale


def read_frames(path: Path) -> list[Slice]:
    with opened(path, Kind.VOLUME, stop_before_pixels=True) as dataset:
        return [_frame(path, dataset, index) for index in range(int(dataset.NumberOfFrames))]


def _frame(path: Path, dataset: Any, index: int) -> Slice:
    def group(name: str) -> Any:
        own, shared = dataset.PerFrameFunctionalGroupsSequence[index], dataset.get("SharedFunctionalGroupsSequence")
        return (own.get(name) or (shared and shared[0].get(name)) or [pydicom.Dataset()])[0]

    scale = group("PixelValueTransformationSequence")
    return Slice(
        path,
        uid=dataset.SOPInstanceUID,
        series=dataset.SeriesInstanceUID,
        description=dataset.get("SeriesDescription") or "",
        size=(dataset.Columns, dataset.Rows),
        spacing=tuple(map(float, group("PixelMeasuresSequence").PixelSpacing))[::-1],
        orientation=tuple(map(float, group("PlaneOrientationSequence").ImageOrientationPatient)),
        position=tuple(map(float, group("PlanePositionSequence").ImagePositionPatient)),
        phase=(group("FrameContentSequence").get("TemporalPositionIndex") or 0, dataset.get("InstanceNumber") or 0),
        number=index,
        read=partial(_read, path, index, float(scale.get("RescaleSlope", 1)), float(scale.get("RescaleIntercept", 0))),
        frame=index + 1,
    )


def _read(path: Path, index: int, slope: float, intercept: float) -> np.ndarray:
    with reading(path, Kind.VOLUME):
        return rescale(pydicom.pixels.pixel_array(path, index=index), slope, intercept)
