"""A study's figures, as plain values for JSON and for the report."""

from collections import Counter
from dataclasses import asdict
from typing import Any

import numpy as np

from kernatomy.learning.statistics.metrics import (
    auc,
    auc_variances,
    bootstrap_counts,
    estimate,
    recall_variances,
    recalls,
)
from kernatomy.learning.validation import compare
from kernatomy.shape.study.explain import outliers
from kernatomy.shape.study.methods import PAPER_METHODS, PAPER_SUBSET, TITLES
from kernatomy.shape.study.study import Study

ALPHA = 0.05
Record = dict[str, Any]


def summarise(study: Study) -> Record:
    settings, cohort, groups = study.settings, study.cohort, study.model.groups
    counts = bootstrap_counts(study.labels, study.units, settings.seed)
    names = [name for name in study.outcomes if name in TITLES or name.startswith("structure:")]
    aucs = {name: _auc(study, name, counts) for name in names}
    scales = _scales(study)
    results = {
        "auc": float(aucs[settings.method][0]),
        "volume_auc": float(aucs["volume"][0]),
        "p_value": float(study.association.p_values.min()),
        "p_beyond_volume": float(study.beyond_volume.p_values.min()),
        "auc_gain_over_volume": asdict(estimate(aucs["mkl+volume"] - aucs["volume"])),
        "method": settings.method,
        "groups": dict(zip(groups, np.bincount(study.labels).tolist(), strict=True)),
        "positive": groups[study.positive],
        "methods": {name: _method(study, name, aucs[name], counts) for name in names},
        "scales": scales,
        "structures": {name: _structure(study, name, scales) for name in cohort.shapes},
        "outliers": [asdict(outlier) for outlier in outliers(study)],
        "validation": {
            "leave_one_out": study.plan.leave_one_out,
            "folds": len(study.plan.repeats[0]),
            "repeats": len(study.plan.repeats),
            "units": int(study.units.max() + 1),
            "costs": sorted(settings.costs),
            "chosen_cost": study.fits[settings.method].cost,
            "permutations": settings.permutations,
            "statistic": "largest standardised kernel score (HSIC) over scales and structures",
            "seed": settings.seed,
        },
        "descriptor": {"kind": settings.descriptor, "size": study.model.summaries[0].size, "kernel": settings.kernel},
        "covariates": {"names": list(cohort.covariates), "regressed_out": settings.regress},
    }
    return {"verdict": _verdict(results)} | results | ({"paper": _paper(study)} if settings.paper else {})


def clearest(scales: list[Record]) -> Record:
    """The scale that classifies best on its own, of those that differ if any does."""
    return max(scales, key=lambda scale: (scale["p_value"] <= ALPHA, round(scale["auc"], 2), scale["statistic"]))


def format_p(p: float) -> str:
    return f"{p:.3f}" if 0.00095 <= p < 0.1 else f"{p:.2f}" if p >= 0.1 else f"{p:.1g}"


def _auc(study: Study, name: str, counts: np.ndarray | None = None) -> np.ndarray:
    return np.mean([auc(study.labels, scores, counts) for scores in study.outcomes[name].scores], 0)


def _method(study: Study, name: str, aucs: np.ndarray, counts: np.ndarray) -> Record:
    outcome, main = study.outcomes[name], study.outcomes[study.settings.method]
    recall = np.mean([recalls(study.labels, scores, counts) for scores in outcome.scores], 0)
    sizes, rest = np.bincount(study.labels), study.labels != study.positive
    cleared = rest * np.mean(outcome.scores.argmax(2) != study.positive, 0)
    plain, corrected = compare(outcome, main, study.labels, study.plan)
    return {
        "title": TITLES.get(name) or f"{name.partition(':')[2]} alone (MKL)",
        "auc": asdict(estimate(aucs, auc_variances(sizes))),
        "balanced_accuracy": asdict(estimate(recall.mean(1), recall_variances(sizes))),
        "sensitivity": asdict(estimate(recall[:, study.positive], recall_variances(sizes[study.positive]))),
        "specificity": asdict(estimate(counts @ cleared / (counts @ rest), recall_variances(rest.sum()))),
        "recall": dict(zip(study.model.groups, recall[0].tolist(), strict=True)),
        "p_paired": plain,
        "p_corrected": corrected,
    }


