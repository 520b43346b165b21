"""Read gzip, and write it on all threads."""

import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from isal import igzip, isal_zlib

from kernatomy.compute.threads import thread_map

_PIECE = 2**20  # bytes; fixed, so that the file does not depend on the number of threads
_BATCH = 64  # pieces held in memory at once
_HEADER = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"  # deflate, with no name and no time
_LAST_BLOCK = b"\x03\x00"


def open_plain_or_gzip(path: Path) -> Any:
    """Open a file by its content, as browsers unpack a download and leave its name."""
    with path.open("rb") as file:
        packed = file.read(2) == _HEADER[:2]
    return igzip.open(path) if packed else path.open("rb")


def write_gzip(parts: Sequence[np.ndarray], path: Path) -> None:
    """Write flat arrays of bytes as a single gzip member, which every reader takes, of independent deflate blocks."""
    pieces = [part[at : at + _PIECE].data for part in parts for at in range(0, part.size, _PIECE)]
    checksum = 0
    with path.open("wb") as file:
        file.write(_HEADER)
        for at in range(0, len(pieces), _BATCH):
            file.writelines(thread_map(_deflate, pieces[at : at + _BATCH]))
            for piece in pieces[at : at + _BATCH]:
                checksum = isal_zlib.crc32(piece, checksum)
        file.write(_LAST_BLOCK + struct.pack("<II", checksum, sum(part.size for part in parts) % 2**32))


def _deflate(piece: memoryview) -> bytes:
    compressor = isal_zlib.compressobj(1, wbits=-isal_zlib.MAX_WBITS)
    return compressor.compress(piece) + compressor.flush(isal_zlib.Z_SYNC_FLUSH)
