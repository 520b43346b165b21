"""The report of a registration, in the manner of AAPM TG-132."""

from pathlib import Path

import numpy as np

from kernatomy.compute.threads import use_threads
from kernatomy.registration.quality.assessment import Quality
from kernatomy.registration.result import Registration
from kernatomy.report.page import write_page
from kernatomy.report.registration.planes import planes


def write_report(result: Registration, quality: Quality, path: str | Path) -> None:
    """Write one HTML file that needs no other. It holds slices of both scans, and their file names."""
    with use_threads(None):
        views = planes(result)
    write_page(
        Path(path),
        "registration.html",
        result=result,
        quality=quality,
        figures=quality.figures,
        planes=views,
        curves=[_curve(trace.objective) for trace in result.traces],
    )


def _curve(values: list[float]) -> str:
    """The points of an SVG line from the top left of a box of 100 × 20 to its bottom right."""
    heights = (np.max(values) - np.array(values)) / (np.ptp(values) or 1)
    return " ".join(f"{x:.1f},{20 * y:.1f}" for x, y in zip(np.linspace(0, 100, len(values)), heights, strict=True))
