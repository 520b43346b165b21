"""The usual NIfTI-1 header as a NumPy record, since importing nibabel takes longer than warping a small scan.

nibabel reads every other kind. Its headers have the same fields, so the functions here take both.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from kernatomy.geometry.grid import Grid
from kernatomy.io.voxels import RAS, spatial_affine

LABELS, RAS_DISPLACEMENT, VECTOR = 1002, 1006, 1007
"""Intent codes. ITK takes the vectors of the second as RAS, and those of the third as LPS."""

RGB = np.dtype([(channel, "u1") for channel in "RGB"])
_TYPES = {
    2: "u1",
    4: "<i2",
    8: "<i4",
    16: "<f4",
    64: "<f8",
    256: "i1",
    512: "<u2",
    768: "<u4",
    1024: "<i8",
    1280: "<u8",
}
TYPES = {code: np.dtype(name) for code, name in _TYPES.items()} | {128: RGB}
_QUATERNION, _OFFSET, _ROWS = ([f"{stem}_{part}" for part in parts] for stem, parts in
                               (("quatern", "bcd"), ("qoffset", "xyz"), ("srow", "xyz")))  # fmt: skip
_LAYOUT = np.dtype(
    [
        *[("sizeof_hdr", "<i4"), ("unused", "V36"), ("dim", "<i2", 8), ("intent_p1", "<f4"), ("intent_p2", "V8")],
        *[(name, "<i2") for name in ("intent_code", "datatype", "bitpix", "slice_start")],
        *[("pixdim", "<f4", 8), ("vox_offset", "<f4"), ("scl_slope", "<f4"), ("scl_inter", "<f4"), ("slices", "V3")],
        *[("xyzt_units", "u1"), ("display", "V128"), ("qform_code", "<i2"), ("sform_code", "<i2")],
        *[(name, "<f4") for name in _QUATERNION + _OFFSET],
        *[(name, "<f4", 4) for name in _ROWS],
        *[("intent_name", "S16"), ("magic", "S4"), ("extension", "V4")],
    ]
)
SIZE = _LAYOUT.itemsize


def usual_header(block: bytes) -> Any:
    """The header of a little-endian NIfTI-1 file that needs no repair, or else None."""
    header = np.frombuffer(block.ljust(SIZE, b"\0"), _LAYOUT)[0]
    usual = header["sizeof_hdr"] == 348 and header["magic"] == b"n+1" and int(header["datatype"]) in TYPES
    sound = 1 <= header["dim"][0] <= 7 and header["vox_offset"] >= SIZE and (header["pixdim"][1:4] > 0).all()
    return header if usual and sound else None


def sform(header: Any) -> np.ndarray:
    return np.array([*(header[row] for row in _ROWS), (0, 0, 0, 1)], float)


def qform(header: Any) -> np.ndarray:
    """The rotation of a unit quaternion, times the spacing. A negative `pixdim[0]` mirrors the third axis."""
    vector, steps = np.array([header[name] for name in _QUATERNION], float), header["pixdim"].astype(float)
    rest = 1 - vector @ vector
    real, vector = (np.sqrt(rest), vector) if rest > 1e-7 else (0, vector / np.linalg.norm(vector))
    cross, matrix = np.cross(np.eye(3), vector), np.eye(4)
    rotation = np.eye(3) + 2 * real * cross + 2 * cross @ cross
    matrix[:3, :3] = rotation * steps[1:4] * (1, 1, -1 if steps[0] < 0 else 1)
    matrix[:3, 3] = [header[name] for name in _OFFSET]
    return matrix


def nearest_rotation(matrix: np.ndarray) -> np.ndarray:
    """The orthogonal matrix nearest to the directions of a 3 × 3 matrix's columns."""
    left, _, right = np.linalg.svd(matrix / np.linalg.norm(matrix, axis=0))
    return left @ right


def header_bytes(grid: Grid, dtype: DTypeLike, components: Sequence[int] = (), intent: int = 0) -> bytes:
    """All that comes before the voxels. Vectors lie on the fifth axis, a volume a component."""
    shape = (*(*grid.shape, 1, 1)[:4], *components) if components else grid.shape
    affine = RAS @ spatial_affine(grid.affine)
    if max(shape) >= 2**15:
        return _long_header(shape, dtype, affine, intent)
    rotation = nearest_rotation(affine[:3, :3])
    handedness = np.sign(np.linalg.det(rotation))
    header = np.zeros((), _LAYOUT)
    values = {
        "sizeof_hdr": 348,
        "dim": (len(shape), *shape, *[1] * (7 - len(shape))),
        "intent_code": intent,
        "datatype": next(code for code, known in TYPES.items() if known == dtype),
        "bitpix": 8 * np.dtype(dtype).itemsize,
        "pixdim": (handedness, *np.linalg.norm(affine[:3, :3], axis=0), 1, 1, 1, 1),
        "vox_offset": SIZE,
        "scl_slope": 1,
        "xyzt_units": 2,  # mm
        "qform_code": 1,  # the scanner's coordinates
        "sform_code": 1,
        "magic": b"n+1",
    }
    placement = *_quaternion(rotation * (1, 1, handedness)), *affine[:3, 3], *affine[:3]
    for name, value in (values | dict(zip(_QUATERNION + _OFFSET + _ROWS, placement, strict=True))).items():
        header[name] = value
    return header.tobytes()


def _quaternion(rotation: np.ndarray) -> np.ndarray:
    """(b, c, d) of the unit quaternion q with a ≥ 0, from the largest row of the matrix 4·q·qᵀ."""
    trace, skew = rotation.trace(), (rotation - rotation.T)[[2, 0, 1], [1, 2, 0]]
    outer = np.vstack([[1 + trace, *skew], np.column_stack([skew, rotation + rotation.T + (1 - trace) * np.eye(3)])])
    row = outer[outer.diagonal().argmax()]
    return row[1:] / np.linalg.norm(row) * (-1 if row[0] < 0 else 1)


def _long_header(shape: Sequence[int], dtype: DTypeLike, affine: np.ndarray, intent: int) -> bytes:
    """NIfTI-2, whose axes can be longer than 32,767."""
    import nibabel

    header = nibabel.Nifti2Image(np.broadcast_to(np.zeros((), dtype), shape), affine, dtype=dtype).header
    header.set_intent(intent)
    header.set_xyzt_units("mm")
    header.set_data_offset(header.single_vox_offset)
    return header.binaryblock + bytes(4)
