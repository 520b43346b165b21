"""Landmark error: how far a transform leaves each fixed point from its partner in the moving image."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.transform import Transform
from kernatomy.records import plain


@dataclass(frozen=True, eq=False)
class LandmarkPair:
    """The same places in two scans, row for row: (n, d) LPS millimetres, and a group for each row or for none."""

    fixed: np.ndarray
    moving: np.ndarray
    groups: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        shapes = np.shape(self.fixed), np.shape(self.moving)
        if shapes[0] != shapes[1] or len(shapes[0]) != 2 or len(self.groups) not in (0, shapes[0][0]):
            raise InputError(
                f"landmarks of shapes {shapes[0]} and {shapes[1]}, with {len(self.groups)} group names, do not pair up"
            )

    def outside(self, fixed: Grid | None, moving: Grid | None) -> int:
        """How many pairs have a point outside its scan."""
        inside = np.ones(len(self.fixed), bool)
        for grid, points in ((fixed, self.fixed), (moving, self.moving)):
            if grid is not None:
                inside &= grid.contains(points)
        return int((~inside).sum())


@dataclass(frozen=True)
class Statistics:
    """Of distances in millimetres. The deviation is the sample's, with n − 1."""

    count: int
    mean: float
    deviation: float
    median: float
    percentile_95: float
    maximum: float

    @classmethod
    def of(cls, distances: np.ndarray) -> Statistics | None:
        """Of the finite distances, if there are any."""
        known = distances[np.isfinite(distances)]
        if not known.size:
            return None
        deviation = float(known.std(ddof=1)) if known.size > 1 else 0.0
        return cls(known.size, float(known.mean()), deviation, *np.percentile(known, [50, 95, 100]).tolist())


@dataclass(frozen=True)
class LandmarkSummary:
    """`outside` counts the pairs with a point outside its scan, and `unmapped` those that the transform cannot map."""

    count: int
    unmapped: int
    before: Statistics | None
    after: Statistics | None
    groups: dict[str, LandmarkSummary] | None = None
    outside: int | None = None


@dataclass(frozen=True, eq=False)
class LandmarkErrors:
    """The distance of each pair without and with the transform. A point that it cannot map has `nan` after."""

    before: np.ndarray
    after: np.ndarray
    groups: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"LandmarkErrors(before={Statistics.of(self.before)}, after={Statistics.of(self.after)})"

    @property
    def unmapped(self) -> int:
        return int(np.isnan(self.after).sum())

    def by_group(self) -> dict[str, LandmarkErrors]:
        """The errors of each named group, in order of first appearance."""
        names = np.array(self.groups, object)
        found = {name: names == name for name in dict.fromkeys(self.groups) if name}
        return {name: LandmarkErrors(self.before[rows], self.after[rows]) for name, rows in found.items()}

    def statistics(self, outside: int | None = None) -> LandmarkSummary:
        groups = {name: errors.statistics() for name, errors in self.by_group().items()}
        before, after = Statistics.of(self.before), Statistics.of(self.after)
        return LandmarkSummary(len(self.before), self.unmapped, before, after, groups or None, outside)

    def summary(self) -> dict[str, Any]:
        """`statistics` as plain JSON."""
        return plain(self.statistics())


def landmark_errors(transform: Transform, pair: LandmarkPair, snap_to: Grid | None = None) -> LandmarkErrors:
    """`|fixed − moving|` and `|transform(fixed) − moving|`.

    With `snap_to`, the moving image's grid, each mapped point first goes to its nearest voxel centre, as in DIR-Lab's
    tables, whose landmarks were picked on voxels.
    """
    mapped = transform(pair.fixed)
    if snap_to is not None:
        mapped = snap_to.to_world(np.rint(snap_to.to_index(mapped)))
    before, after = (np.linalg.norm(np.subtract(points, pair.moving), axis=1) for points in (pair.fixed, mapped))
    return LandmarkErrors(before, after, pair.groups)
