"""The slices of one DICOM scan, and the grid on which they are read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.identity import Identity, ScanUids
from kernatomy.geometry.limits import check_size
from kernatomy.io.dicom.reading import opened
from kernatomy.io.dicom.slices import Slice

_ROUNDING = 0.11  # mm, by which two positions can be off together when each has one decimal
_LONE_GAP = 1.6  # times its neighbours; a missing slice gives 2, and rounding up to 1.5


@dataclass(frozen=True, eq=False)
class Stack:
    """The slices of one scan, in order along their normal."""

    slices: Sequence[Slice]
    name: str

    @cached_property
    def positions(self) -> np.ndarray:
        """Where the first pixel of each slice lies, (n, 3)."""
        return np.array([part.position for part in self.slices])

    @cached_property
    def heights(self) -> np.ndarray:
        """The slices' positions along their normal, in mm."""
        return self.positions @ self.slices[0].normal

    @cached_property
    def even(self) -> bool:
        """Whether the slices are the planes of `grid`. Otherwise those are interpolated between them."""
        level, step = np.linspace(self.heights[0], self.heights[-1], len(self.heights), retstep=True)
        return len(level) < 3 or np.abs(self.heights - level).max() <= np.clip(_ROUNDING, 0.1 * step, 0.25 * step)

    @cached_property
    def planes(self) -> np.ndarray:
        """The heights of the grid's planes. If the spacing varies, they go through the closest slices."""
        heights, gaps = self.heights, np.diff(self.heights)
        if self.even:
            return np.linspace(heights[0], heights[-1], len(heights))
        self._refuse_missing(gaps)
        repeated = np.flatnonzero(np.abs(np.diff(gaps)) < 0.1 * gaps[1:])
        at = repeated[gaps[repeated].argmin()] if repeated.size else np.argsort(gaps)[len(gaps) // 2]
        step = gaps[np.abs(gaps - gaps[at]) < 0.1 * gaps[at]].mean()
        below, above = (int(abs(end - heights[at]) / step + 0.05) for end in heights[[0, -1]])
        check_size(self.name, (*self.slices[0].size[:2], below + above + 1), np.int16)
        return heights[at] + step * np.arange(-below, above + 1)

    @cached_property
    def grid(self) -> Grid:
        """Three-dimensional even for one slice. A tilted gantry gives a sheared grid."""
        first, planes, rise = self.slices[0], self.planes, self.heights - self.heights[0]
        offsets = self.positions - self.positions[0]
        along, slack = first.normal, max(2 * _ROUNDING, 0.1 * min(first.spacing))
        if np.linalg.norm(offsets[-1] - rise[-1] * along) > min(slack, 0.5 * min(first.spacing)) and rise[-1]:
            along = offsets[-1] / rise[-1]
        if (aside := np.linalg.norm(offsets - rise[:, None] * along, axis=1)).max() > max(
            slack, min(first.spacing) / 2
        ):
            raise InputError(
                f"{self.name} has a slice ({self.slices[aside.argmax()].path.name}) whose ImagePositionPatient lies "
                f"{aside.max():.3g} mm beside the line of the others; put each stack in a folder of its own"
            )
        axes = np.reshape(first.orientation, (2, 3)).T
        left, _, right = np.linalg.svd(axes, full_matrices=False)  # perpendicular unit vectors, despite rounding
        step = along * (planes[1] - planes[0] if len(planes) > 1 else first.thickness)
        affine = np.eye(4)
        origin = self.positions[0] + along * (planes[0] - self.heights[0])
        affine[:3] = np.column_stack([left @ right * first.spacing, step, origin])
        try:
            return Grid.from_affine((*first.size[:2], len(planes)), affine)
        except InputError as error:
            raise InputError(f"{self.name} has headers with no usable geometry: {error}") from error

    def _refuse_missing(self, gaps: np.ndarray) -> None:
        """A slice is missing where a gap stands alone, or where the instance numbers skip as the heights do."""
        around = np.maximum(np.append(gaps[1], gaps[:-1]), np.append(gaps[1:], gaps[-2]))
        skips, usual = np.abs(np.diff([part.number[0] for part in self.slices])), np.median(gaps)
        if skips.min() == 1 and np.allclose(gaps, skips * gaps.min(), rtol=0.1):
            around[:] = gaps.min()
        only_one_differs = np.count_nonzero(np.abs(gaps - usual) > 0.1 * usual) == 1
        worst = int((gaps / around).argmax())
        if gaps[worst] > (1.1 if only_one_differs else _LONE_GAP) * around[worst]:
            low, high = (f"{self.heights[n]:g} mm ({self.slices[n].path.name})" for n in (worst, worst + 1))
            raise InputError(
                f"{self.name} has a gap of {gaps[worst]:.4g} mm between the slices at {low} and {high}, and those "
                f"around it are {around[worst]:.4g} mm apart; a slice is missing"
            )

    @cached_property
    def header(self) -> Any:
        """The data set of the first slice, without its pixels."""
        with opened(self.slices[0].path, self.slices[0].kind, stop_before_pixels=True) as dataset:
            return dataset

    @cached_property
    def identity(self) -> Identity:
        """All phases of a multi-frame file have one instance UID, so the first frame's number is added to it."""
        first = self.slices[0]
        uids = ScanUids(first.frame_of_reference, first.series, first.uid + f"#{first.frame}" * bool(first.frame))
        with opened(first.path, first.kind, stop_before_pixels=True) as header:
            names = "PatientID", "PatientName", "Modality", "SeriesDate", "AcquisitionDate", "StudyDate"
            patient, name, modality, *dates = (str(header.get(name) or "").strip() for name in names)
        return Identity(uids, patient, name, next(filter(None, dates), ""), modality, first.description)


def between_planes(planes: np.ndarray, heights: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Interpolate planes at rising `heights`, along the first axis, at the heights `wanted`. Their type is kept."""
    index = np.interp(wanted, heights, np.arange(len(heights)))
    out = np.empty((len(index), *planes.shape[1:]), planes.dtype)
    for plane, place in zip(out, index.round(3), strict=True):
        below, fraction = int(place), np.float32(place % 1)
        mixed = planes[below] * (1 - fraction) + planes[below + 1] * fraction if fraction else planes[below]
        plane[:] = np.rint(mixed) if fraction and planes.dtype.kind != "f" else mixed
    return out
