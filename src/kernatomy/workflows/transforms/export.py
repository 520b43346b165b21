"""Write a transform for another tool."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from kernatomy.compute.threads import use_threads
from kernatomy.errors import InputError
from kernatomy.geometry.limits import check_size
from kernatomy.io.files.atomic import refuse_overwrite
from kernatomy.io.transforms.fields import unmapped_fraction, write_field
from kernatomy.io.transforms.transformix import field_beside, write_transformix
from kernatomy.workflows.choices import EXPORT_FORMATS
from kernatomy.workflows.inputs import ImageLike, PathLike, TransformLike, as_chain, as_path
from kernatomy.workflows.transforms.target import target_grid

_BY_ENDING = {".txt": "transformix", ".dcm": "dicom"}


@dataclass(frozen=True)
class Exported:
    """`unmapped` is the fraction of the vectors that are NaN."""

    outputs: list[Path]
    unmapped: float

    def __str__(self) -> str:
        return "wrote " + " and ".join(map(str, self.outputs))

    @property
    def warnings(self) -> list[str]:
        text = f"about {self.unmapped:.2%} of the vectors have no inverse and are NaN, which some tools read as 0"
        return [text] if self.unmapped else []


def export(
    transforms: TransformLike,
    output: PathLike,
    *,
    format: str | None = None,
    inverse: bool = False,
    invert: Collection[int] = (),
    onto: ImageLike | None = None,
    source: PathLike | None = None,
    spacing: float | None = None,
    threads: int | None = None,
) -> Exported:
    """Write a transform for ITK, ANTs, greedy, 3D Slicer, transformix or a planning system.

    The keywords are the command's options.
    """
    output = Path(output)
    kind = format or _BY_ENDING.get(output.suffix.lower(), "itk")
    if kind not in EXPORT_FORMATS:
        raise InputError(f"the format is {kind!r}; choose from {', '.join(EXPORT_FORMATS)}")
    if spacing is not None and not 0 < spacing < math.inf:
        raise InputError(f"--spacing is {spacing:g}; it must be above 0")
    if source and kind != "dicom":
        raise InputError(f"--source applies to the format dicom only, and the format is {kind}")
    outputs = [output, field_beside(output)] if kind == "transformix" else [output]
    with use_threads(threads):
        chain = as_chain(transforms, invert, inverse)
        refuse_overwrite(outputs, [*(step.path for step in chain.steps), as_path(onto), as_path(source)])
        if kind == "dicom":
            from kernatomy.io.dicom.spatial import write_registration
            from kernatomy.workflows.radiotherapy.objects import scans_of

            fixed, moving = scans_of(chain, as_path(onto), as_path(source), output)
            if moving is None:
                raise InputError("a DICOM registration refers to both scans; name the moving series with --source")
        grid = fixed.grid if kind == "dicom" else target_grid(chain, onto)
        grid = grid.with_spacing(spacing) if spacing else grid
        check_size(output, (*(*grid.shape, 1)[:3], grid.ndim), "f4")
        if kind == "dicom" and moving:
            write_registration(chain.transform, grid, output, fixed, moving)
        elif kind == "transformix":
            write_transformix(chain.transform, grid, output)
        else:
            write_field(chain.transform, grid, output, slicer=kind == "slicer")
        return Exported(outputs, unmapped_fraction(chain.transform, grid))
