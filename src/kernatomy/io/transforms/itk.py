"""SimpleITK's transforms, in memory."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.transform import Affine, Chain, Deformation, Registered, Transform
from kernatomy.io.images import itk


def from_sitk(found: sitk.Transform, path: Path) -> Transform:
    found, ndim = found.Downcast(), found.GetDimension()
    if found.IsLinear():
        origin, *tips = (np.array(found.TransformPoint(point)) for point in np.eye(ndim + 1, ndim, -1).tolist())
        matrix = np.eye(ndim + 1)
        matrix[:-1] = np.column_stack([*(tip - origin for tip in tips), origin])
        return Affine(matrix)
    if isinstance(found, sitk.CompositeTransform):  # which applies its last part first
        parts = [found.GetNthTransform(index) for index in reversed(range(found.GetNumberOfTransforms()))]
        return Chain(tuple(from_sitk(part, path) for part in parts))
    if isinstance(found, sitk.DisplacementFieldTransform):
        field = found.GetDisplacementField()
        direction = np.reshape(field.GetDirection(), (ndim, ndim))
        grid = Grid(field.GetSize(), field.GetSpacing(), field.GetOrigin(), direction)
        return Deformation.from_field(Image(sitk.GetArrayFromImage(field), grid.reversed()))
    raise InputError(f"{path} holds a {found.GetName()}; save it as a displacement field")


def to_sitk(transform: Transform, grid: Grid | None) -> sitk.Transform:
    if isinstance(transform, Affine):
        return sitk.AffineTransform(transform.matrix[:-1, :-1].ravel().tolist(), transform.matrix[:-1, -1].tolist())
    if isinstance(transform, Registered):
        return to_sitk(transform.transform, grid or transform.fixed)
    if grid is None and isinstance(transform, Chain):  # a composite applies its last part first
        return sitk.CompositeTransform([to_sitk(step, None) for step in reversed(transform.steps)])
    if grid is None and isinstance(transform, Deformation):
        grid = transform.lattice
    if grid is None:
        raise InputError(f"a {type(transform).__name__} does not know its fixed image; give the grid of the field")
    field = transform.displacement(grid)
    return sitk.DisplacementFieldTransform(sitk.Cast(itk.to_sitk(field), sitk.sitkVectorFloat64))
