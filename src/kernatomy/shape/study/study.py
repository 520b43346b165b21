"""Whether shape separates a cohort's groups, whether that is more than volume, and at which scales."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from kernatomy.compute.threads import use_threads
from kernatomy.errors import InputError
from kernatomy.learning.grams import Features, check_size
from kernatomy.learning.statistics.covariates import Covariate, design, strata
from kernatomy.learning.statistics.permutation import Association, permutation_test
from kernatomy.learning.training import Fit, Method, Trainer, heaviest
from kernatomy.learning.validation import FoldPlan, HeldOut, cross_validate, plan_folds
from kernatomy.shape.descriptors.protocol import Protocol
from kernatomy.shape.descriptors.summaries import Summary
from kernatomy.shape.study.cohort import Cohort, Measurements, Progress, measure, silent
from kernatomy.shape.study.methods import PAPER_METHODS, PAPER_SUBSET, TITLES, Layout, StudySettings
from kernatomy.shape.study.model import ShapeModel

FEWEST_UNITS = 3  # in a group: one to test, and two for the inner folds
VOLUME_STRATUM = 10  # subjects of like volume, among whom labels are permuted
_CONTROLS = {"control", "controls", "ctrl", "healthy", "normal", "hc", "nc", "cn", "0", "no", "false", "negative"}


@dataclass(frozen=True)
class Study:
    """`outcomes` are cross-validated, and `fits` are trained on everyone. Both are by method.

    Besides the names of TITLES, the methods are `scale:INDEX`, `structure:NAME`, `nested:NAME` and `leaky:NAME`.
    """

    cohort: Cohort
    settings: StudySettings
    labels: np.ndarray
    positive: int
    units: np.ndarray
    layout: Layout
    table: Features
    plan: FoldPlan
    outcomes: dict[str, HeldOut]
    fits: dict[str, Fit]
    association: Association
    beyond_volume: Association
    model: ShapeModel


def run_study(cohort: Cohort, settings: StudySettings, cache: Path | None = None, progress: Progress = silent) -> Study:
    """Describe, validate, test and train, on joblib's present workers."""
    names, labels = np.unique(cohort.groups, return_inverse=True)
    groups, units = names.tolist(), cohort.units()
    _check_groups(groups, labels, units)
    positive = _positive(groups, labels, settings.positive)
    folds = settings.folds or (len(cohort) if settings.paper else None)
    plan = plan_folds(labels, units, folds, settings.repeats, settings.seed)
    protocols = {name: Protocol.fit(shapes, settings.heat) for name, shapes in cohort.shapes.items()}
    times = {name: len(protocol.times) for name, protocol in protocols.items()}
    check_size(len(cohort), sum(times.values()) + 5)
    covariates = [Covariate.of(name, values) for name, values in cohort.covariates.items()]
    _check_covariates(design(covariates, cohort.covariates, len(cohort)), labels)
    summary = Summary.of(settings.descriptor)

    measured = measure(
        cohort, protocols, summary, covariates, settings.regress, cache, lambda stage, share: progress(stage, share / 2)
    )
    summaries = measured.fit_summaries(np.arange(len(cohort)))
    table = measured.table(summaries)
    layout = Layout.of(times, summary.size, measured.covariates.shape[1] * (not settings.regress), settings.kernel)
    methods = _methods(layout, settings)
    progress("permutations", 0.5)
    with use_threads(None):
        tests = _test(cohort, measured, table, layout, labels, units, settings)
        fits = _fit_everyone(Trainer(table, labels, units, settings.costs), methods, settings)
    if settings.paper:
        subset = heaviest(layout.shape, fits["mkl"].weights[: len(layout.shape)], PAPER_SUBSET)
        methods |= {f"leaky:{name}": layout.method(name, subset) for name in PAPER_METHODS}
    outcomes = cross_validate(
        measured.tabulate,
        labels,
        units,
        methods,
        plan,
        settings.costs,
        lambda share: progress("cross-validation", 0.55 + 0.4 * share),
    )
    model = ShapeModel(groups, protocols, summaries, covariates, settings.regress, fits[settings.method].machine)
    return Study(cohort, settings, labels, positive, units, layout, table, plan, outcomes, fits, *tests, model)