def _scales(study: Study) -> list[Record]:
    places = [(name, time) for name, protocol in study.model.protocols.items() for time in protocol.times]
    by_fold = study.outcomes["mkl"].weights
    return [
        {
            "structure": structure,
            "time": time,
            "length": time**0.5,
            "weight": float(study.fits["mkl"].weights[index]),
            "mean_fold_weight": float(by_fold[:, index].mean()),
            "kept_in_folds": float(np.mean(by_fold[:, index] > 0.01)),
            "auc": float(_auc(study, f"scale:{index}")),
            "statistic": float(study.association.statistics[index]),
            "p_value": float(study.association.p_values[index]),
            "p_beyond_volume": float(study.beyond_volume.p_values[index]),
        }
        for index, (structure, time) in enumerate(places)
    ]


def _structure(study: Study, name: str, scales: list[Record]) -> Record:
    shapes, own = study.cohort.shapes[name], [scale for scale in scales if scale["structure"] == name]
    sizes = np.array([" × ".join(f"{step:.3g}" for step in shape.mask.grid.spacing) for shape in shapes])
    volumes = np.array([shape.volume for shape in shapes])
    return {
        "p_value": min(scale["p_value"] for scale in own),
        "p_beyond_volume": min(scale["p_beyond_volume"] for scale in own),
        "median_volume": {g: float(np.median(volumes[study.labels == i])) for i, g in enumerate(study.model.groups)},
        "voxel_sizes": {
            group: Counter(sizes[study.labels == i].tolist()) for i, group in enumerate(study.model.groups)
        },
        "speck_voxels": sum(shape.speck_voxels for shape in shapes),
        "masks_with_specks": sum(shape.speck_voxels > 0 for shape in shapes),
        "masks_in_pieces": sum(shape.pieces > 1 for shape in shapes),
        "protocol": asdict(study.model.protocols[name]),
    }


def _verdict(results: Record) -> str:
    figures = f"AUC {results['auc']:.2f}, p = {format_p(results['p_value'])}"
    joined = results["covariates"]["names"] and not results["covariates"]["regressed_out"]
    volume = f"volume {'with the covariates' if joined else 'alone'} has AUC {results['volume_auc']:.2f}"
    if results["p_value"] > ALPHA and results["p_beyond_volume"] > ALPHA / 2:
        hopeful = results["methods"][results["method"]]["auc"]["low"] > 0.5 and not joined
        caveat = ", though the AUC's interval lies above chance" if hopeful else ""
        return f"No difference in shape between the groups was shown ({figures}){caveat}; {volume}."
    beyond = f"p = {format_p(results['p_beyond_volume'])}"
    if results["p_value"] > ALPHA:
        return f"No overall difference was shown ({figures}), but at equal volume shapes differ ({beyond}); {volume}."
    top = clearest(results["scales"])
    where = f" in {top['structure']}" if len(results["structures"]) > 1 else ""
    opening = f"Shape differs between the groups ({figures}), most clearly{where} at about {top['length']:.2g} mm"
    if results["p_beyond_volume"] > ALPHA:
        return f"{opening}, but this is not shown to be more than volume ({beyond}; {volume})."
    if results["auc_gain_over_volume"]["low"] <= 0:
        return f"{opening}, and by more than volume ({beyond}), though it is not shown to classify better ({volume})."
    return f"{opening}, and by more than volume ({beyond}; {volume})."


def _paper(study: Study) -> Record:
    """The paper's three tables and its figure 2. Its false positives and negatives are shares of all subjects."""

    def table(names: list[str]) -> list[Record]:
        wrong = {name: study.outcomes[name].scores.argmax(2) != study.labels for name in names}
        best, positive = min(names, key=lambda name: wrong[name].mean()), study.labels == study.positive
        return [
            {
                "accuracy": float(1 - wrong[name].mean()),
                "false_positives": float(np.mean(wrong[name] & ~positive)),
                "false_negatives": float(np.mean(wrong[name] & positive)),
                "p_against_best": compare(study.outcomes[name], study.outcomes[best], study.labels, study.plan)[0],
            }
            for name in names
        ]

    count = len(study.layout.shape)
    tables = {"table_2": "", "table_3": "nested:", "table_3_leaky": "leaky:"}
    return {
        "table_1": table([f"scale:{index}" for index in range(count)]),
        **{
            key: dict(zip(PAPER_METHODS, table([prefix + name for name in PAPER_METHODS]), strict=True))
            for key, prefix in tables.items()
        },
        "figure_2": {name: study.fits[name].weights[:count].tolist() for name in ("simplemkl", "group-lasso")},
        "subset_size": PAPER_SUBSET,
    }
