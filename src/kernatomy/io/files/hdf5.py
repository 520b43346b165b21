"""A check for the damage on which the HDF5 library loops for ever."""

import mmap
import struct
from pathlib import Path

_HEAP = b"GCOL\x01\0\0\0"  # the signature and version of a global heap, which holds a file's texts
_ENTRY = struct.Struct("<H6xQ")  # an object's index and size; the heap's own header ends in its size too


def check_heaps(path: Path) -> None:
    """Raise `ValueError` unless each object of each heap leads on to the next."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = content.find(_HEAP)
        while start >= 0:
            at, end = start + _ENTRY.size, start + _ENTRY.unpack_from(content, start)[1]
            while at + _ENTRY.size <= end:
                index, size = _ENTRY.unpack_from(content, at)
                step = _ENTRY.size + (size + 7) // 8 * 8 if index else size  # the index 0 marks the free space
                if not 0 < step <= end - at:
                    raise ValueError("one of its texts has a wrong length")
                at += step
            start = content.find(_HEAP, start + 1)
