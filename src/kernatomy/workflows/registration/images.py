"""The images and points that steer or score one registration, from whatever the user holds."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.partition import Partition
from kernatomy.registration.guides import Guides
from kernatomy.registration.quality.assessment import Scoring
from kernatomy.registration.quality.labels import shared_labels
from kernatomy.registration.quality.landmarks import LandmarkPair
from kernatomy.workflows.inputs import ImageLike, PathLike, as_image, as_list, as_transform

if TYPE_CHECKING:
    from kernatomy.report.registration.treatment import Drawing

Landmarks = LandmarkPair | tuple[PathLike, PathLike]
Paths = PathLike | Sequence[PathLike]
STEERING = "fixed_mask", "moving_mask", "regions", "box", "initial", "guide_landmarks", "guide_labels", "keep_rigid"
"""The inputs that steer a registration."""


def steering(fixed: Image, moving: Image, units: str | None = None, **given: Any) -> dict[str, Any]:
    """Those of `STEERING` that are given, as keywords of the core's `register`. An array lies on its scan's grid."""
    given = {role: value for role, value in given.items() if value is not None}
    keywords: dict[str, Any] = {
        role: value if isinstance(value, Partition) else _on(moving if role == "moving_mask" else fixed, value)
        for role, value in given.items()
        if role in ("fixed_mask", "moving_mask", "regions")
    }
    if "box" in given:
        if "fixed_mask" in given:
            raise InputError("--box and --fixed-mask both say what to match on; give one")
        keywords["fixed_mask"] = _box_mask(given["box"], fixed)
    if "initial" in given:
        keywords["initial"] = as_transform(given["initial"])
    marks = _landmarks(given.get("guide_landmarks"), fixed, moving, units)
    if marks and (outside := marks.outside(fixed.grid, moving.grid)):
        raise InputError(f"{outside} guide landmarks lie outside their scan; check their units and axes (LPS)")
    rigid = _on(fixed, given["keep_rigid"]) if "keep_rigid" in given else None
    if rigid and not (rigid.data > 0).any():
        raise InputError(f"{rigid.name} is empty; a mask marks the voxels to keep rigid")
    structures = _structures(given["guide_labels"], fixed, moving) if "guide_labels" in given else None
    return keywords | {"guides": Guides((marks.fixed, marks.moving) if marks else None, structures, rigid)}


def scoring_inputs(
    fixed: Image, moving: Image, landmarks: Landmarks | None, labels: Sequence[ImageLike] | None, units: str | None
) -> Scoring:
    maps = None if labels is None else (_on(fixed, labels[0]), _on(moving, labels[1]))
    if maps:
        shared_labels(*maps)
    return Scoring(_landmarks(landmarks, fixed, moving, units), maps)


def drawings_of(fixed: Image, moving: Image, structures: Paths, doses: Paths) -> list["Drawing"]:
    """What the report draws. The readers are slow to import, so a run without such files leaves them alone."""
    if not (structures or doses):
        return []
    from kernatomy.workflows.registration.drawings import read_drawings

    return read_drawings(fixed, moving, *(list(map(Path, as_list(paths or ()))) for paths in (structures, doses)))


def _on(scan: Image, value: ImageLike) -> Image:
    image = as_image(value, like=scan)
    if image.grid.ndim != scan.grid.ndim:
        raise InputError(f"{image.name} is {image.grid.ndim}-D, and {scan.name} is {scan.grid.ndim}-D")
    return image


def _landmarks(given: Any, fixed: Image, moving: Image, units: str | None) -> LandmarkPair | None:
    if given is None or isinstance(given, LandmarkPair):
        pair = given
    elif isinstance(given[0], np.ndarray | list):
        pair = LandmarkPair(np.asarray(given[0], float), np.asarray(given[1], float))
    else:
        from kernatomy.io.points.formats import read_landmark_pair

        pair = read_landmark_pair(Path(given[0]), Path(given[1]), fixed.grid, moving.grid, units)
    if pair and np.shape(pair.fixed)[1] != fixed.grid.ndim:
        raise InputError(f"the landmarks are {np.shape(pair.fixed)[1]}-D, and {fixed.name} is {fixed.grid.ndim}-D")
    return pair


def _structures(given: Sequence[ImageLike], fixed: Image, moving: Image) -> dict[str, tuple[Image, Image]]:
    """The two masks of each label that both maps hold."""
    first, second = _on(fixed, given[0]), _on(moving, given[1])
    return {
        str(label): (Image(first.data == label, first.grid), Image(second.data == label, second.grid))
        for label in shared_labels(first, second)
    }


def _box_mask(box: Sequence[float], fixed: Image) -> Image:
    """From two opposite corners in LPS millimetres."""
    ndim = fixed.grid.ndim
    if np.size(box) != 2 * ndim or not np.isfinite(box).all():
        raise InputError(f"the box is {list(box)}; give two opposite corners, {2 * ndim} numbers in LPS millimetres")
    low, high = np.sort(np.reshape(box, (2, ndim)), 0)
    sides = np.maximum(high - low, 1e-3)
    return Image(np.ones((1,) * ndim, bool), Grid((1,) * ndim, sides, (low + high) / 2), "the box")
