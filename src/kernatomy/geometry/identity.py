"""Which DICOM scan an image is, and what a transform keeps of that."""

from __future__ import annotations

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class ScanUids:
    """The frame of reference and series UIDs. `instance` is the first slice's, which tells a series' phases apart."""

    frame: str
    series: str
    instance: str = ""


@dataclass(frozen=True)
class Identity:
    """From a scan's DICOM headers. A text that they lack is empty."""

    uids: ScanUids
    patient_id: str = ""
    patient_name: str = ""
    date: str = ""  # YYYYMMDD
    modality: str = ""
    description: str = ""


@dataclass(frozen=True)
class Ends:
    """The two scans of a transform, as far as they are known. It is saved, so it holds no patient's name or number."""

    fixed: ScanUids | None = None
    moving: ScanUids | None = None
    same_patient: bool | None = None

    @classmethod
    def of(cls, fixed: Identity | None, moving: Identity | None) -> Ends:
        same = fixed.patient_id == moving.patient_id if fixed and moving else None
        return cls(fixed.uids if fixed else None, moving.uids if moving else None, same)

    def swapped(self) -> Ends:
        return replace(self, fixed=self.moving, moving=self.fixed)
