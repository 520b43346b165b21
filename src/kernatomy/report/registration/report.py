"""The report of a registration, in the manner of AAPM TG-132."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from kernatomy.compute.threads import use_threads
from kernatomy.registration.quality.assessment import Quality
from kernatomy.registration.result import Registration
from kernatomy.report.page import write_page
from kernatomy.report.registration.maps import coarse_body, maps
from kernatomy.report.registration.outlines import label_outlines, middle_of, steering_outlines
from kernatomy.report.registration.places import label_places, worst_places
from kernatomy.report.registration.scans import Described
from kernatomy.report.registration.sections import Section, most_changed
from kernatomy.report.registration.tolerances import tolerances
from kernatomy.report.registration.treatment import Drawing, drawn_outlines
from kernatomy.report.registration.viewer import NIIVUE, viewer_data
from kernatomy.report.registration.volumes import Volumes


def write_report(
    result: Registration, quality: Quality, path: Path, digest: str, drawings: Sequence[Drawing] = ()
) -> None:
    """Write one HTML file that needs no other. `digest` is the SHA-256 of the run's transform.npz."""
    with use_threads(None):
        volumes, figures = Volumes.of(result), quality.measured
        grid, body = volumes.grid, coarse_body(result, volumes.grid)
        shown, labels = maps(result, figures, body), label_outlines(result, quality, grid)
        drawn = list(drawn_outlines(drawings, result.transform, grid))
        outlines = [*drawn, *labels.values(), *steering_outlines(result, grid, body, labels)]
        ranked, middle = label_places(result, quality, labels, grid), middle_of(drawn or outlines)
        fixed, moving = Described.of(result.fixed), Described.of(result.moving)
        lowest = min(shown["jacobian"].lowest, figures.jacobian.minimum)
        write_page(
            path,
            "registration.html",
            result=result,
            quality=quality,
            figures=figures,
            digest=digest,
            drawings=drawings,
            fixed=fixed,
            moving=moving,
            unit="px" if fixed.in_pixels or moving.in_pixels else "mm",
            volumes=volumes,
            maps=shown,
            outlines=outlines,
            places=worst_places(result, quality, shown, ranked, grid),
            label_places={place.outline: place for place in ranked},
            label_outlines=labels,
            middle=most_changed(volumes) if middle is None else middle,
            section=partial(Section.through, volumes),
            lowest_ratio=lowest,
            tolerances=tolerances(quality, lowest),
            curves=[_curve(trace.objective) for trace in result.traces],
            viewer=viewer_data(volumes, shown, outlines),
            licences=(NIIVUE / "LICENSE").read_text(encoding="utf-8"),
        )


def _curve(values: list[float]) -> str:
    """The points of an SVG line from the top left of a box of 100 × 20 to its bottom right."""
    heights = (np.max(values) - np.array(values)) / (np.ptp(values) or 1)
    return " ".join(f"{x:.1f},{20 * y:.1f}" for x, y in zip(np.linspace(0, 100, len(values)), heights, strict=True))
