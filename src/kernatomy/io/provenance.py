"""What a result came from: versions and input hashes."""

import hashlib
import platform
import sys
from pathlib import Path

_LIBRARIES = ("kernatomy", "numpy", "scipy", "numba", "nibabel", "SimpleITK", "sklearn", "pydicom", "cupy")


def versions() -> dict[str, str]:
    """The versions of Python and of the libraries that this run has used."""
    used = {name: sys.modules[name].__version__ for name in _LIBRARIES if name in sys.modules}
    return {"python": platform.python_version()} | used


def sha256(path: Path) -> str:
    """The hash of a file, or of the hashes of a folder's files."""
    if path.is_dir():
        parts = sorted(sha256(member) for member in path.rglob("*") if member.is_file())
        return hashlib.sha256("".join(parts).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
