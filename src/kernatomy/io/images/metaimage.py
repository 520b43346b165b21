"""MetaImage. ITK's own reader prints from C++, and fills the rest of a damaged file with zeros."""

import io
import math
from pathlib import Path
from typing import Any

import numpy as np
from isal import isal_zlib

from kernatomy.errors import InputError
from kernatomy.geometry.image import Image
from kernatomy.geometry.limits import check_size
from kernatomy.io.faults import parsing
from kernatomy.io.images.text_headers import data_files, is_modeling, numbers, write_with_header
from kernatomy.io.units import millimetres
from kernatomy.io.voxels import Voxels, read_array, rescale_labels_too

_TYPES = {"CHAR": "i1", "UCHAR": "u1", "SHORT": "i2", "USHORT": "u2", "INT": "i4", "UINT": "u4", "LONG": "i4"}
_TYPES |= {"ULONG": "u4", "LONG_LONG": "i8", "ULONG_LONG": "u8", "FLOAT": "f4", "DOUBLE": "f8"}
_WHAT = "a MetaImage file"


def read(path: Path) -> Voxels:
    with parsing(path, _WHAT):
        header, parts, start = _read_header(path)
        ndim = int(header["NDims"])
        shape, count = [int(n) for n in header["DimSize"].split()][:ndim], int(header.get("ElementNumberOfChannels", 1))
        if len(shape) != ndim:
            raise ValueError(f"its DimSize has {len(shape)} numbers, and NDims is {ndim}")

        def values(default: Any, *names: str) -> np.ndarray:
            text = next((header[name] for name in names if name in header), None)
            return np.ravel(default) if text is None else np.array(text.split()[: np.size(default)], float)

        if not (name := _TYPES.get(header["ElementType"].removeprefix("MET_").removesuffix("_ARRAY"))):
            raise InputError(f"{path} has the ElementType {header['ElementType'][:30]}, which is no type of number")
        order = "<>"[_flag(header, "BinaryDataByteOrderMSB", _flag(header, "ElementByteOrderMSB", False))]
        check_size(path, (*(*shape, 1, 1)[:3], *shape[3:], count), name)
        each = math.prod(shape) * count // len(parts)
        runs = [_read_run(part, start, header, each, np.dtype(order + name)) for part in parts]
        data = (np.concatenate(runs) if runs[1:] else runs[0]).reshape(count, *shape, order="F")
        scaling = values(1, "ElementToIntensityFunctionSlope")[0], values(0, "ElementToIntensityFunctionOffset")[0]
        unit = millimetres(header.get("DistanceUnits", ""), "DistanceUnits", path)
        voxels = Voxels.of_itk(
            rescale_labels_too(np.moveaxis(data, 0, -1), *scaling),
            unit * values([1] * ndim, "ElementSpacing", "ElementSize").reshape(ndim),
            unit * values([0] * ndim, "Offset", "Position", "Origin").reshape(ndim),
            values(np.eye(ndim), "TransformMatrix", "Rotation", "Orientation").reshape(ndim, ndim).T,
            path,
            modeling=is_modeling(header, path),
        )
        return voxels.with_lps_vectors(unit * np.eye(3))


def files(path: Path) -> list[Path]:
    with parsing(path, _WHAT):
        return [path, *_read_header(path)[1]]


def _read_header(path: Path) -> tuple[dict[str, str], list[Path], int]:
    """The fields, the files of the voxels, and the place in those where the voxels start."""
    header: dict[str, str] = {}
    with path.open("rb") as file:
        while "ElementDataFile" not in header:
            if not (line := file.readline(2**20).decode(errors="surrogateescape")) or "\0" in line:
                raise KeyError("ElementDataFile")
            name, _, value = line.removeprefix("\ufeff").partition("=")
            header[name.strip()] = value.strip()
        named, skip = header["ElementDataFile"], int(header.get("HeaderSize", 0))
        if named.upper() == "LOCAL":
            return header, [path], skip or file.tell()
        listed = file.read().decode(errors="surrogateescape").splitlines() if named.startswith("LIST") else []
        return header, data_files(named, listed, path), skip


def _read_run(path: Path, start: int, header: dict[str, str], count: int, dtype: np.dtype) -> np.ndarray:
    """Read `count` values. A `start` of −1 means that they are the file's last bytes."""
    size, compressed = count * dtype.itemsize, _flag(header, "CompressedData", False)
    with path.open("rb") as file:
        file.seek(start if start >= 0 else 0 if compressed else max(path.stat().st_size - size, 0))
        if compressed:
            plain = isal_zlib.decompressobj(32 + isal_zlib.MAX_WBITS).decompress(file.read(), size + 1)
            if len(plain) > size:
                raise ValueError("it holds more voxels than its header says")
            return read_array(io.BytesIO(plain), [count], dtype)
        if _flag(header, "BinaryData", True):
            return read_array(file, [count], dtype)
        return np.array(file.read().split()[:count], float).astype(dtype.newbyteorder("="))


def _flag(header: dict[str, str], name: str, default: bool) -> bool:
    return header[name].startswith(("T", "t", "1")) if name in header else default


def write(image: Image, path: Path) -> None:
    grid, data_file = image.grid, path.with_suffix(".raw") if path.suffix.lower() == ".mhd" else path
    fields = {
        "ObjectType": "Image",
        "NDims": grid.ndim,
        "BinaryData": True,
        "BinaryDataByteOrderMSB": False,
        "CompressedData": False,
        "TransformMatrix": numbers(grid.direction.T),
        "Offset": numbers(grid.origin),
        "ElementSpacing": numbers(grid.spacing),
        "DimSize": numbers(np.array(grid.shape)),
        "ElementNumberOfChannels": image.data.size // grid.size,
        "ElementType": next(f"MET_{name}" for name, dtype in _TYPES.items() if dtype == image.data.dtype),
        "ElementDataFile": "LOCAL" if data_file == path else data_file.name,
    }
    write_with_header([f"{name} = {value}" for name, value in fields.items()], image, path, data_file)
