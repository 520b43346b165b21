"""What NRRD and MetaImage have in common: a header of text, with the voxels after it or in files that it names."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from kernatomy.errors import InputError
from kernatomy.geometry.image import Image

_MOST_FILES = 50_000
_DIRECTION = "displacement field type"


def data_files(named: str, listed: Sequence[str], header: Path) -> list[Path]:
    """The files that a header names: one, a numbered pattern, or LIST with the names on the lines after it."""
    names = [named]
    if re.fullmatch(r"LIST( +\dD?)?", named):
        names = [name.strip() for name in listed if name.strip()]
    elif pattern := re.fullmatch(r"(.*%\d?\d?[di].*?) +(-?\d+) +(-?\d+) +(-?\d+)( +\d)?", named):
        first, last, step = map(int, pattern.groups()[1:4])
        names = [pattern[1] % number for number in range(first, last + (1 if step > 0 else -1), step)[:_MOST_FILES]]
    paths = [header.parent / name.replace("\\", "/") for name in names]
    if missing := [path for path in paths if not path.is_file()]:
        raise InputError(f"{header} names the data file {missing[0]}, which is missing")
    if not paths:
        raise InputError(f"{header} names no data file")
    return paths


def is_modeling(fields: Mapping[str, str], path: Path) -> bool:
    """Whether 3D Slicer has marked a field as mapping moving points to fixed ones."""
    if (direction := fields.get(_DIRECTION, "resampling").strip().lower()) not in ("resampling", "modeling"):
        raise InputError(f"{path} has the {_DIRECTION} {direction[:20]!r}, which is neither resampling nor modeling")
    return direction == "modeling"


def numbers(values: np.ndarray, separator: str = " ") -> str:
    return separator.join(map(repr, np.ravel(values).tolist()))


def write_with_header(header: Sequence[str], image: Image, path: Path, data_file: Path) -> None:
    """Write the header's lines, and the voxels with their components fastest. `data_file` can be `path` itself."""
    path.write_bytes("".join(f"{line}\n" for line in header).encode(errors="surrogateescape"))
    with data_file.open("ab") as file:
        file.write(np.ascontiguousarray(image.reversed().data, image.data.dtype.newbyteorder("<")).data)
