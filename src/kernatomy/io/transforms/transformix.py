"""Parameter files for elastix's transformix."""

from pathlib import Path

from kernatomy.geometry.grid import Grid
from kernatomy.geometry.transform import Transform
from kernatomy.io.files.atomic import atomic_path
from kernatomy.io.images import nifti
from kernatomy.io.transforms.fields import write_field


def write_transformix(transform: Transform, grid: Grid, path: str | Path) -> None:
    """Write a parameter file, and beside it the field that it names, which is at `field_beside(path)`."""
    path = Path(path)
    field = field_beside(path)
    with atomic_path(path) as scratch:
        write_field(transform, grid, field_beside(scratch))
        scratch.write_text(transformix_parameters(grid, field.resolve()), encoding="utf-8")


def field_beside(path: Path) -> Path:
    return path.with_name(f"{path.stem}.field.nii")


def transformix_parameters(grid: Grid, field: Path) -> str:
    """The parameters that apply the ITK field at `field`, which `write_field` has written for `grid`."""
    grid = nifti.storable(grid)
    parameters: dict[str, list[object]] = {
        "Transform": ["DeformationFieldTransform"],
        "DeformationFieldFileName": [field.as_posix()],
        "DeformationFieldInterpolationOrder": [1],  # the default takes the nearest vector
        "NumberOfParameters": [0],
        "InitialTransformParameterFileName": ["NoInitialTransform"],
        "HowToCombineTransforms": ["Compose"],
        "FixedImageDimension": [grid.ndim],
        "MovingImageDimension": [grid.ndim],
        "FixedInternalImagePixelType": ["float"],
        "MovingInternalImagePixelType": ["float"],
        "Size": list(grid.shape),
        "Index": [0] * grid.ndim,
        "Spacing": grid.spacing.tolist(),
        "Origin": grid.origin.tolist(),
        "Direction": grid.direction.ravel("F").tolist(),
        "UseDirectionCosines": ["true"],
        "Resampler": ["DefaultResampler"],
        "ResampleInterpolator": ["FinalBSplineInterpolator"],
        "FinalBSplineInterpolationOrder": [1],
        "DefaultPixelValue": [0],
        "ResultImageFormat": ["nii.gz"],
        "ResultImagePixelType": ["float"],
    }
    return "".join(f"({name} {' '.join(map(_written, values))})\n" for name, values in parameters.items())


def _written(value: object) -> str:
    return f'"{value}"' if isinstance(value, str) else repr(value)
