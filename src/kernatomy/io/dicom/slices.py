"""The slices in a DICOM file: one in a classic file, and one for each frame of an enhanced file."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydicom.datadict import tag_for_keyword

from kernatomy.compute.threads import thread_map
from kernatomy.errors import InputError
from kernatomy.geometry.limits import check_size
from kernatomy.io.dicom.kinds import Kind
from kernatomy.io.dicom.pixels import stored_values
from kernatomy.io.dicom.reading import opened
from kernatomy.io.voxels import rescale

# What tells apart the images at one place: first their kind, and then their time. Of a group, the first one counts.
_CONTRASTS = ["FrameType ImageType", "ComplexImageComponent", "EchoNumbers", "EffectiveEchoTime EchoTime"]
_CONTRASTS += ["DiffusionBValue", "ConvolutionKernel", "StackID"]
_TIMES = ["NominalPercentageOfRespiratoryPhase", "NominalPercentageOfCardiacPhase"]
_TIMES += ["TemporalPositionIndex TemporalPositionIdentifier", "NominalRespiratoryTriggerDelayTime"]
_TIMES += ["NominalCardiacTriggerDelayTime TriggerTime", "FrameReferenceTime"]
_TIMES += ["FrameAcquisitionNumber AcquisitionNumber", "FrameAcquisitionDateTime AcquisitionTime"]
_GEOMETRY = {"ImagePositionPatient": 3, "ImageOrientationPatient": 6, "PixelSpacing": 2}


@dataclass(frozen=True, eq=False)
class Slice:
    path: Path
    kind: Kind
    frame: int  # from 1 in a multi-frame file, and otherwise 0
    uid: str
    series: str
    frame_of_reference: str
    description: str
    size: tuple[int, ...]  # columns, rows, samples a pixel
    position: tuple[float, ...]
    orientation: tuple[float, ...]  # along a row, down a column
    spacing: tuple[float, ...]  # in those two directions
    thickness: float
    contrast: tuple[str, ...]  # of `_CONTRASTS`
    times: tuple[float, ...]  # of `_TIMES`, with −∞ for one that is not given
    number: tuple[float, int]  # of the instance, and of the frame
    scaling: tuple[float, float]  # slope and intercept

    @property
    def identity(self) -> tuple[object, ...]:
        """Equal for copies. Some anonymisers give all slices one UID."""
        return self.series, self.uid, self.position, self.contrast, self.times, self.number

    @property
    def is_localiser(self) -> bool:
        return "LOCALIZER" in self.contrast[0]

    @cached_property
    def normal(self) -> np.ndarray:
        normal = np.cross(self.orientation[:3], self.orientation[3:])
        return normal / np.linalg.norm(normal)


class Unplaced(InputError):
    """A file gives no slice. What is known of its series and size says whether a scan lacks it."""

    def __init__(self, message: str, path: Path, series: str = "", size: tuple[int, ...] = ()) -> None:
        super().__init__(message)
        self.path, self.series, self.size = path, series, size


def read_slices(path: Path, kind: Kind) -> list[Slice]:
    """From the header alone."""
    series: str = ""
    size: tuple[int, ...] = ()
    try:
        with opened(path, kind, stop_before_pixels=True) as dataset:
            series = str(dataset.get("SeriesInstanceUID") or "")
            size = int(dataset.Columns), int(dataset.Rows), int(dataset.get("SamplesPerPixel") or 1)
            count = int(dataset.get("NumberOfFrames") or 1)
            check_size(path, (*size[:2], 1, count), "u1")
            if "MOSAIC" in str(dataset.get("ImageType")):
                raise InputError(f"{path} packs several slices into one; convert the series first, as dcm2niix does")
            if "PerFrameFunctionalGroupsSequence" not in dataset and count > 1:
                raise InputError(f"{path} has {count} frames, and no PerFrameFunctionalGroupsSequence to place them")
            shared = _groups(dataset.get("SharedFunctionalGroupsSequence"), 0)
            frames = dataset.get("PerFrameFunctionalGroupsSequence")
            return [
                _slice(path, kind, n + 1 if frames else 0, size, [*_groups(frames, n), *shared, dataset])
                for n in range(count)
            ]
    except InputError as error:
        raise Unplaced(str(error), path, series, size) from error


def _groups(sequence: Any, index: int) -> list[Any]:
    """The data sets of a frame's standard functional groups."""
    group = sequence[index] if sequence else {}
    found = [group[tag] for tag in group.keys() if not tag.is_private]  # noqa: SIM118, as it would yield elements
    return [element.value[0] for element in found if element.VR == "SQ" and element.value]


def _slice(path: Path, kind: Kind, frame: int, size: tuple[int, ...], sources: Sequence[Any]) -> Slice:
    """`sources` are searched in order for each attribute."""
    owners = {int(tag): source for source in reversed(sources) for tag in source.keys()}  # noqa: SIM118

    def value(names: str) -> Any:
        found = (owners[tag][tag].value for tag in map(tag_for_keyword, names.split()) if tag in owners)
        return next((part for part in found if part not in (None, "")), "")

    def number(names: str, default: float) -> float:
        """The number with which a value starts, so that a date and time counts too."""
        found = re.match(r"[-+]?\d+\.?\d*([eE][-+]?\d\d?)?", str(value(names)).replace(":", ""))
        return float(found[0]) if found else default

    position, orientation, spacing = (_numbers(value, name, count, path) for name, count in _GEOMETRY.items())
    if abs(np.linalg.norm(np.cross(orientation[:3], orientation[3:])) - 1) > 0.05:
        raise InputError(f"{path} has the ImageOrientationPatient {orientation}, which is not two unit vectors")
    slope, intercept = float(value("RescaleSlope") or 1), float(value("RescaleIntercept") or 0)
    return Slice(
        path,
        kind,
        frame,
        str(value("SOPInstanceUID")),
        str(value("SeriesInstanceUID")),
        str(value("FrameOfReferenceUID")),
        str(value("SeriesDescription")),
        size,
        position,
        orientation,
        spacing[::-1],
        abs(number("SliceThickness", 1)) or 1,
        tuple(str(value(names)) for names in _CONTRASTS),
        tuple(number(names, -np.inf) for names in _TIMES),
        (number("InstanceNumber", 0), frame),
        (1, 0) if value("ModalityLUTSequence") else (slope, intercept),
    )


def _numbers(value: Callable[[str], Any], name: str, count: int, path: Path) -> tuple[float, ...]:
    with suppress(ValueError, TypeError):
        if len(found := tuple(map(float, value(name)))) == count and all(abs(part) < 1e9 for part in found):
            return found
    raise InputError(f"{path} has no {name} of {count} numbers, so its place in the patient is unknown")


def read_planes(slices: Sequence[Slice]) -> list[np.ndarray]:
    """The scaled values of each slice, (rows, columns, components). Each file is decoded once."""

    def decode(parts: list[Slice]) -> dict[Slice, np.ndarray]:
        with opened(parts[0].path, parts[0].kind) as dataset:
            stored = stored_values(dataset, parts[0].path)
            return {part: rescale(stored[max(part.frame - 1, 0)], *part.scaling) for part in parts}

    files = thread_map(decode, grouped(slices, lambda part: part.path))
    planes = {part: plane for file in files for part, plane in file.items()}
    return [planes[part] for part in slices]


def grouped(slices: Iterable[Slice], key: Callable[[Slice], Hashable]) -> list[list[Slice]]:
    groups = defaultdict(list)
    for part in slices:
        groups[key(part)].append(part)
    return list(groups.values())
