"""How well a transform lays one label map on another: Dice's coefficient and distances between surfaces."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kernatomy.compute.threads import thread_count
from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.resample import resample
from kernatomy.geometry.transform import Transform

MAX_LABELS = 500


@dataclass(frozen=True)
class LabelScore:
    """Distances are millimetres, from each surface voxel of either structure to the nearest of the other.

    They are None if a structure has no surface in the fixed image.
    """

    label: int
    dice_before: float
    dice: float
    mean_distance: float | None
    hausdorff_95: float | None
    hausdorff: float | None
    only_in: str | None = None  # "fixed" or "moving", for a label that the other map lacks
    guided: bool = False  # whether it steered the registration, and so says nothing of its accuracy


def labels_in(image: Image) -> np.ndarray:
    """Those other than 0."""
    flat = image.data.ravel("K")
    values = np.unique(np.append(flat[:-1][flat[1:] != flat[:-1]], flat[-1]))  # one of each run is enough
    whole = (np.isfinite(values) & (values == np.rint(values))).all()
    if len(values) > MAX_LABELS or not whole or image.data.ndim != image.grid.ndim:
        raise InputError(f"{image.name} is not a label map, which has up to {MAX_LABELS} whole numbers")
    return values[values != 0].astype(np.int64)


def shared_labels(fixed: Image, moving: Image) -> np.ndarray:
    if not (shared := np.intersect1d(labels_in(fixed), labels_in(moving))).size:
        raise InputError(f"{fixed.name} and {moving.name} have no label in common")
    return shared


def label_scores(transform: Transform, fixed: Image, moving: Image, grid: Grid) -> list[LabelScore]:
    """Score each label of either map, on the fixed image's grid."""
    ours, theirs = labels_in(fixed), labels_in(moving)
    labels = np.union1d(ours, theirs)
    target, before, after = (
        resample(image, how, grid, labels=True).reversed()
        for image, how in ((fixed, None), (moving, None), (moving, transform))
    )
    dice = (_dice(target.data, other.data, labels) for other in (before, after))
    surfaces = (_surfaces(image, labels) for image in (target, after))
    only_in = ["moving" if label not in ours else "fixed" if label not in theirs else None for label in labels]
    return [
        LabelScore(int(label), float(first), float(last), *_distances(wanted, found), side)
        for label, first, last, wanted, found, side in zip(labels, *dice, *surfaces, only_in, strict=True)
    ]


def _dice(first: np.ndarray, second: np.ndarray, labels: np.ndarray) -> np.ndarray:
    def volumes(values: np.ndarray) -> np.ndarray:
        ranked = np.sort(values[values != 0], kind="stable")  # a radix sort, for small integers
        return np.searchsorted(ranked, labels, "right") - np.searchsorted(ranked, labels, "left")

    return 2 * volumes(first[first == second]) / np.maximum(volumes(first) + volumes(second), 1)


def _surfaces(image: Image, labels: np.ndarray) -> list[np.ndarray]:
    """The world points of each label's voxels that touch another label. The image's edge is no surface."""
    edge = np.zeros(image.grid.shape, bool)
    for axis in range(image.grid.ndim):
        values, marks = np.moveaxis(image.data, axis, 0), np.moveaxis(edge, axis, 0)
        differs = values[1:] != values[:-1]
        marks[1:] |= differs
        marks[:-1] |= differs
    edge &= image.data != 0
    points, owners = image.grid.to_world(np.argwhere(edge)), image.data[edge]
    return [points[owners == label] for label in labels]


def _distances(first: np.ndarray, second: np.ndarray) -> tuple[float | None, float | None, float | None]:
    from scipy.spatial import KDTree

    if not (len(first) and len(second)):
        return None, None, None
    both = np.concatenate(
        [
            KDTree(to, compact_nodes=False, balanced_tree=False).query(start, workers=thread_count())[0]
            for start, to in ((first, second), (second, first))
        ]
    )
    return float(both.mean()), float(np.percentile(both, 95)), float(both.max())
