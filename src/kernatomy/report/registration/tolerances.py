"""The five measures of AAPM TG-132 (Brock et al., Medical Physics 44(7), 2017), against the tolerances that it gives.

These are stricter than the verdict's limits for folds and consistency, and they do not change the verdict.
"""

from dataclasses import dataclass

from kernatomy.registration.quality.assessment import Quality


@dataclass(frozen=True)
class Tolerance:
    """`met` is None where nothing was measured, and `value` then says why."""

    measure: str
    tolerance: str
    value: str
    met: bool | None


def tolerances(quality: Quality, lowest_ratio: float) -> list[Tolerance]:
    """`lowest_ratio` is the least Jacobian determinant that was seen."""
    figures, checks = quality.measured, {check.name: check for check in quality.checks}
    voxel, trip = f"The largest voxel side, {figures.voxel:.2f} mm", figures.inverse

    def checked(name: str, measure: str, tolerance: str, source: str) -> Tolerance:
        if name not in checks:
            return Tolerance(measure, tolerance, f"no scoring {source}", None)
        return Tolerance(measure, tolerance, f"mean {checks[name].shown}", checks[name].verdict == "ok")

    return [
        checked("landmarks", "Target registration error (TRE)", voxel, "landmarks"),
        checked("surface", "Mean distance to agreement (MDA)", f"{voxel}, or the contouring uncertainty", "labels"),
        checked("dice", "Dice similarity coefficient (DSC)", "The contouring uncertainty, 0.80 to 0.90", "labels"),
        Tolerance(
            "Jacobian determinant",
            "No negative values, and no change of volume that the case does not explain",
            f"lowest sampled {lowest_ratio:.2f}",
            lowest_ratio > 0,
        ),
        Tolerance(
            "Inverse consistency",
            voxel,
            f"mean {trip.mean:.2f} mm" if trip else "the check was off",
            trip.mean <= figures.voxel if trip else None,
        ),
    ]
