"""Dense displacement fields as ITK holds them: on the fixed grid, `x_moving = x + u(x)`, in LPS millimetres."""

from pathlib import Path

import numpy as np

from kernatomy.compute.device import array_library
from kernatomy.compute.slicing import thinned
from kernatomy.errors import InputError
from kernatomy.geometry.cloud import for_slabs
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.limits import describe_shape
from kernatomy.geometry.transform import Deformation, Transform
from kernatomy.io.files.atomic import atomic_path
from kernatomy.io.files.gzip import write_gzip
from kernatomy.io.images import nifti_header
from kernatomy.io.images.formats import read_voxels, storable_grid, write_image
from kernatomy.io.link import Link
from kernatomy.io.registry import FIELD_ENDINGS
from kernatomy.io.voxels import Voxels

_NIFTI = (".nii", ".nii.gz")


def write_field(
    transform: Transform, grid: Grid, path: str | Path, *, slicer: bool = False, device: str = "cpu"
) -> None:
    """Write the transform's displacement at each point of `grid`, as float32. A point that it cannot map gets NaN.

    With `slicer`, the field is the NIfTI that 3D Slicer expects: intent 1006, and three RAS components.
    """
    path = Path(path)
    name, endings = path.name.lower(), _NIFTI if slicer else FIELD_ENDINGS
    if not name.endswith(endings):
        raise InputError(f"{path}: the name of this field must end in one of {', '.join(endings)}")
    grid = storable_grid(grid, path)
    if not name.endswith(_NIFTI):
        return write_image(transform.displacement(grid, device), path)
    with atomic_path(path) as scratch:
        if name.endswith(".gz"):
            plain = scratch.with_suffix("")
            _stream(transform, grid, plain, slicer, device)
            write_gzip([np.memmap(plain, np.uint8, "r")], scratch)
            plain.unlink()
        else:
            _stream(transform, grid, scratch, slicer, device)


def _stream(transform: Transform, grid: Grid, path: Path, slicer: bool, device: str) -> None:
    """NIfTI holds a volume a component, so each slab goes to three places, straight from the processor's cache."""
    count, intent = (3, nifti_header.RAS_DISPLACEMENT) if slicer else (grid.ndim, nifti_header.VECTOR)
    header = nifti_header.header_bytes(grid, np.float32, [count], intent)
    stored = grid.reversed()
    volume_bytes = 4 * grid.size
    with path.open("wb") as file:
        file.write(header)
        file.truncate(len(header) + count * volume_bytes)

    def write_slab(slab: tuple[slice, ...]) -> None:
        components = transform.moved(stored[slab], device).offsets[-grid.ndim :]
        if slicer:
            components[:2] *= -1
        with path.open("r+b") as file:
            for index, component in enumerate(components):
                file.seek(len(header) + index * volume_bytes + slab[0].start * (volume_bytes // stored.shape[0]))
                file.write(component.data)

    for_slabs(write_slab, stored, array_library(device))


def unmapped_fraction(transform: Transform, grid: Grid) -> float:
    """The fraction of a field's vectors that is NaN, estimated from some 100,000 of them."""
    return float(np.isnan(transform.moved(grid[thinned(grid.shape)]).vectors[..., 0]).mean())


def read(path: Path) -> Link:
    field = _stored_field(voxels := read_voxels(path))
    return Link(path, Deformation.from_field(field), (field.grid, None), inverted=voxels.modeling)


def read_field(path: str | Path) -> Image:
    """The displacements (*shape, d) in a NIfTI, NRRD or MetaImage field, from fixed points to moving ones."""
    return field_of(read_voxels(Path(path)))


def field_of(voxels: Voxels) -> Image:
    field = _stored_field(voxels)
    if not voxels.modeling:
        return field
    return Link(voxels.path, Deformation.from_field(field), (None, None), True).directed().displacement(field.grid)


def _stored_field(voxels: Voxels) -> Image:
    path = voxels.path
    *shape, phases, count = voxels.data.shape
    if phases in (2, 3) and count == 1:
        raise InputError(
            f"{path} has its vectors on the fourth axis, so their axes and units are unknown; "
            "save it as an ITK vector image, in LPS millimetres"
        )
    field = voxels.phase(0)
    ndim = field.grid.ndim
    if phases > 1 or field.data.dtype.kind != "f" or count < ndim or field.data[..., ndim:].any():
        raise InputError(
            f"{path} is not a displacement field, which has {ndim} floats a voxel: "
            f"it is {describe_shape(shape)} voxels, each with {count * phases} of {field.data.dtype}"
        )
    return Image(field.data[..., :ndim], field.grid, field.name)
