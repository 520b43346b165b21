"""Tell what a DICOM file holds, without a library to import."""

import re
from enum import Enum
from pathlib import Path


class Kind(Enum):
    SLICE = "a slice"
    VOLUME = "a multi-frame scan"
    DOSE = "an RTDOSE file"
    STRUCTURES = "an RTSTRUCT file"
    REGISTRATION = "a DICOM deformable registration"
    OTHER = "a DICOM file of another kind"


_STORAGE_CLASS = re.compile(rb"1\.2\.840\.10008\.5\.1\.4\.1\.1\.([\d.]+)")
_KINDS = {
    **dict.fromkeys([b"2", b"4", b"128"], Kind.SLICE),  # CT, MR and PET
    **dict.fromkeys([b"2.1", b"2.2", b"4.1", b"4.4", b"128.1", b"130"], Kind.VOLUME),
    b"481.2": Kind.DOSE,
    b"481.3": Kind.STRUCTURES,
    b"66.3": Kind.REGISTRATION,
}


def dicom_kind(path: Path) -> Kind | None:
    """The kind that the file's storage class gives, or None if it is not DICOM. Names of DICOM files follow no rule."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(1024)
    found = _STORAGE_CLASS.search(start)
    without_preamble = found and start[:2] in (b"\x02\x00", b"\x08\x00")
    if start[128:132] != b"DICM" and not without_preamble:
        return None
    return _KINDS.get(found[1], Kind.OTHER) if found else Kind.OTHER


def names_dicom(path: Path) -> bool:
    return path.suffix.lower() == ".dcm"
