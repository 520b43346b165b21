"""The figures by which a registration is judged."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from kernatomy.compute.threads import later, use_threads
from kernatomy.geometry.image import Image
from kernatomy.geometry.inverse import invert
from kernatomy.geometry.spread import spread_in
from kernatomy.geometry.transform import Transform, determinant
from kernatomy.registration.quality.agreement import agreement, subject
from kernatomy.registration.quality.coverage import gap_and_overlap
from kernatomy.registration.quality.labels import label_scores
from kernatomy.registration.quality.landmarks import LandmarkPair, landmark_errors
from kernatomy.registration.quality.verdict import Check, Verdict, judge, worst

if TYPE_CHECKING:
    from kernatomy.registration.register import Registration

_POINTS = 30_000  # at which volumes are counted
_ROUND_TRIPS = 3000


@dataclass(frozen=True)
class Quality:
    """`figures` is plain JSON; docs/checking.md lists its keys. `checks` sets the main ones against their limits."""

    figures: dict[str, Any]
    checks: list[Check]

    @property
    def verdict(self) -> Verdict:
        return worst(check.verdict for check in self.checks)

    @property
    def reasons(self) -> list[str]:
        """A sentence for each check that is not ok, failures first."""
        return [check.reason for kind in ("failed", "doubtful") for check in self.checks if check.verdict == kind]

    def record(self) -> dict[str, Any]:
        """For run.json."""
        checks = [asdict(check) for check in self.checks]
        return {"verdict": self.verdict, "reasons": self.reasons, "checks": checks, "quality": self.figures}


def assess(
    result: Registration, *, landmarks: LandmarkPair | None = None, labels: tuple[Image, Image] | None = None
) -> Quality:
    """Measure a registration, and call it ok, doubtful or failed. `labels` are the fixed and the moving label map."""
    transform, fixed, moving = result.transform, result.pair.fixed, result.pair.moving
    with use_threads(None):
        agreed, motion = later(partial(agreement, fixed, moving, transform)), _of_motion(result, subject(fixed))
        voxel = float(max(*transform.fixed.spacing, *transform.moving.spacing))
        figures = {"voxel": voxel, "agreement": asdict(agreed())} | motion
        if landmarks:
            outside = landmarks.outside(transform.fixed, transform.moving)
            figures["landmarks"] = landmark_errors(transform, landmarks).summary() | {"outside": outside}
        if labels:
            figures["labels"] = [asdict(score) for score in label_scores(transform, *labels, transform.fixed)]
    return Quality(figures, judge(figures))


def _of_motion(result: Registration, body: Image) -> dict[str, Any]:
    transform, points = result.transform, spread_in(body, _POINTS)
    volume = float(body.data.sum() * body.grid.voxel_volume)
    ratios = determinant(transform.jacobian(points))
    folded = float(np.mean(ratios <= 0))
    gapped, doubled = gap_and_overlap(transform, body, _POINTS)
    few = points[:: _POINTS // _ROUND_TRIPS]
    lengths = np.linalg.norm(transform(few) - few, axis=1)
    marks = "minimum", "percentile_1", "median", "percentile_99", "maximum"
    return {
        "body_volume": volume,
        "displacement": {"mean": float(lengths.mean()), "maximum": float(lengths.max())},
        "jacobian": dict(zip(marks, np.percentile(ratios, [0, 1, 50, 99, 100]).tolist(), strict=True))
        | {
            "log_deviation": float(np.log(np.clip(ratios / max(np.median(ratios), 1e-6), 0.05, 20)).std()),
            "folded_share": folded,
            "folded_volume": folded * volume,
        },
        "sliding": {"regions": result.regions.count, "gapped_share": gapped, "doubled_share": doubled},
        "inverse": _round_trip(transform, few),
    }


def _round_trip(transform: Transform, points: np.ndarray) -> dict[str, float]:
    misses = np.linalg.norm(invert(transform)(transform(points)) - points, axis=1)
    known = misses[np.isfinite(misses)]
    return {
        "mean": float(known.sum() / max(known.size, 1)),
        "percentile_99": float(np.percentile(known, 99)) if known.size else 0.0,
        "maximum": float(known.max(initial=0)),
        "flagged_share": 1 - known.size / len(points),
    }
