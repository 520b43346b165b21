"""Nested cross-validation of several methods on the same folds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from kernatomy.compute.threads import use_threads
from kernatomy.errors import InputError
from kernatomy.learning.grams import Features
from kernatomy.learning.statistics.folds import Split, stratified_folds
from kernatomy.learning.statistics.metrics import paired_t_test
from kernatomy.learning.training import Method, Trainer

LEAVE_ONE_OUT_UNITS = 40
Tabulate = Callable[[np.ndarray], Features]
"""Gives the features of all rows, and learns what it needs to from the given rows alone."""


@dataclass(frozen=True)
class FoldPlan:
    """The folds of each repeat."""

    repeats: list[list[Split]]
    leave_one_out: bool

    @property
    def splits(self) -> list[Split]:
        return [split for folds in self.repeats for split in folds]


@dataclass(frozen=True)
class HeldOut:
    """A method's held-out `scores` (repeats, n, classes), and each fold's `weights` (folds, blocks) and C."""

    scores: np.ndarray
    weights: np.ndarray
    costs: np.ndarray


def plan_folds(labels: np.ndarray, units: np.ndarray, folds: int | None, repeats: int | None, seed: int) -> FoldPlan:
    """By default, leave one unit out of a small cohort, and else repeat five stratified folds."""
    count = len(np.unique(units))
    folds = folds or (count if count <= LEAVE_ONE_OUT_UNITS else 5)
    repeats = 1 if folds >= count else repeats or (5 if len(labels) <= 500 else 2)
    plan = FoldPlan(
        [stratified_folds(labels, units, folds, seed + repeat) for repeat in range(repeats)], folds >= count
    )
    if any(len(np.unique(labels[train])) <= labels.max() for train, _ in plan.splits):
        raise InputError("one fold holds every subject of a group, so none is left to train on; use more folds")
    return plan


def cross_validate(
    tabulate: Tabulate,
    labels: np.ndarray,
    units: np.ndarray,
    methods: Mapping[str, Method],
    plan: FoldPlan,
    costs: Sequence[float],
    progress: Callable[[float], None] = lambda share: None,
) -> dict[str, HeldOut]:
    """Train and test every method on every fold, on joblib's present workers."""
    splits = plan.splits
    size = -(-len(splits) // (5 * effective_n_jobs(None)))
    tasks = (
        delayed(_run_folds)(tabulate, labels, units, list(methods.values()), splits[start : start + size], costs)
        for start in range(0, len(splits), size)
    )
    done = []
    for results in Parallel(return_as="generator")(tasks):
        done += results
        progress(len(done) / len(splits))
    repeat_of = np.repeat(np.arange(len(plan.repeats)), [len(folds) for folds in plan.repeats])
    outcomes = {}
    for name, by_fold in zip(methods, zip(*done, strict=True), strict=True):
        held_out, weights, chosen = zip(*by_fold, strict=True)
        scores = np.empty((len(plan.repeats), len(labels), labels.max() + 1))
        for repeat, (_, test), values in zip(repeat_of, splits, held_out, strict=True):
            scores[repeat, test] = values
        outcomes[name] = HeldOut(scores, np.array(weights), np.array(chosen))
    return outcomes


def compare(first: HeldOut, second: HeldOut, labels: np.ndarray, plan: FoldPlan) -> tuple[float, float]:
    """p-values for equal accuracy over the folds, with the classes weighted equally: plain, and corrected."""
    right = (first.scores.argmax(2) == labels) * 1.0 - (second.scores.argmax(2) == labels)
    gains = right / np.bincount(labels)[labels]
    differences = np.array(
        [row[test].sum() for row, folds in zip(gains, plan.repeats, strict=True) for _, test in folds]
    )
    return paired_t_test(differences), paired_t_test(differences, 1 / (len(plan.repeats[0]) - 1))


def _run_folds(
    tabulate: Tabulate,
    labels: np.ndarray,
    units: np.ndarray,
    methods: Sequence[Method],
    splits: Sequence[Split],
    costs: Sequence[float],
) -> list[list[tuple[np.ndarray, np.ndarray, float]]]:
    results = []
    with use_threads(1):
        for train, test in splits:
            table = tabulate(train)
            fits = map(Trainer(table[train], labels[train], units[train], costs).fit, methods)
            results.append([(fit.machine.scores(table[test]), fit.weights, fit.cost) for fit in fits])
    return results
