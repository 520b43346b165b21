"""Scans with no header, as DIR-Lab publishes them: little-endian int16, first axis fastest."""

from pathlib import Path

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.limits import check_size, describe_shape
from kernatomy.io.voxels import read_array


def read_bare_image(path: str | Path, grid: Grid) -> Image:
    """The scan whose size and spacing, which the file does not hold, are those of `grid`."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    check_size(path, grid.shape, "<i2")
    if (found := path.stat().st_size) != 2 * grid.size:
        raise InputError(
            f"{path} has {found:,} bytes, and {describe_shape(grid.shape)} voxels of int16 take {2 * grid.size:,}; "
            "check the size"
        )
    with path.open("rb") as file:
        return Image(read_array(file, grid.shape, "<i2"), grid, str(path))