def _check_groups(groups: list[str], labels: np.ndarray, units: np.ndarray) -> None:
    if len(groups) < 2:
        raise InputError(f"every subject is in the group {groups[0]!r}; a comparison needs two groups or more")
    small = [repr(group) for label, group in enumerate(groups) if len(set(units[labels == label])) < FEWEST_UNITS]
    if small:
        raise InputError(
            f"each group needs {FEWEST_UNITS} independent subjects (families and identical masks count once), "
            f"and there are fewer in {', '.join(small[:10])}"
        )


def _check_covariates(columns: np.ndarray, labels: np.ndarray) -> None:
    known = np.column_stack([np.ones(len(labels)), columns])
    indicators = np.eye(labels.max() + 1)[labels]
    if np.allclose(known @ np.linalg.lstsq(known, indicators)[0], indicators, atol=1e-6):
        raise InputError("the covariates tell every subject's group, so shape cannot be told from them; leave one out")


def _positive(groups: list[str], labels: np.ndarray, asked: str | None) -> int:
    """The group whose recall is the sensitivity: unless asked, the smallest that is not named like controls."""
    if asked is not None and asked not in groups:
        raise InputError(f"the positive group {asked!r} is not one of {groups}")
    keys = [(group != asked, group.casefold() in _CONTROLS, np.sum(labels == i), -i) for i, group in enumerate(groups)]
    return keys.index(min(keys))


def _methods(layout: Layout, settings: StudySettings) -> dict[str, Method]:
    slow = () if settings.paper else {"simplemkl", "group-lasso"} - {settings.method}
    methods = {name: layout.method(name) for name in TITLES if name not in slow}
    methods |= {f"scale:{index}": Method("mean", (block,)) for index, block in enumerate(layout.shape)}
    if len(layout.scales) > 1:
        methods |= {f"structure:{name}": layout.method("mkl", blocks) for name, blocks in layout.scales.items()}
    if settings.paper:
        methods |= {f"nested:{name}": layout.method(name, keep=PAPER_SUBSET) for name in PAPER_METHODS}
    return methods


def _fit_everyone(trainer: Trainer, methods: dict[str, Method], settings: StudySettings) -> dict[str, Fit]:
    names = ["mkl", settings.method, *(("simplemkl", "group-lasso") if settings.paper else ())]
    return {name: trainer.fit(methods[name]) for name in dict.fromkeys(names)}


def _test(
    cohort: Cohort,
    measured: Measurements,
    table: Features,
    layout: Layout,
    labels: np.ndarray,
    units: np.ndarray,
    settings: StudySettings,
) -> tuple[Association, Association]:
    """Test shape given the covariates, and then given volume too: as a cubic in its log, and as strata."""
    factors = strata(cohort.covariates.values(), len(cohort))
    sizes = measured.log_volumes - measured.log_volumes.mean(0)
    sizes /= np.maximum(sizes.std(0), 1e-6)
    unit_sizes = (np.bincount(units, sizes.sum(1)) / np.bincount(units))[units]
    bands = np.zeros(len(cohort), int)
    for factor in np.unique(factors):
        own = unit_sizes[factors == factor]
        count = max(len(set(units[factors == factor])) // VOLUME_STRATUM, 1)
        bands[factors == factor] = np.quantile(own, np.arange(1, count) / count).searchsorted(own)
    cells = np.unique(factors * len(cohort) + bands, return_inverse=True)[1]

    given = replace(table, covariates=measured.covariates)
    test = partial(
        permutation_test, given, layout.shape, labels, units, permutations=settings.permutations, seed=settings.seed
    )
    return test(factors), test(cells, trends=np.hstack([sizes, sizes**2, sizes**3]))
