"""Sort DICOM slices into scans: by series and orientation, then by kind of image and by phase."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from kernatomy.errors import InputError
from kernatomy.io.dicom.slices import Slice, grouped, read_planes

_SAME_AXES = 5e-3  # of direction cosines, and of the spacing as a ratio; headers round both
_SAME_PLACE = 0.1  # of a pixel


def parallel_groups(slices: Iterable[Slice]) -> list[list[Slice]]:
    """The slices of each series that have the same size, spacing and orientation. Copies of a slice count once."""
    groups: list[list[Slice]] = []
    distinct = {part.identity: part for part in slices}.values()
    for alike in grouped(distinct, lambda part: (part.series, part.size, part.is_localiser)):
        axes = np.array([[*part.orientation, *np.log(np.abs(part.spacing) + 1e-12)] for part in alike])
        left = np.ones(len(alike), bool)
        while left.any():
            near = left & (np.abs(axes - axes[left.argmax()]).max(axis=1) < _SAME_AXES)
            groups.append(list(itertools.compress(alike, near)))
            left &= ~near
    return groups


def split_scans(slices: list[Slice], name: str) -> list[list[Slice]]:
    """Split parallel slices into scans with one slice at each height, in order of height. Phases are in order of time.

    An attribute splits them only if it differs between slices at one place: many also vary along a single scan.
    """
    places = _places(slices)
    if (depth := max(map(len, places))) == 1:
        return [[place[0] for place in places]]
    marks: dict[Slice, Any] = {part: (*part.contrast, *part.times) for part in slices}
    for index in range(len(marks[slices[0]])):
        mark = {part: marks[part][index] for part in slices}
        if len(set(mark.values())) <= depth and any(len({mark[part] for part in place}) > 1 for place in places):
            groups = grouped(sorted(slices, key=mark.__getitem__), mark.__getitem__)
            return [scan for group in groups for scan in split_scans(group, name)]
    return _in_order_of_time([_without_copies(place) for place in places], name)


def _in_order_of_time(places: list[list[Slice]], name: str) -> list[list[Slice]]:
    """The nth slice at each place makes the nth phase. Instance numbers count only if they follow a pattern."""
    fewest, most = min(places, key=len), max(places, key=len)
    advice = "so its scans cannot be told apart; put each in a folder of its own"
    if len(fewest) != len(most):
        raise InputError(
            f"{name} has {len(most)} slices at the place of {most[0].path.name} and {len(fewest)} at that of "
            f"{fewest[0].path.name}, {advice}"
        )
    in_time = [sorted(place, key=lambda part: (part.times, part.number)) for place in places]
    phases = [list(phase) for phase in zip(*in_time, strict=True)]
    timed = all(len({part.times for part in place}) == len(place) for place in places)
    numbered = all(len({part.number for part in place}) == len(place) for place in places) and all(
        (numbers := [part.number for part in phase]) in (sorted(numbers), sorted(numbers)[::-1]) for phase in phases
    )
    if not timed and not numbered:
        raise InputError(
            f"{name} has {len(most)} slices at each place, such as {most[0].path.name} and {most[1].path.name}, with "
            f"the same ImageType and time and no pattern in their InstanceNumber, {advice}"
        )
    return phases


def _without_copies(place: list[Slice]) -> list[Slice]:
    """An archive can export a slice twice, under two UIDs."""
    kept = []
    for twins in grouped(place, lambda part: (part.times, part.number)):
        planes = read_planes(twins) if len(twins) > 1 and not twins[0].frame else []
        kept += twins[:1] if planes and all(np.array_equal(plane, planes[0]) for plane in planes) else twins
    return kept


def _places(slices: Sequence[Slice]) -> list[list[Slice]]:
    """The slices at each height, from the lowest."""
    heights = np.array([part.position for part in slices]) @ slices[0].normal
    order = heights.argsort(kind="stable")
    starts = np.flatnonzero(np.diff(heights[order]) > _SAME_PLACE * min(slices[0].spacing)) + 1
    return [[slices[index] for index in place] for place in np.split(order, starts)]
