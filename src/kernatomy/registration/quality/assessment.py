"""Measure a registration, and give its verdict."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from kernatomy.compute.threads import later
from kernatomy.geometry.image import Image
from kernatomy.geometry.spread import spread_in
from kernatomy.geometry.transform import Registered, determinant
from kernatomy.records import plain
from kernatomy.registration.guides import Guides
from kernatomy.registration.prepare.scans import Scan
from kernatomy.registration.quality.agreement import agreement, subject
from kernatomy.registration.quality.coverage import gap_and_overlap, region_count
from kernatomy.registration.quality.figures import Figures, Guidance, Lengths, RoundTrip, Tiling, VolumeRatios
from kernatomy.registration.quality.labels import label_scores
from kernatomy.registration.quality.landmarks import LandmarkPair, landmark_errors
from kernatomy.registration.quality.rigid_shift import RigidShift, beyond_rigid
from kernatomy.registration.quality.uncertainty import Uncertainty
from kernatomy.registration.quality.verdict import Check, Verdict, judge, worst

_POINTS = 30_000  # at which volumes are counted
_SAME_POINT = 1e-2  # millimetres


@dataclass(frozen=True)
class Scoring:
    """What a result is scored by, and is never registered with. `labels` are the fixed and the moving label map."""

    landmarks: LandmarkPair | None = None
    labels: tuple[Image, Image] | None = None


@dataclass(frozen=True, repr=False)
class Quality:
    """`checks` sets the main figures against their limits. `scoring` is what scored, less any guide landmarks."""

    measured: Figures
    checks: list[Check]
    scoring: Scoring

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


def assess(
    transform: Registered, fixed: Scan, moving: Scan, uncertainty: Uncertainty | None, guides: Guides, scoring: Scoring
) -> Quality:
    agreed, body = later(partial(agreement, fixed, moving, transform)), subject(fixed)
    points, volume = spread_in(body, _POINTS), float(body.data.sum() * body.grid.voxel_volume)
    landed, marks = transform(points), _unguided(scoring.landmarks, guides)
    gapped, doubled = gap_and_overlap(transform, body, _POINTS)
    labels = label_scores(transform, *scoring.labels, transform.fixed) if scoring.labels else None
    figures = Figures(
        voxel=float(max(*transform.fixed.spacing, *transform.moving.spacing)),
        size=fixed.size,
        body_volume=volume,
        rigid=RigidShift.of(points, landed),
        displacement=Lengths.of(np.linalg.norm(landed - points, axis=1)),
        deformation=Lengths.of(beyond_rigid(points, landed)),
        jacobian=_volume_ratios(determinant(transform.jacobian(points)), volume),
        sliding=Tiling(region_count(transform), gapped, doubled),
        guides=_guidance(transform, guides, scoring.landmarks, marks),
        landmarks=landmark_errors(transform, marks).statistics(marks.outside(transform.fixed, transform.moving))
        if marks
        else None,
        labels=labels and [replace(score, guided=str(score.label) in (guides.structures or ())) for score in labels],
        agreement=agreed(),
    )
    if uncertainty:
        seen = uncertainty.seen if uncertainty.seen.any() else ~uncertainty.seen
        figures = replace(
            figures,
            inverse=replace(RoundTrip.of(uncertainty.round_trip[seen]), flagged_share=gapped + doubled),
            radius=Lengths.of(uncertainty.radius.data[seen]),
            edges=uncertainty.edges,
            mirror=None if uncertainty.mirror is None else "xyz"[uncertainty.mirror],
        )
    return Quality(figures, judge(figures), replace(scoring, landmarks=marks))


def _unguided(marks: LandmarkPair | None, guides: Guides) -> LandmarkPair | None:
    """The scoring landmarks that are not guides too."""
    if not (marks and guides.landmarks):
        return marks
    kept = np.all([np.linalg.norm(marks.fixed - guide, axis=1) > _SAME_POINT for guide in guides.landmarks[0]], 0)
    groups = tuple(itertools.compress(marks.groups, kept))
    return LandmarkPair(np.asarray(marks.fixed)[kept], np.asarray(marks.moving)[kept], groups) if kept.any() else None


def _guidance(
    transform: Registered, guides: Guides, given: LandmarkPair | None, kept: LandmarkPair | None
) -> Guidance | None:
    if not (guides.landmarks or guides.structures or guides.rigid):
        return None
    errors = landmark_errors(transform, LandmarkPair(*guides.landmarks)).statistics() if guides.landmarks else None
    left_out = (len(given.fixed) if given else 0) - (len(kept.fixed) if kept else 0)
    return Guidance(errors, list(guides.structures or ()), bool(guides.rigid), left_out)


def _volume_ratios(ratios: np.ndarray, volume: float) -> VolumeRatios:
    ratios = ratios[np.isfinite(ratios)]
    lowest, low, median, high, highest = np.percentile(ratios, [0, 1, 50, 99, 100]).tolist()
    deviation, folded = float(np.log(np.clip(ratios / max(median, 1e-6), 0.05, 20)).std()), float(np.mean(ratios <= 0))
    return VolumeRatios(lowest, low, median, high, highest, deviation, folded, folded * volume)
