"""The landmark error (TRE) of any transform."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.io.files.atomic import refuse_overwrite, write_json
from kernatomy.io.points.formats import read_landmark_pair
from kernatomy.io.tables.table import write_table
from kernatomy.records import plain
from kernatomy.registration.quality import landmarks
from kernatomy.registration.quality.landmarks import LandmarkErrors, LandmarkPair, LandmarkSummary
from kernatomy.workflows.inputs import ImageLike, PathLike, TransformLike, as_chain, as_grid, as_transform

_COLUMNS = {"mean": "mean", "deviation": "deviation", "median": "median", "percentile_95": "95 %", "maximum": "maximum"}


def landmark_errors(
    transform: TransformLike, pair: LandmarkPair, snap_to: Grid | ImageLike | None = None
) -> LandmarkErrors:
    """Each pair's distance without and with the transform. `snap_to` rounds mapped points to that image's voxels."""
    return landmarks.landmark_errors(as_transform(transform), pair, None if snap_to is None else as_grid(snap_to))


@dataclass(frozen=True)
class Evaluation:
    summary: LandmarkSummary
    errors: LandmarkErrors = field(repr=False)

    def __str__(self) -> str:
        groups = self.summary.groups or {}
        several = [part.count for part in groups.values()] != [self.summary.count]
        rows = [("all", self.summary), *(groups.items() if several else [])]
        width = max(len("error in mm") - 7, *(len(name) for name, _ in rows))
        lines = [f"{'error in mm':<{width + 7}}{'points':>8}" + "".join(f"{name:>11}" for name in _COLUMNS.values())]
        for name, part in rows:
            for stage, found in (("before", part.before), ("after", part.after)):
                if found:
                    figures = "".join(f"{getattr(found, key):11.2f}" for key in _COLUMNS)
                    lines.append(f"{name:<{width}} {stage:<6}{found.count:8d}{figures}")
        return "\n".join(lines)

    @property
    def warnings(self) -> list[str]:
        counts = {
            "pairs have a point outside its image; check their units and axes (LPS)": self.summary.outside,
            "points have no inverse, and are left out of the figures after": self.summary.unmapped,
        }
        return [f"{count} of {self.summary.count} {what}" for what, count in counts.items() if count]


def evaluate(
    transforms: TransformLike,
    fixed: PathLike,
    moving: PathLike,
    output: PathLike | None = None,
    *,
    snap: bool = False,
    units: str | None = None,
    grid: Grid | ImageLike | None = None,
    inverse: bool = False,
    invert: Collection[int] = (),
) -> Evaluation:
    """The error at the landmarks of two files. `output` gets the figures (.json) or each point's error (.csv)."""
    fixed, moving, output = Path(fixed), Path(moving), Path(output) if output else None
    if output and output.suffix.lower() not in (".json", ".csv"):
        raise InputError(f"{output}: the name must end in .json, for the figures, or .csv, for each point's error")
    refuse_overwrite([output] if output else [], [fixed, moving])
    chain, common = as_chain(transforms, invert, inverse), None if grid is None else as_grid(grid)
    start, end = chain.fixed or common, chain.moving or common
    if snap and end is None:
        raise InputError(f"--snap needs the grid of the scans, which {chain.steps[-1].path} lacks; give --grid IMAGE")
    files = (moving, fixed) if inverse else (fixed, moving)
    pair = read_landmark_pair(*files, start, end, units, ndim=chain.transform.ndim)
    errors = landmark_errors(chain.transform, pair, end if snap else None)
    summary = errors.statistics(pair.outside(start, end))
    if output and output.suffix.lower() == ".json":
        write_json(plain(summary) | {"snapped": snap}, output)
    elif output:
        points, groups = range(1, len(pair.fixed) + 1), {"group": pair.groups} if pair.groups else {}
        write_table({"point": points, **groups, "before": errors.before, "after": errors.after}, output)
    return Evaluation(summary, errors)
