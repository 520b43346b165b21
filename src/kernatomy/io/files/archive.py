"""Versioned `.npz` files of arrays and JSON. They never hold a pickle, so a stranger's file is safe to open."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kernatomy.errors import InputError
from kernatomy.io.faults import parsing
from kernatomy.io.files.atomic import atomic_path

MAX_UNPACKED_BYTES = 8 * 2**30


@dataclass(frozen=True)
class Archive:
    version: int
    header: dict[str, Any]
    arrays: dict[str, np.ndarray]


def write_archive(
    path: Path, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """Save `arrays`, with `header` as JSON in the array "header". The same content gives the same bytes."""
    text = json.dumps({"format": f"kernatomy-{kind}", "version": version, **header})
    members: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8), **arrays}
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **members)


def read_archive(path: Path, kind: str, newest: int) -> Archive:
    """Open a file of this kind whose format version is at most `newest`."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    with parsing(path, f"a kernatomy {kind} file"):
        with zipfile.ZipFile(path) as members:
            size = sum(member.file_size for member in members.infolist())
        if size > MAX_UNPACKED_BYTES:
            raise InputError(f"{path} unpacks to {size / 2**30:.0f} GB; the limit is {MAX_UNPACKED_BYTES // 2**30} GB")
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        header = json.loads(arrays.pop("header").tobytes())
        found, version = header.pop("format"), int(header.pop("version"))
    if found != f"kernatomy-{kind}":
        raise InputError(f"{path} is not a kernatomy {kind} file")
    if version > newest:
        raise InputError(f"{path} has format version {version}, and this release reads up to {newest}; upgrade")
    return Archive(version, header, arrays)
