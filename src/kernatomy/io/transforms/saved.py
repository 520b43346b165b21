"""`transform.npz`: a tree of records as JSON, with the arrays beside it. docs/transform-file.md has the format."""

import dataclasses
import math
from pathlib import Path
from typing import Any

import numpy as np

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.identity import Ends, ScanUids
from kernatomy.geometry.image import Image
from kernatomy.geometry.inverse import Inverse
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.transform import Affine, Chain, Deformation, Piecewise, Registered, Transform
from kernatomy.io.files.archive import read_archive, write_archive
from kernatomy.kernels.expansion import Expansion, KernelTransform
from kernatomy.kernels.registry import own_kernels

VERSION = 2
_RECORDS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(Grid, Image, Partition, Ends, ScanUids),
        *(Registered, Chain, Affine, Deformation, Inverse, KernelTransform, Expansion),
        *own_kernels().values(),
    )
}
_UNSAVED = "name", "identity"  # of an image: they can name a patient


class _UnknownKind(InputError):
    """A file holds no code, so it cannot hold an object of a user's own class."""


def write_transform(transform: Transform, path: str | Path) -> None:
    """Of an expansion, only the coefficients that are not zero are stored."""
    arrays: dict[str, np.ndarray] = {}
    seen: dict[int, tuple[str, np.ndarray]] = {}  # holds each array, so that no other takes its id

    def store(array: np.ndarray) -> str:
        name = seen.setdefault(id(array), (f"array_{len(seen)}", array))[0]
        arrays[name] = array
        return name

    def encode(value: Any, sparse: bool = False) -> Any:
        if isinstance(value, np.ndarray):
            if sparse:
                kept = value != 0
                return {"shape": value.shape, "kept": store(np.packbits(kept)), "values": store(value[kept])}
            return {"list": value.tolist()} if value.dtype == float and value.size <= 16 else {"array": store(value)}
        if isinstance(value, tuple):
            return [encode(item) for item in value]
        if value is None or isinstance(value, int | float | str):
            return value
        try:
            return encode_record(value)
        except _UnknownKind:  # the same motion, without the kernel or the class that made it
            if isinstance(value, Piecewise):
                return encode_record(value.deformation)
            if isinstance(value, Registered):
                field = Deformation.from_field(value.displacement(value.fixed))
                return encode_record(dataclasses.replace(value, transform=field))
            raise

    def encode_record(value: Any) -> Any:
        if _RECORDS.get(kind := type(value).__name__) != value.__class__:
            raise _UnknownKind(f"a {kind} cannot be saved, as no grid is known for it; write its field instead")
        fields = [field.name for field in dataclasses.fields(value) if field.name not in _UNSAVED]
        return {"type": kind} | {name: encode(getattr(value, name), isinstance(value, Expansion)) for name in fields}

    write_archive(Path(path), "transform", VERSION, {"transform": encode(transform)}, arrays)


def read_transform(path: str | Path) -> Transform:
    """Open a `transform.npz` of this or any earlier release."""
    archive = read_archive(Path(path), "transform", VERSION)

    def decode(value: Any) -> Any:
        match value:
            case list():
                return tuple(decode(item) for item in value)
            case {"type": name, **parts}:
                return _RECORDS[name](**{str(key): decode(part) for key, part in parts.items()})
            case {"list": numbers}:
                return np.array(numbers, float)
            case {"array": name}:
                return archive.arrays[name]
            case {"shape": shape, "kept": kept, "values": values}:
                mask = np.unpackbits(archive.arrays[kept])[: math.prod(shape)].reshape(shape).view(bool)
                full = np.zeros(shape, np.float32)
                full[mask] = archive.arrays[values]
                return full
        return value

    try:
        transform = decode(archive.header["transform"])
        if not isinstance(transform, Transform) or transform.ndim != getattr(transform, "fixed", transform).ndim:
            raise ValueError("it holds no transform that fits its grids")
    except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
        raise InputError(f"{path} is a damaged transform file: {error}") from error
    return transform
