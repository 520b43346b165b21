"""The headers of a scan, and new DICOM objects that belong to it."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom

import kernatomy
from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.identity import Identity
from kernatomy.io.dicom.folders import find_stacks
from kernatomy.io.dicom.slices import Slice
from kernatomy.io.dicom.stacks import Stack
from kernatomy.io.faults import parsing
from kernatomy.io.files.atomic import atomic_path

NOTICE = "Research software, not a medical device"
_IDENTITY = (
    "PatientName PatientID PatientBirthDate PatientSex StudyInstanceUID StudyDate StudyTime StudyID AccessionNumber "
    "ReferringPhysicianName FrameOfReferenceUID PositionReferenceIndicator"
)
_IDENTITY_IF_KNOWN = "IssuerOfPatientID StudyDescription"


@dataclass(frozen=True, eq=False)
class DicomScan:
    """A DICOM scan without its pixels."""

    stack: Stack
    header: Any  # of its first slice

    @property
    def name(self) -> str:
        return self.stack.name

    @property
    def grid(self) -> Grid:
        """The grid on which it is read. If `stack.even` is false, its planes are not the slices."""
        return self.stack.grid

    @property
    def positions(self) -> np.ndarray:
        """Where the first pixel of each slice truly lies, (n, 3), in the order of `stack.slices`."""
        return self.stack.positions

    @property
    def identity(self) -> Identity:
        return self.stack.identity

    @property
    def frame(self) -> str:
        return self.header.FrameOfReferenceUID

    def reference(self, part: Slice) -> Any:
        frame = {"ReferencedFrameNumber": part.frame} if part.frame else {}
        return item(ReferencedSOPClassUID=self.header.SOPClassUID, ReferencedSOPInstanceUID=part.uid, **frame)

    def references(self) -> list[Any]:
        """A reference to each of its files."""
        uids = dict.fromkeys(part.uid for part in self.stack.slices)
        return [item(ReferencedSOPClassUID=self.header.SOPClassUID, ReferencedSOPInstanceUID=uid) for uid in uids]


def read_scan(path: str | Path) -> DicomScan:
    """The headers of the series in a folder, or of the one that a file belongs to."""
    [stack] = find_stacks(Path(path))
    with parsing(first := stack.slices[0].path, stack.slices[0].kind.value):
        for name in ("FrameOfReferenceUID", "StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID"):
            if not stack.header.get(name):
                raise InputError(f"{first} has no {name}, so nothing can be made to refer to it")
    return DicomScan(stack, stack.header)


def item(**values: Any) -> Any:
    dataset = pydicom.Dataset()
    for name, value in values.items():
        setattr(dataset, name, value)
    return dataset


def copied(source: Any, leave: Iterable[str] = ()) -> Any:
    """The standard elements of a data set, with their text free of its character set."""
    copy, left = pydicom.Dataset(), {pydicom.tag.Tag(name) for name in leave}
    for tag in [tag for tag in source.keys() if tag not in left and not tag.is_private]:  # noqa: SIM118
        element = source[tag]
        value = [copied(part) for part in element.value] if element.VR == "SQ" else element.value
        copy.add_new(tag, element.VR, str(value or "") if element.VR == "PN" else value)
    return copy


def decimals(values: Any) -> list[Any]:
    """Numbers within the 16 characters of a decimal string."""
    return [pydicom.valuerep.DSfloat(f"{value + 0.0:.9g}") for value in np.ravel(values)]


def new_object(storage_class: str, modality: str, description: str, scan: DicomScan) -> Any:
    """An object in a new series, with the patient, study and frame of reference of `scan`."""
    now = datetime.datetime.now()
    known = [name for name in _IDENTITY_IF_KNOWN.split() if name in scan.header]
    dataset = pydicom.Dataset()
    for name in [*_IDENTITY.split(), *known]:  # an anonymiser's identifiers are passed on, valid or not
        kind, text = pydicom.datadict.dictionary_VR(name), str(scan.header.get(name) or "")
        dataset.add(pydicom.DataElement(name, kind, text, validation_mode=pydicom.config.IGNORE))
    dataset.update(
        item(
            SpecificCharacterSet="ISO_IR 192",
            SOPClassUID=storage_class,
            SOPInstanceUID=pydicom.uid.generate_uid(None),
            InstanceCreationDate=f"{now:%Y%m%d}",
            InstanceCreationTime=f"{now:%H%M%S}",
            InstanceNumber=1,
            Modality=modality,
            SeriesInstanceUID=pydicom.uid.generate_uid(None),
            SeriesNumber=1,
            SeriesDescription=description,
            Manufacturer="kernatomy",
            ManufacturerModelName=NOTICE,
            DeviceSerialNumber="none",
            SoftwareVersions=kernatomy.__version__,
        )
    )
    return dataset


def save(dataset: Any, path: Path) -> None:
    """Write in DICOM's default encoding, which every system takes and which does not limit a contour's length."""
    dataset.file_meta = pydicom.dataset.FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
    with atomic_path(path) as scratch:
        dataset.save_as(scratch, enforce_file_format=True)
