"""Sort DICOM slices into scans, and find each scan's grid."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid

_SAME_PLACE = 0.01  # mm
_DRIFT = 0.1  # of a step; scanners round positions


@dataclass(frozen=True, eq=False)
class Slice:
    path: Path
    uid: str
    series: str
    description: str
    size: tuple[int, int]  # columns, rows
    spacing: tuple[float, ...]  # along a row, down a column
    orientation: tuple[float, ...]  # those two directions
    position: tuple[float, ...]
    phase: tuple[float, ...]  # what the header says of time and echo
    number: float
    read: Callable[[], np.ndarray]  # the rescaled values, (rows, columns)
    frame: int = 0  # from 1, in a multi-frame file

    @property
    def identity(self) -> tuple[object, ...]:
        """Equal for copies. Some anonymisers give all slices one UID."""
        return self.series, self.uid, self.position, self.phase, self.number

    @cached_property
    def normal(self) -> np.ndarray:
        return np.cross(self.orientation[:3], self.orientation[3:])

    @cached_property
    def height(self) -> float:
        return float(self.normal @ self.position)


@dataclass(frozen=True, eq=False)
class Stack:
    """The slices of one scan, in order along their normal."""

    slices: Sequence[Slice]
    name: str

    @cached_property
    def grid(self) -> Grid:
        """Three-dimensional even for one slice. A tilted gantry gives a sheared grid."""
        first, count = self.slices[0], len(self.slices)
        positions = np.array([part.position for part in self.slices])
        step = (positions[-1] - positions[0]) / (count - 1) if count > 1 else first.normal
        drift = np.linalg.norm(positions - positions[0] - np.arange(count)[:, None] * step, axis=1)
        if drift.max() > _DRIFT * np.linalg.norm(step):
            gaps = np.linalg.norm(np.diff(positions, axis=0), axis=1)
            usual = np.quantile(gaps, 0.5, method="lower")
            worst = int(np.abs(gaps - usual).argmax())
            low, high = self.slices[worst : worst + 2]
            raise InputError(
                f"{self.name} has a gap of {gaps[worst]:.4g} mm between the slices at {low.height:g} mm "
                f"({low.path.name}) and {high.height:g} mm ({high.path.name}), and the others are {usual:.4g} mm "
                "apart; a slice is missing, or the spacing varies"
            )
        affine = np.eye(4)
        affine[:3] = np.column_stack([np.reshape(first.orientation, (2, 3)).T * first.spacing, step, positions[0]])
        try:
            return Grid.from_affine((*first.size, count), affine)
        except InputError as error:
            raise InputError(f"{self.name} has headers with no usable geometry: {error}") from error


def sort_slices(slices: Iterable[Slice], name: str) -> list[Stack]:
    """One stack for each series, orientation and phase. Copies of a slice count once."""
    distinct = {part.identity: part for part in slices}
    series = _group(
        distinct.values(), lambda part: (part.series, part.size, *np.round([*part.orientation, *part.spacing], 2))
    )
    return [Stack(phase, name) for group in series for phase in _split_phases(group, name)]


def _split_phases(slices: list[Slice], name: str) -> list[list[Slice]]:
    places = _places(slices)
    if len(places) == len(slices):
        return [[place[0] for place in places]]
    phases = _group(sorted(slices, key=lambda part: part.phase), lambda part: part.phase)
    if 1 < len(phases) <= max(map(len, places)):
        return [stack for phase in phases for stack in _split_phases(phase, name)]
    fewest, most = min(places, key=len), max(places, key=len)
    if len(fewest) != len(most):
        raise InputError(
            f"{name} has {len(most)} slices at {most[0].height:g} mm ({most[0].path.name}) and {len(fewest)} at "
            f"{fewest[0].height:g} mm, so its phases cannot be told apart; put each in a folder of its own"
        )
    in_time = [sorted(place, key=lambda part: (part.phase, part.number)) for place in places]
    return [list(phase) for phase in zip(*in_time, strict=True)]


def _places(slices: list[Slice]) -> list[list[Slice]]:
    """The slices at each height, from the lowest."""
    places: list[list[Slice]] = []
    for part in sorted(slices, key=lambda part: part.height):
        if not places or part.height - places[-1][0].height > _SAME_PLACE:
            places.append([])
        places[-1].append(part)
    return places


def _group(slices: Iterable[Slice], key: Callable[[Slice], Hashable]) -> list[list[Slice]]:
    groups = defaultdict(list)
    for part in slices:
        groups[key(part)].append(part)
    return list(groups.values())
