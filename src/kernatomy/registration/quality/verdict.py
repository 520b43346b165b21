"""Set a registration's figures against limits: those of AAPM TG-132 (Brock et al., 2017), and our own."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from kernatomy.registration.quality.figures import Figures

Verdict = Literal["ok", "doubtful", "failed"]
VERDICTS: tuple[Verdict, ...] = ("ok", "doubtful", "failed")

# The limits past which a figure is doubtful, and past which it has failed.
_AGREEMENT = 0.28, 0.2
_OVERLAP = 0.5, 0.3
_DISTORTION = 0.65, 0.9
_FOLDED = 0.005, 0.05
_UNTILED = 0.04, 0.15
_DICE = 0.8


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
    within_voxel = voxel, float("inf")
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
            "The motion folds in {} of the body; the preset smooth cannot fold.",
        ),
        _check(
            ("untiled", "Gapped or doubly covered volume", "{:.2%}", "kernatomy"),
            sliding.gapped_share + sliding.doubled_share,
            _UNTILED,
            "The motion leaves {} of the body in gaps or covered twice; the preset smooth cannot tear.",
        ),
        _check(
            ("consistency", "Inverse consistency, 99th percentile", "{:.2f} mm", "TG-132: the largest voxel side"),
            figures.inverse.percentile_99,
            within_voxel,
            "Points that are mapped there and back miss their start by up to {}.",
        ),
    ]
    if (landmarks := figures.landmarks) and landmarks.before and landmarks.after:
        unimproved = max(3 * voxel, landmarks.before.mean / 2)
        checks.append(
            _check(
                ("landmarks", "Mean landmark error", "{:.2f} mm", "TG-132: the largest voxel side"),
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
    if labels := figures.labels:
        worsened = min(_DICE, fmean(label.dice_before for label in labels)) / 2
        checks.append(
            _check(
                ("dice", "Mean Dice coefficient", "{:.2f}", "TG-132: 0.8 to 0.9"),
                fmean(label.dice for label in labels),
                (_DICE, worsened),
                "The labels overlap with a mean Dice coefficient of only {}.",
            )
        )
        if distances := [label.mean_distance for label in labels if label.mean_distance is not None]:
            checks.append(
                _check(
                    ("surface", "Mean surface distance", "{:.2f} mm", "TG-132: the largest voxel side"),
                    fmean(distances),
                    within_voxel,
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
