"""`transform.npz`: a tree of records as JSON, with the arrays beside it. docs/transform-file.md has the format."""

import dataclasses
import importlib
import math
from pathlib import Path
from typing import Any

import numpy as np

from kernatomy.errors import InputError
from kernatomy.geometry.transform import Registered
from kernatomy.io.files.archive import read_archive, write_archive
from kernatomy.kernels.expansion import Expansion

VERSION = 1
_RECORDS = {
    "geometry.grid": ("Grid",),
    "geometry.image": ("Image",),
    "geometry.partition": ("Partition",),
    "geometry.transform": ("Registered", "Chain", "Affine", "Deformation"),
    "kernels.expansion": ("KernelTransform", "Expansion"),
    "geometry.inverse": ("Inverse",),
    "kernels.base": ("Sum", "Product", "Scaled"),
    "kernels.stationary": ("Gaussian", "WendlandC0", "WendlandC2", "WendlandC4"),
    "kernels.regions": ("RegionKernel",),
    "kernels.nonstationary": ("Nonstationary", "Directional"),
}
_MODULES = {name: f"kernatomy.{module}" for module, names in _RECORDS.items() for name in names}


def write_transform(transform: Registered, path: str | Path) -> None:
    """Save a registration's transform. Of an expansion, only the coefficients that are not zero are stored."""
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
        if not dataclasses.is_dataclass(value):
            return value
        if type(value).__name__ not in _MODULES:
            raise InputError(
                f"a transform that holds a {type(value).__name__} cannot be saved; write its field instead"
            )
        fields = [field.name for field in dataclasses.fields(value) if field.name != "name"]
        parts = {name: encode(getattr(value, name), isinstance(value, Expansion)) for name in fields}
        return {"type": type(value).__name__, **parts}

    write_archive(Path(path), "transform", VERSION, {"transform": encode(transform)}, arrays)


def read_transform(path: str | Path) -> Registered:
    """Open a `transform.npz` of this or any earlier release."""
    archive = read_archive(Path(path), "transform", VERSION)

    def decode(value: Any) -> Any:
        match value:
            case list():
                return tuple(decode(item) for item in value)
            case {"type": name, **parts}:
                kind = getattr(importlib.import_module(_MODULES[name]), name)
                return kind(**{str(key): decode(part) for key, part in parts.items()})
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
        if not isinstance(transform, Registered) or transform.ndim != transform.fixed.ndim:
            raise ValueError("it holds no transform between two grids")
    except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
        raise InputError(f"{path} is a damaged transform file: {error}") from error
    return transform
