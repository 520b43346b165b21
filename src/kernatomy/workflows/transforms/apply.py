"""Warp an image, or propagate points, contours or dose."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kernatomy.compute.threads import later, use_threads
from kernatomy.errors import InputError
from kernatomy.geometry.boxes import overlap
from kernatomy.geometry.image import Image
from kernatomy.geometry.resample import resample
from kernatomy.io import registry
from kernatomy.io.dicom.kinds import Kind, dicom_kind, names_dicom
from kernatomy.io.files.atomic import refuse_overwrite
from kernatomy.io.images.formats import check_image_name, storable_grid, write_image
from kernatomy.io.labels import looks_like_labels, with_legend_of
from kernatomy.io.transforms.chains import TransformChain
from kernatomy.workflows.inputs import ImageLike, PathLike, TransformLike, as_chain, as_image, as_path
from kernatomy.workflows.transforms.target import target_grid

if TYPE_CHECKING:
    from kernatomy.workflows.radiotherapy.objects import PropagatedStructures, WrittenDose


@dataclass(frozen=True)
class WarpedImage:
    output: Path
    image: Image = field(repr=False)
    taken_for_labels: bool

    def __str__(self) -> str:
        return f"wrote {self.output}" + ", as a label map (--no-labels interpolates)" * self.taken_for_labels


@dataclass(frozen=True)
class PropagatedPoints:
    """`outside` counts the points that lie outside the fixed image, and `unmapped` those that have no inverse."""

    output: Path
    points: np.ndarray = field(repr=False)
    outside: int
    unmapped: int

    def __str__(self) -> str:
        return f"wrote {len(self.points):,} points to {self.output}"

    @property
    def warnings(self) -> list[str]:
        counts = {
            "lie outside the image, where the motion is extrapolated": self.outside,
            "have no inverse, and are written as NaN": self.unmapped,
        }
        return [f"{count:,} of {len(self.points):,} points {what}" for what, count in counts.items() if count]


def apply(
    transforms: TransformLike,
    data: ImageLike,
    output: PathLike,
    *,
    inverse: bool = False,
    invert: Collection[int] = (),
    labels: bool | None = None,
    onto: ImageLike | None = None,
    source: PathLike | None = None,
    fill: float | None = None,
    units: str | None = None,
    threads: int | None = None,
) -> WarpedImage | PropagatedPoints | PropagatedStructures | WrittenDose:
    """Warp an image, contours or dose from the moving scan to the fixed one, or map points from fixed to moving.

    `data` is any image, or the path of points, an RTSTRUCT or an RTDOSE. The keywords are the command's options.
    """
    output, path = Path(output), as_path(data)

    def refuse(what: str, **values: object) -> None:
        if given := [name for name, value in values.items() if value is not None]:
            raise InputError(f"--{given[0]} does not apply to {path or 'the input'}, which holds {what}")

    with use_threads(threads):
        chain, kind = as_chain(transforms, invert, inverse), dicom_kind(path) if path else None
        refuse_overwrite([output], [*(step.path for step in chain.steps), path, as_path(onto), as_path(source)])
        if path and registry.reader("points", path):
            refuse("points", labels=labels, onto=onto, source=source, fill=fill)
            return _propagate_points(chain, path, output, units)
        if path and (kind is Kind.STRUCTURES or (kind is Kind.DOSE and names_dicom(output))):
            from kernatomy.workflows.radiotherapy import objects

            refuse("a DICOM object", labels=labels, fill=fill, units=units)
            job = objects.warp_dose_file if kind is Kind.DOSE else objects.propagate_structure_file
            return job(chain, path, output, as_path(onto), as_path(source))
        refuse("an image", source=source, units=units)
        if kind is Kind.DOSE:
            labels, fill = bool(labels), fill or 0
        return _warp_image(chain, data, output, onto, labels, fill)


def _warp_image(
    chain: TransformChain, data: ImageLike, output: Path, onto: ImageLike, labels: bool | None, fill: float | None
) -> WarpedImage:
    check_image_name(output)
    image, grid = as_image(data, like=chain.moving, colour=True), target_grid(chain, onto)
    if chain.moving and image.grid.ndim == grid.ndim and not overlap(image.grid, chain.moving):
        raise InputError(f"{image.name} lies outside the transform's moving image; is --inverse right?")
    guessed = labels is None and looks_like_labels(image)
    warped = resample(image, chain.transform, storable_grid(grid, output), labels=bool(labels or guessed), fill=fill)
    warped = with_legend_of(image, warped) if labels or guessed or image.data.ndim > grid.ndim else warped
    write_image(warped, output)
    return WarpedImage(output, warped, guessed)


def _propagate_points(chain: TransformChain, path: Path, output: Path, units: str | None) -> PropagatedPoints:
    from kernatomy.io.points.formats import read_points, write_points

    landmarks = read_points(path, chain.fixed, units, ndim=chain.transform.ndim)
    points = landmarks.points
    mapped = chain.transform(points)
    inside = later(lambda: chain.fixed.contains(points) if chain.fixed else np.True_)
    write_points(mapped, output, landmarks, chain.moving)
    placed = ~np.isnan(points.sum(axis=1))
    outside, unmapped = (int(np.count_nonzero(placed & rows)) for rows in (~inside(), np.isnan(mapped[:, 0])))
    return PropagatedPoints(output, mapped, outside, unmapped)
