"""Open a DICOM file of a given kind."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pydicom

from kernatomy.errors import InputError
from kernatomy.io.dicom.kinds import Kind, dicom_kind
from kernatomy.io.faults import parsing

_UNDEFINED_LENGTH = 2**32 - 1


@contextmanager
def opened(path: Path, kind: Kind, **options: Any) -> Iterator[Any]:
    """Yield a file's data set. pydicom parses on access, so what the block fails to find counts as damage."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if (found := dicom_kind(path)) is not kind:
        raise InputError(f"{path} is {found.value if found else 'not DICOM'}, and {kind.value} is needed")
    with parsing(path, kind.value):
        dataset = pydicom.dcmread(path, force=True, **options)
        if not len(dataset):
            raise EOFError("it holds no data")
        last = dataset.get_item(max(map(int, dataset.keys())), keep_deferred=True)
        raw = last if isinstance(last, pydicom.dataelem.RawDataElement) else None
        if raw and raw.value and len(raw.value) < raw.length < _UNDEFINED_LENGTH:  # which pydicom takes as it comes
            raise EOFError("it is cut short")
        if not dataset.file_meta.get("TransferSyntaxUID"):
            little = dataset.original_encoding[1]
            dataset.file_meta.TransferSyntaxUID = (
                pydicom.uid.ImplicitVRLittleEndian if little else pydicom.uid.ExplicitVRBigEndian
            )
        yield dataset
