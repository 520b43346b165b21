"""Invert transforms, and write them to files."""

from pathlib import Path

from kernatomy.geometry.grid import Grid
from kernatomy.geometry.transform import Transform
from kernatomy.io.transforms import fields, saved, transformix
from kernatomy.workflows.inputs import ImageLike, PathLike, TransformLike, as_chain, as_grid, as_transform


def invert(transform: TransformLike) -> Transform:
    """The map from moving to fixed points. A point that no point maps to, or that several do, gets `nan`."""
    return as_chain(transform, inverse=True).transform


def write_transform(transform: TransformLike, path: PathLike) -> None:
    """Save any transform as `transform.npz`, which `read_transform` opens."""
    saved.write_transform(as_transform(transform), Path(path))


def write_field(
    transform: TransformLike, grid: Grid | ImageLike, path: PathLike, *, slicer: bool = False, device: str = "cpu"
) -> None:
    """Write the displacement field (DVF) on `grid` as ITK holds it or, with `slicer`, as 3D Slicer expects it."""
    fields.write_field(as_transform(transform), as_grid(grid), Path(path), slicer=slicer, device=device)


def write_transformix(transform: TransformLike, grid: Grid | ImageLike, path: PathLike) -> None:
    """Write a parameter file for elastix's transformix, and beside it the field on `grid` that it names."""
    transformix.write_transformix(as_transform(transform), as_grid(grid), Path(path))
