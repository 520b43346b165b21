"""What a result came from: versions and input hashes."""

import hashlib
import platform
import sys
from pathlib import Path

from kernatomy.io.sources import source_files

_LIBRARIES = ("kernatomy", "numpy", "scipy", "numba", "nibabel", "SimpleITK", "sklearn", "pydicom", "cupy")
_BLOCK = 2**23  # bytes; `file_digest` takes so few at a time that a busy thread beside it triples its time


def versions() -> dict[str, str]:
    """The versions of Python and of the libraries that this run has used."""
    used = {name: sys.modules[name].__version__ for name in _LIBRARIES if name in sys.modules}
    return {"python": platform.python_version()} | used


def sha256(path: Path) -> str:
    """The hash of a file or, if its name stands for several, of their hashes."""
    files = source_files(path)
    parts = sorted(map(_file_hash, files))
    return parts[0] if files == [path] else hashlib.sha256("".join(parts).encode()).hexdigest()


def _file_hash(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            digest.update(block)
    return digest.hexdigest()
