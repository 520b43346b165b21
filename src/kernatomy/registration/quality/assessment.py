"""Measure a registration, and give its verdict."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from kernatomy.compute.threads import later
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.inverse import invert
from kernatomy.geometry.spread import spread_in
from kernatomy.geometry.transform import Transform, determinant
from kernatomy.records import plain
from kernatomy.registration.prepare.scans import Scan
from kernatomy.registration.quality.agreement import agreement, subject
from kernatomy.registration.quality.coverage import gap_and_overlap, region_count
from kernatomy.registration.quality.figures import Figures, Lengths, RoundTrip, Tiling, VolumeRatios
from kernatomy.registration.quality.labels import label_scores
from kernatomy.registration.quality.landmarks import LandmarkPair, landmark_errors
from kernatomy.registration.quality.verdict import Check, Verdict, judge, worst

_POINTS = 30_000  # at which volumes are counted
_ROUND_TRIPS = 3000


@dataclass(frozen=True)
class Scoring:
    """What a result is scored by, and is never registered with. `labels` are the fixed and the moving label map."""

    landmarks: LandmarkPair | None = None
    labels: tuple[Image, Image] | None = None


@dataclass(frozen=True, repr=False)
class Quality:
    """`checks` sets the main figures against their limits."""

    measured: Figures
    checks: list[Check]

    def __repr__(self) -> str:
        doubts = {check.name: check.shown for check in self.checks if check.verdict != "ok"}
        return f"Quality(verdict={self.verdict!r}, agreement={self.measured.agreement.after:.2f}, not_ok={doubts})"

    @property
    def figures(self) -> dict[str, Any]:
        """`measured` as plain JSON, as run.json holds it."""
        return plain(self.measured)

    @property
    def verdict(self) -> Verdict:
        return worst(check.verdict for check in self.checks)

    @property
    def reasons(self) -> list[str]:
        """A sentence for each check that is not ok, failures first."""
        return [check.reason for kind in ("failed", "doubtful") for check in self.checks if check.verdict == kind]


def assess(transform: Transform, fixed: Scan, moving: Scan, grids: tuple[Grid, Grid], scoring: Scoring) -> Quality:
    """`grids` are those of the two images as they were given."""
    agreed, body = later(partial(agreement, fixed, moving, transform)), subject(fixed)
    points, volume = spread_in(body, _POINTS), float(body.data.sum() * body.grid.voxel_volume)
    few, marks = points[:: _POINTS // _ROUND_TRIPS], scoring.landmarks
    lengths = np.linalg.norm(transform(few) - few, axis=1)
    figures = Figures(
        voxel=float(max(grid.spacing.max() for grid in grids)),
        body_volume=volume,
        displacement=Lengths(float(np.nanmean(lengths)), float(np.nanmax(lengths))),
        jacobian=_volume_ratios(determinant(transform.jacobian(points)), volume),
        sliding=Tiling(region_count(transform), *gap_and_overlap(transform, body, _POINTS)),
        inverse=_round_trip(transform, few),
        landmarks=landmark_errors(transform, marks).statistics(marks.outside(*grids)) if marks else None,
        labels=label_scores(transform, *scoring.labels, grids[0]) if scoring.labels else None,
        agreement=agreed(),
    )
    return Quality(figures, judge(figures))


def _volume_ratios(ratios: np.ndarray, volume: float) -> VolumeRatios:
    ratios = ratios[np.isfinite(ratios)]
    lowest, low, median, high, highest = np.percentile(ratios, [0, 1, 50, 99, 100]).tolist()
    deviation, folded = float(np.log(np.clip(ratios / max(median, 1e-6), 0.05, 20)).std()), float(np.mean(ratios <= 0))
    return VolumeRatios(lowest, low, median, high, highest, deviation, folded, folded * volume)


def _round_trip(transform: Transform, points: np.ndarray) -> RoundTrip:
    misses = np.linalg.norm(invert(transform)(transform(points)) - points, axis=1)
    known = misses[np.isfinite(misses)]
    high, highest = np.percentile(known, [99, 100]).tolist() if known.size else (0.0, 0.0)
    return RoundTrip(float(known.sum() / max(known.size, 1)), high, highest, 1 - known.size / len(points))
