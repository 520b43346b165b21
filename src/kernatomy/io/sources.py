"""The files that the name of an input stands for."""

from pathlib import Path

from kernatomy.io import registry


def source_files(path: Path) -> list[Path]:
    """A folder's files, the series of a DICOM slice, a header with its voxels, or else the file alone."""
    entry = registry.reader("image", path) if path.exists() else None
    named = entry.code.files(path) if entry and hasattr(entry.code, "files") else [path]
    return [part for part in dict.fromkeys(named) if part.is_file()] or [path] * (not path.is_dir())
