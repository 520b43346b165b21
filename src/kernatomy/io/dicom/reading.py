"""Open a DICOM file of a given kind."""

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pydicom

from kernatomy.errors import InputError
from kernatomy.io.dicom.kinds import Kind, dicom_kind

_FAULTS = AttributeError, LookupError, TypeError, ValueError, EOFError, OSError, RuntimeError, struct.error


@contextmanager
def opened(path: Path, kind: Kind, **options: Any) -> Iterator[Any]:
    """Yield a file's data set. pydicom parses on access, so what the block fails to find counts as damage."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if (found := dicom_kind(path)) is not kind:
        raise InputError(f"{path} is {found.value if found else 'not DICOM'}, and {kind.value} is needed")
    with warnings.catch_warnings(action="ignore"), reading(path, kind):
        dataset = pydicom.dcmread(path, force=True, **options)
        last = dataset.get_item(max(dataset.keys()), keep_deferred=True)  # pydicom takes a short value as it comes
        if (
            isinstance(last, pydicom.dataelem.RawDataElement)
            and last.value
            and len(last.value) < last.length < 2**32 - 1
        ):
            raise EOFError("it is cut short")
        if "TransferSyntaxUID" not in dataset.file_meta:
            dataset.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
        yield dataset


@contextmanager
def reading(path: Path, kind: Kind) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (*_FAULTS, pydicom.errors.BytesLengthException) as error:
        raise InputError(f"{path} is damaged, or lacks a part of {kind.value}: {error}") from error
