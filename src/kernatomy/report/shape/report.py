"""The report of a shape study."""

from pathlib import Path
from typing import Any

from kernatomy.report.page import embed_figure, write_page
from kernatomy.report.shape.figures import outlier_figure, paper_figure, portrait_figure, roc_figure, weights_figure
from kernatomy.shape.study.explain import OUTLYING, Outlier, portraits
from kernatomy.shape.study.methods import TITLES
from kernatomy.shape.study.results import ALPHA, clearest, format_p
from kernatomy.shape.study.study import Study

DRAWN_OUTLIERS = 4


def write_shape_report(study: Study, results: dict[str, Any], cache: Path | None, path: Path) -> None:
    figures = {}
    for structure in study.cohort.shapes:
        scales = [scale for scale in results["scales"] if scale["structure"] == structure]
        shown = scales.index(clearest(scales))
        figures[structure] = {
            "weights": embed_figure(weights_figure(study, structure, results)),
            "shapes": embed_figure(portrait_figure(study, portraits(study, structure, cache), shown)),
        }
    odd = [Outlier(**outlier) for outlier in results["outliers"][:DRAWN_OUTLIERS]]
    write_page(
        path,
        "shape.html",
        results=results,
        figures=figures,
        roc=embed_figure(roc_figure(study)),
        outliers=embed_figure(outlier_figure(study, odd)) if odd else None,
        paper_figure=embed_figure(paper_figure(results)) if "paper" in results else None,
        titles=TITLES,
        format_p=format_p,
        alpha=ALPHA,
        outlying=OUTLYING,
    )
