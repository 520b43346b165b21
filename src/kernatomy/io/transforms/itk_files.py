"""ITK's transform files, such as the affine that ANTs writes beside its field.

SimpleITK reads only the first of several transforms, takes parameters that are missing as the identity's, and prints or
aborts on damage. So the parts of a file are listed here, and SimpleITK makes each from its name and its numbers.
"""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.inverse import invert
from kernatomy.geometry.transform import Affine, Chain, Deformation, Transform
from kernatomy.io.faults import parsing
from kernatomy.io.files.hdf5 import check_heaps
from kernatomy.io.link import Link
from kernatomy.io.tables.table import read_text

_MATRICES = "Affine", "MatrixOffset", "Rigid3D", "FixedCenterOfRotationAffine"  # a matrix by rows, and a translation
_RENAMED = {"Rigid2D": "Euler2D"}


class _Part(NamedTuple):
    name: str  # such as AffineTransform_double_3_3
    parameters: np.ndarray
    fixed: np.ndarray


def read(path: Path) -> Link:
    """A linear transform, a displacement field, or a composite of those."""
    with parsing(path, "an ITK transform file"):
        parts = {".mat": _matlab_parts, ".h5": _hdf5_parts, ".hdf5": _hdf5_parts}.get(path.suffix.lower(), _text_parts)
        first, *others = parts(path)
        composite = first.name.startswith("CompositeTransform")
        if others and not composite:
            raise InputError(
                f"{path} lists {1 + len(others)} transforms that are no CompositeTransform, as for the time points of "
                "a series; save the one that is wanted by itself"
            )
        steps = [_transform(part, path) for part in (others[::-1] if composite else [first])]  # the last acts first
        return Link(path, steps[0] if len(steps) == 1 else Chain(tuple(steps)), (None, None))


def _text_parts(path: Path) -> list[_Part]:
    text = read_text(path)
    if re.search(r"^\(Transform |^Transform *=", text, re.MULTILINE):
        raise InputError(f"{path} is a parameter file of elastix; write its field with `transformix -def all`")
    parts = []
    for block in re.split(r"^[ \t]*Transform *:", text, flags=re.MULTILINE)[1:]:
        fields = dict(re.findall(r"^[ \t]*(\w+) *:(.*)", block, re.MULTILINE))
        numbers = (np.array(fields.get(name, "").split(), float) for name in ("Parameters", "FixedParameters"))
        parts.append(_Part(block.partition("\n")[0].strip(), *numbers))
    if not parts:
        raise _bare_matrix(path)
    return parts


def _matlab_parts(path: Path) -> list[_Part]:
    """Each transform is two variables: its parameters under its name, and then "fixed"."""
    from scipy.io import loadmat, whosmat

    with path.open("rb") as file:
        if 0 not in file.read(4):  # a binary file begins with a small number
            raise _bare_matrix(path)
    names, values = [name for name, *_ in whosmat(path) if name != "fixed"], loadmat(path)
    return [_Part(name, values[name].ravel(), values["fixed"].ravel()) for name in names]


def _hdf5_parts(path: Path) -> list[_Part]:
    import h5py

    def numbers(group: h5py.Group, ending: str) -> np.ndarray:  # early releases of ITK wrote "Tranform"
        return np.asarray(group.get(f"Transform{ending}", group.get(f"Tranform{ending}", [])))

    check_heaps(path)
    with h5py.File(path, "r", locking=False) as file:
        groups = [group for _, group in sorted(file["TransformGroup"].items(), key=lambda item: int(item[0]))]
        return [
            _Part(group["TransformType"][0].decode(), numbers(group, "Parameters"), numbers(group, "FixedParameters"))
            for group in groups
        ]


def _bare_matrix(path: Path) -> InputError:
    return InputError(
        f"{path} is not an ITK transform file. A bare matrix, as of FSL or greedy, does not name its axes; "
        "convert it first, as `c3d_affine_tool -oitk` does"
    )


def _transform(part: _Part, path: Path) -> Transform:
    if not (named := re.fullmatch(r"(Inverse)?(\w+)Transform(?:Base)?_(?:double|float)_([23])_\3", part.name)):
        raise InputError(f"{path} holds a {part.name[:60]!r}, which is no 2-D or 3-D transform of ITK")
    kind, ndim, values, fixed = named[2], int(named[3]), np.ravel(part.parameters), np.ravel(part.fixed).astype(float)
    if kind == "DisplacementField":  # 3D Slicer calls one that maps moving points to fixed ones "Inverse"
        shape, origin, spacing = fixed[: 3 * ndim].reshape(3, ndim)
        grid = Grid(shape, spacing, origin, fixed[3 * ndim :].reshape(ndim, ndim)).reversed()
        field = Deformation.from_field(Image(values.astype(np.float32).reshape(*grid.shape, ndim), grid))
        return invert(field) if named[1] else field
    matrix = np.eye(ndim + 1)
    if kind in _MATRICES:
        if (len(values), len(fixed)) != (ndim * (ndim + 1), ndim):
            raise ValueError(f"its {kind}Transform has {len(values)} Parameters and {len(fixed)} FixedParameters")
        matrix[:-1, :-1] = values[:-ndim].reshape(ndim, ndim)
        matrix[:-1, -1] = values[-ndim:] + fixed - matrix[:-1, :-1] @ fixed
    elif kind == "Translation":
        matrix[:-1, -1] = values.reshape(ndim)
    elif kind != "Identity":
        return _by_simpleitk(_RENAMED.get(kind, kind), ndim, values, fixed, path)
    return Affine(np.asarray_chkfinite(matrix))


def _by_simpleitk(kind: str, ndim: int, values: np.ndarray, fixed: np.ndarray, path: Path) -> Transform:
    import SimpleITK as sitk

    from kernatomy.io.transforms.itk import from_sitk

    if not re.fullmatch(r"(Euler|Similarity)[23]D|Scale|Versor|\w*Versor(Rigid)?3D", kind):
        raise InputError(f"{path} holds a {kind}Transform; save it as an affine transform or a displacement field")
    found = getattr(sitk, f"{kind}Transform")(*[ndim] * (kind == "Scale"))
    if len(values) != found.GetNumberOfParameters() or not ndim <= len(fixed) <= found.GetNumberOfFixedParameters():
        raise ValueError(f"its {kind}Transform has {len(values)} Parameters and {len(fixed)} FixedParameters")
    found.SetFixedParameters(np.pad(fixed, (0, found.GetNumberOfFixedParameters() - len(fixed))).tolist())
    found.SetParameters(np.asarray_chkfinite(values).tolist())
    return from_sitk(found, path)
