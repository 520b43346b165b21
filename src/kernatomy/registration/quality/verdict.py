"""Set a registration's figures against limits: those of AAPM TG-132 (Brock et al., 2017), and our own."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from kernatomy.registration.quality.figures import Figures
from kernatomy.registration.quality.labels import LabelScore

Verdict = Literal["ok", "doubtful", "failed"]
VERDICTS: tuple[Verdict, ...] = ("ok", "doubtful", "failed")

# The limits past which a figure is doubtful, and past which it has failed.
_AGREEMENT = 0.28, 0.2
_EDGES, _EDGES_ALONE = (15.0, 12.0), (40.0, 35.0)  # the second, unless the backward registration agrees
_OVERLAP = 0.5, 0.3
_DISTORTION = 0.65, 0.9
_FOLDED = 0.005, 0.05
_UNTILED = 0.04, 0.15
_DICE, _WORST_DICE = 0.8, 0.6
_RADIUS, _USELESS = 6.5, 5.0  # millimetres, and the multiple of that from which the result has failed


@dataclass(frozen=True)
class Check:
    """One figure against its limit. `shown` and `limit` are text with units; `reason` is empty if it is ok."""

    name: str
    title: str
    value: float
    shown: str
    limit: str
    source: str  # of the limit
    verdict: Verdict
    reason: str


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=VERDICTS.index)


def judge(figures: Figures) -> list[Check]:
    """The checks of `Quality.figures`."""
    agreement, jacobian, sliding, voxel = figures.agreement, figures.jacobian, figures.sliding, figures.voxel
    within_voxel = voxel, math.inf
    checks = [
        _check(
            ("agreement", "Agreement of the images", "{:.2f}", "kernatomy"),
            agreement.after,
            _AGREEMENT,
            "The images agree by only {} once aligned; they may not show the same anatomy.",
        ),
        _check(
            ("overlap", "Overlap of the two bodies", "{:.0%}", "kernatomy"),
            agreement.overlap,
            _OVERLAP,
            "The scans share only {} of the smaller body, which is too little to align them by.",
        ),
        _check(
            ("distortion", "Deviation of the log Jacobian", "{:.2f}", "kernatomy"),
            jacobian.log_deviation,
            _DISTORTION,
            "Volume changes more unevenly than tissue's does: its logarithm deviates by {}.",
        ),
        _check(
            ("folded", "Folded volume", "{:.2%}", "TG-132 asks for none"),
            jacobian.folded_share,
            _FOLDED,
            "The motion folds in {} of the body.",
        ),
        _check(
            ("untiled", "Gapped or doubly covered volume", "{:.2%}", "kernatomy"),
            sliding.gapped_share + sliding.doubled_share,
            _UNTILED,
            "The motion leaves {} of the body in gaps or covered twice; --no-sliding avoids that.",
        ),
    ]
    if figures.radius and figures.inverse:
        # Millimetres suit a human subject. A mouse or a slide gets limits in proportion.
        usable = max(min(max(_RADIUS, figures.size / 80), figures.size / 15), 1.1 * voxel)
        checks += [
            _check(
                ("radius", "Error radius, upper quartile", "{:.1f} mm", "kernatomy"),
                figures.radius.percentile_75,
                (usable, _USELESS * usable),
                "In a quarter of the body the motion may be off by {} or more; guide it where the radius is largest.",
            ),
            _check(
                ("consistency", "Inverse consistency, median", "{:.2f} mm", "TG-132, widened for a coarse way back"),
                figures.inverse.median,
                (max(voxel, 0.6 * usable), math.inf),
                "A registration in the other direction disagrees by {} or more in half of the body.",
            ),
        ]
        if figures.edges is not None and checks[0].verdict != "ok":
            # Fine detail need not agree between two contrasts, or under a mere matrix.
            checks[0] = _check(
                ("agreement", "Agreement of the edges, as a z-score", "{:.0f}", "kernatomy"),
                figures.edges,
                _EDGES if checks[-1].verdict == checks[-2].verdict == "ok" else _EDGES_ALONE,
                "The images' edges agree with a z-score of only {} once aligned; they may not show the same anatomy.",
            )
    if figures.mirror:
        reason = (
            f"The moving scan fits clearly better as a mirror image in {figures.mirror}, so one of the two headers has "
            "that axis reversed; correct it, and register again."
        )
        checks.insert(
            0, Check("mirror", "Mirror image", 1, f"in {figures.mirror}", "none", "kernatomy", "failed", reason)
        )
    if (landmarks := figures.landmarks) and landmarks.before and landmarks.after:
        unimproved = max(3 * voxel, landmarks.before.mean / 2)
        checks.append(
            _check(
                ("landmarks", "Mean landmark error (TRE)", "{:.2f} mm", "TG-132: the largest voxel side"),
                landmarks.after.mean,
                (voxel, unimproved),
                "The landmarks are {} apart on average, which is more than a voxel.",
            )
        )
        if len(means := [part.after.mean for part in (landmarks.groups or {}).values() if part.after]) > 1:
            checks.append(
                _check(
                    ("worst_group", "Mean landmark error, worst group", "{:.2f} mm", "TG-132: the largest voxel side"),
                    max(means),
                    within_voxel,
                    "The landmarks of one group are {} apart on average, which is more than a voxel.",
                )
            )
    return checks + _label_checks([score for score in figures.labels or () if not score.guided], voxel)


def _label_checks(scores: list[LabelScore], voxel: float) -> list[Check]:
    checks, labels = [], [score for score in scores if not score.only_in]
    if lone := [f"{score.label} ({score.only_in})" for score in scores if score.only_in]:
        reason = f"Only one of the two maps holds these labels, so they are not scored: {', '.join(lone[:12])}."
        title = "Labels that one map lacks"
        checks.append(Check("lone_labels", title, len(lone), str(len(lone)), "none", "kernatomy", "doubtful", reason))
    if not labels:
        return checks
    poorest = min(labels, key=lambda score: score.dice)
    checks += [
        _check(
            ("dice", "Mean Dice coefficient", "{:.2f}", "TG-132: 0.8 to 0.9"),
            fmean(score.dice for score in labels),
            (_DICE, min(_DICE, fmean(score.dice_before for score in labels)) / 2),
            "The labels overlap with a mean Dice coefficient of only {}.",
        ),
        _check(
            ("worst_label", "Dice coefficient, worst label", "{:.2f}", "kernatomy"),
            poorest.dice,
            (_WORST_DICE, -math.inf),
            f"Label {poorest.label} overlaps with a Dice coefficient of only {{}}.",
        ),
    ]
    if distances := [score.mean_distance for score in labels if score.mean_distance is not None]:
        checks.append(
            _check(
                ("surface", "Mean surface distance (MDA)", "{:.2f} mm", "TG-132: the largest voxel side"),
                fmean(distances),
                (voxel, math.inf),
                "The labels' surfaces are {} apart on average, which is more than a voxel.",
            )
        )
    return checks


def _check(about: tuple[str, str, str, str], value: float, limits: tuple[float, float], reason: str) -> Check:
    """`about` is the name, title, number format and source. The order of the limits says which way is worse."""
    name, title, form, source = about
    rising = limits[1] > limits[0]
    verdict = VERDICTS[sum(not (value <= limit if rising else value >= limit) for limit in limits)]
    shown, limit = form.format(value), f"{'at most' if rising else 'at least'} {form.format(limits[0])}"
    return Check(name, title, value, shown, limit, source, verdict, "" if verdict == "ok" else reason.format(shown))
