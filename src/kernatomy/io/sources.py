"""The files that the name of an input stands for."""

import re
from pathlib import Path

from kernatomy.io.dicom.kinds import Kind, dicom_kind

_DATA_FILE = re.compile(rb"^(?:ElementDataFile *=|data ?file:) *(.*\S)", re.MULTILINE)


def source_files(path: Path) -> list[Path]:
    """A folder's files, the series of a DICOM slice, a header with its voxels, or else the file alone."""
    ending = path.suffix.lower()
    if path.is_dir():
        return [member for member in path.rglob("*") if member.is_file()]
    if dicom_kind(path) is Kind.SLICE:
        from kernatomy.io.dicom.series import series_files

        return series_files(path)
    others = []
    if ending in (".hdr", ".img"):
        others = [path.with_suffix(".img" if ending == ".hdr" else ".hdr")]
    elif ending in (".mhd", ".nhdr") and (named := _DATA_FILE.search(path.read_bytes())):
        others = [path.parent / named[1].decode(errors="surrogateescape")]
    return [path, *(other for other in others if other.is_file())]
