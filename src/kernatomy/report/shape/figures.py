"""The figures of the shape report."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter

from kernatomy.learning.statistics.metrics import roc_curve
from kernatomy.report.page import COLOURS
from kernatomy.report.shape.views import VIEWS, render
from kernatomy.shape.study.explain import Outlier, Portrait
from kernatomy.shape.study.methods import TITLES
from kernatomy.shape.study.results import ALPHA
from kernatomy.shape.study.study import Study


def weights_figure(study: Study, structure: str, results: dict[str, Any]) -> Figure:
    """The weights by scale, with each fold's, beside the AUC of each scale alone."""
    places = [index for index, scale in enumerate(results["scales"]) if scale["structure"] == structure]
    scales, x = [results["scales"][index] for index in places], np.arange(len(places))
    figure = Figure((10, 3.3), layout="constrained")
    left, right = figure.subplots(1, 2)
    folds = study.outcomes["mkl"].weights[:, places]
    left.bar(x, [scale["weight"] for scale in scales], color=COLOURS[5], label="all subjects")
    jitter = np.linspace(-0.25, 0.25, len(folds))[:, None]
    left.scatter(x + jitter, folds, s=7, color=COLOURS[6], alpha=0.6, linewidths=0, label="each fold")
    left.set(ylabel="kernel weight", ylim=(0, None))
    aucs, differs = (np.array([scale[key] for scale in scales]) for key in ("auc", "p_value"))
    right.plot(x, aucs, "o-", color=COLOURS[0], markerfacecolor="white", label="this scale alone")
    right.plot(x[differs <= ALPHA], aucs[differs <= ALPHA], "o", color=COLOURS[0], label=f"corrected p ≤ {ALPHA}")
    right.axhline(results["volume_auc"], color=COLOURS[1], linestyle="--", label="volume alone")
    right.set(ylabel="AUC", ylim=(min(aucs.min(), results["volume_auc"], 0.5) - 0.05, 1.02))
    for axes in left, right:
        _label_scales(axes, [scale["length"] for scale in scales])
        axes.legend(frameon=False, ncols=3, loc="lower left", bbox_to_anchor=(0, 1), fontsize=9)
    return figure


def paper_figure(results: dict[str, Any]) -> Figure:
    """The paper's figure 2."""
    figure = Figure((7, 4), layout="constrained")
    for axes, (name, weights) in zip(
        figure.subplots(2, sharey=True), results["paper"]["figure_2"].items(), strict=True
    ):
        axes.bar([f"r{index + 1:02}" for index in range(len(weights))], weights, color=COLOURS[0])
        axes.set(title=TITLES[name], ylabel="weight")
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def roc_figure(study: Study) -> Figure:
    """A panel for the positive group or, with more than two, for each. Repeats are pooled."""
    groups = study.model.groups
    shown = [study.positive] if len(groups) == 2 else range(len(groups))
    columns = min(len(shown), 3)
    rows = -(-len(shown) // columns)
    figure = Figure((3.7 * columns, 3.9 * rows), layout="constrained")
    for place, label in enumerate(shown, 1):
        axes = figure.add_subplot(rows, columns, place)
        axes.plot([0, 1], [0, 1], ":", color="0.6")
        names = dict.fromkeys([study.settings.method, "volume", "mkl+volume"])
        for name, colour, line in zip(names, COLOURS, ("-", "-", "--"), strict=False):
            scores = study.outcomes[name].scores[..., label]
            curve = roc_curve(np.tile(study.labels == label, len(scores)), scores.ravel())
            axes.plot(*curve, line, color=colour, label=TITLES[name])
        axes.set(xlabel="1 − specificity", ylabel="sensitivity")
        axes.set_title(_plain(groups[label]), parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].legend(frameon=False, loc="lower right", fontsize=8)
    return figure


def portrait_figure(study: Study, portraits: Sequence[Portrait], scale: int) -> Figure:
    """A row a group: two views coloured by heat at one time, and two by pull."""
    figure = Figure((10, 2.1 * len(portraits) + 0.9), layout="constrained")
    grid = figure.subplots(len(portraits), 2 * len(VIEWS), squeeze=False, sharex=True, sharey=True)
    heats = [np.exp(portrait.log_heat[:, scale]) for portrait in portraits]
    pulls = [_smooth(portrait.mask.data, portrait.pull) * len(portrait.pull) for portrait in portraits]
    reach = float(np.percentile(abs(np.concatenate(pulls)), 99)) or 1.0
    time = study.model.protocols[portraits[0].structure].times[scale]
    towards = _plain(study.model.groups[study.positive]) if len(portraits) == 2 else "its own group"
    coolest, warmest = np.percentile(np.concatenate(heats), [0, 99.5]).tolist()
    halves = (
        (heats, Normalize(coolest, warmest), "viridis", f"heat at t = {time:.3g} mm² (1/mm³)"),
        (pulls, Normalize(-reach, reach), "coolwarm", f"pull towards {towards}"),
    )
    for panels, (values, norm, colours, label) in zip(np.hsplit(grid, 2), halves, strict=True):
        palette = ScalarMappable(norm, colours)
        for row, portrait, own in zip(panels, portraits, values, strict=True):
            for axes, view in zip(row, VIEWS, strict=True):
                render(axes, portrait.mask, palette.to_rgba(own)[:, :3], view)
        bar = figure.colorbar(palette, ax=panels, location="bottom", shrink=0.8, aspect=35)
        bar.set_label(label, parse_math=False)
        bar.ax.locator_params(nbins=5)
    for axes, view in zip(grid[0], 2 * list(VIEWS), strict=True):
        axes.set_title(view, fontsize=9)
    for axes, portrait in zip(grid[:, 0], portraits, strict=True):
        label = f"{_plain(study.cohort.groups[portrait.row])}\n{_plain(study.cohort.names[portrait.row])}"
        axes.set_ylabel(label, parse_math=False, fontsize=9)
    return figure


def outlier_figure(study: Study, outliers: Sequence[Outlier]) -> Figure:
    figure = Figure((2.2 * len(outliers), 2.3), layout="constrained")
    for axes, outlier in zip(figure.subplots(1, len(outliers), squeeze=False)[0], outliers, strict=True):
        mask = study.cohort.shapes[outlier.structure][outlier.row].mask
        render(axes, mask, np.full((mask.data.sum(), 3), 0.8), next(iter(VIEWS)))
        axes.set_title(_plain(outlier.name), parse_math=False, fontsize=9)
    return figure


def _smooth(mask: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Neighbouring quantiles can pull opposite ways, which would show as speckle."""
    volume = np.zeros(mask.shape)
    volume[mask] = values
    return gaussian_filter(volume, 1, mode="constant")[mask] / gaussian_filter(mask * 1.0, 1, mode="constant")[mask]


def _label_scales(axes: Axes, lengths: Sequence[float]) -> None:
    step = len(lengths) // 14 + 1
    axes.set_xticks(range(0, len(lengths), step), [f"{float(f'{length:.2g}'):g}" for length in lengths[::step]])
    axes.set_xlabel("scale √t (mm)")
    axes.spines[["top", "right"]].set_visible(False)


def _plain(text: str) -> str:
    """Short enough for a label. A path's end says most."""
    return text if len(text) <= 24 else "…" + text[-23:]
