"""Tell what a DICOM file holds, without a library to import."""

import re
from enum import Enum
from pathlib import Path


class Kind(Enum):
    SLICE = "a DICOM slice"
    VOLUME = "a multi-frame DICOM scan"
    PICTURE = "a DICOM image"  # such as a radiograph or a screen capture, which need not have a place in the patient
    DOSE = "an RTDOSE file"
    STRUCTURES = "an RTSTRUCT file"
    REGISTRATION = "a DICOM deformable registration"
    DIRECTORY = "a DICOM directory file"
    OTHER = "a DICOM file of a kind that is not read"


# The file's own class, in its meta header or its data set. A directory file also holds those of the files it lists.
_OWN_CLASS = re.compile(rb"(?:\x02\0\x02\0|\x08\0\x16\0|\0\x08\0\x16)(?:UI..|.\0\0\0)([\d.]+)", re.DOTALL)
_STORAGE = b"1.2.840.10008.5.1.4.1.1."
_KINDS = {
    rb"2|4|128": Kind.SLICE,  # CT, MR and PET
    rb"2\.[12]|4\.[134]|128\.1|130|30|13\.1\.\d|6\.2": Kind.VOLUME,
    rb"(1|3|6|7|12|20|77\.1|481\.1)(\.\d+)*": Kind.PICTURE,
    rb"481\.2": Kind.DOSE,
    rb"481\.3": Kind.STRUCTURES,
    rb"66\.3": Kind.REGISTRATION,
}
IMAGES = Kind.SLICE, Kind.VOLUME, Kind.PICTURE


def dicom_kind(path: Path) -> Kind | None:
    """The kind that the file's storage class gives, or None if it is not DICOM. Names of DICOM files follow no rule."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(2048)
    has_preamble = start[128:132] == b"DICM"
    found = _OWN_CLASS.search(start, 132 * has_preamble)
    if not has_preamble and not (found and start[:2] in (b"\x02\0", b"\x08\0", b"\0\x08")):
        return None
    if not found:  # it is read as a slice, so that one cut short is not passed over
        return Kind.SLICE
    if found[1] == b"1.2.840.10008.1.3.10":
        return Kind.DIRECTORY
    suffix = found[1].removeprefix(_STORAGE) if found[1].startswith(_STORAGE) else b""
    return next((kind for pattern, kind in _KINDS.items() if re.fullmatch(pattern, suffix)), Kind.OTHER)


def folder_or_file(path: Path) -> Path:
    """A directory file, such as DICOMDIR, stands for its folder."""
    return path.parent if dicom_kind(path) is Kind.DIRECTORY else path


def names_dicom(path: Path) -> bool:
    return path.suffix.lower() == ".dcm"
