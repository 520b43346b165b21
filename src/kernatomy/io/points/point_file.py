"""A landmark file as it was written: what every landmark format reads into."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from kernatomy.io.tables.cells import Table

AXES = ("x", "y", "z")
FIRST_INDEX = {"index0": 0, "index1": 1, "pixels": 0}

Rewrite = Callable[[np.ndarray, BinaryIO], None]


@dataclass(frozen=True, eq=False)
class PointFile:
    coordinates: np.ndarray  # (n, d), along LPS axes or the image's
    units: str | None  # "mm", a key of FIRST_INDEX, or None if the file does not say
    others: Table  # the columns that are not coordinates
    rewrite: Rewrite  # writes the file again with other coordinates
    declared: bool = False  # whether the file states its units, which are otherwise its format's custom
    unplaced: np.ndarray | None = None  # which markups were never placed; their coordinates are NaN


@dataclass(frozen=True, eq=False)
class Landmarks:
    """`points` is (n, d) LPS millimetres. `source` keeps the rest of the file, so that it can be written again."""

    points: np.ndarray
    source: PointFile

    def column(self, *names: str) -> list[str]:
        """The first of these columns that the file has, or nothing."""
        others = self.source.others
        return next((others.texts(name) for name in names if name in others), [])

    @property
    def labels(self) -> list[str]:
        return self.column("label", "name")


def labels_of(like: Landmarks | None, count: int) -> list[str]:
    """The labels for a format that needs them: those of `like`, or else the numbers from 1."""
    return (like and like.labels) or [str(row + 1) for row in range(count)]


def in_plane(positions: np.ndarray, ndim: int) -> np.ndarray:
    """Drop z from the positions in a 2-D picture, which 3D Slicer shows in the plane z = 0."""
    return positions[:, :2] if ndim == 2 and not (np.abs(positions[:, 2]) > 0.5).any() else positions


def in_space(points: np.ndarray) -> np.ndarray:
    return np.pad(points, [(0, 0), (0, 3 - points.shape[1])])
