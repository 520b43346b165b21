"""Train a machine by any of the methods, with every choice made inside the training rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from kernatomy.learning.grams import FeatureBlock, FeatureKernel, Features, Scaling, fit_kernel
from kernatomy.learning.mkl.loops import add_submatrix, combine
from kernatomy.learning.mkl.solvers import Solver
from kernatomy.learning.mkl.svm import Point, SvmProblem
from kernatomy.learning.mkl.weights import learn_weights
from kernatomy.learning.statistics.folds import stratified_folds
from kernatomy.learning.statistics.metrics import auc, recalls

Rule = Literal["mkl", "best", "concatenation", "sum", "mean"]
COSTS = (0.1, 0.3, 1.0, 3.0, 10.0)


@dataclass(frozen=True)
class Method:
    """A rule for combining the kernels on `blocks`; with `keep`, only that many, the heaviest under MKL."""

    rule: Rule
    blocks: tuple[FeatureBlock, ...]
    solver: Solver = "newton"
    keep: int | None = None


@dataclass(frozen=True)
class Machine:
    """A trained classifier. `support` holds scaled rows, and `dual` is (machines, support rows)."""

    scaling: Scaling
    kernels: tuple[FeatureKernel, ...]
    weights: np.ndarray
    support: np.ndarray
    dual: np.ndarray
    bias: np.ndarray

    def scores(self, table: Features) -> np.ndarray:
        """(n, classes), largest for the predicted class."""
        rows = self.scaling(table)
        total = np.tile(self.bias, (len(rows), 1))
        for kernel, weight in zip(self.kernels, self.weights, strict=True):
            if weight:
                total += weight * kernel(rows, self.support) @ self.dual.T
        return _by_class(total)


@dataclass(frozen=True)
class Fit:
    """A machine with the choices behind it: C, and a weight for each of its method's blocks."""

    machine: Machine
    cost: float
    weights: np.ndarray


@dataclass(frozen=True, order=True)
class _Choice:
    auc: float
    balanced_accuracy: float
    negative_cost: float  # so that ties go to the smoother machine
    deviation: float = field(compare=False)
    midpoints: np.ndarray | float = field(compare=False)


class Trainer:
    """Training rows, with the Gram matrices and inner folds that all methods share.

    `labels` number the classes from 0. `row_costs` multiply C, and balance the classes by default.
    """

    def __init__(
        self,
        table: Features,
        labels: np.ndarray,
        units: np.ndarray,
        costs: Sequence[float] = COSTS,
        gap: float = 0.01,
        row_costs: np.ndarray | None = None,
        seed: int = 0,
    ) -> None:
        self._scaling = Scaling.fit(table)
        self._rows, self._labels, self._costs, self._gap = self._scaling(table), labels, sorted(costs), gap
        self._row_costs = row_costs
        classes = labels.max() + 1
        self._signs = np.where(labels == np.arange(classes == 2, classes)[:, None], 1.0, -1.0)
        splits = stratified_folds(labels, units, 5 if len(labels) < 200 else 3, seed)
        self._splits = [(train, test) for train, test in splits if len(np.unique(labels[train])) == classes]
        self._kernels: dict[FeatureBlock, tuple[FeatureKernel, np.ndarray]] = {}
        self._choices: dict[Method, _Choice] = {}

    def fit(self, method: Method) -> Fit:
        blocks = method.blocks
        if method.keep:
            blocks = heaviest(blocks, self.fit(Method("mkl", blocks)).weights, method.keep)
        if method.rule == "best":
            blocks = (max(blocks, key=lambda block: self._choose(Method("mean", (block,)))),)
        if method.rule == "concatenation":
            blocks = (FeatureBlock(tuple(sorted({c for block in blocks for c in block.columns})), blocks[0].profile),)
        plain = Method(method.rule if len(blocks) > 1 else "mean", blocks)
        choice = self._choose(plain)  # the solvers share one optimum, so the fastest chooses C for all
        costs = [-choice.negative_cost]
        point = next(self._path(replace(plain, solver=method.solver), np.arange(len(self._rows)), costs))
        used = point.dual.any(0)
        kernels = tuple(self._kernel(block)[0] for block in blocks)
        dual, bias = point.dual[:, used] / choice.deviation, (point.bias - choice.midpoints) / choice.deviation
        machine = Machine(self._scaling, kernels, point.weights * np.ones(len(blocks)), self._rows[used], dual, bias)
        weights = dict(zip(blocks, machine.weights, strict=True))
        return Fit(machine, costs[0], np.array([weights.get(block, 0.0) for block in method.blocks]))

    def _kernel(self, block: FeatureBlock) -> tuple[FeatureKernel, np.ndarray]:
        if block not in self._kernels:
            self._kernels[block] = fit_kernel(self._rows, block)
        return self._kernels[block]

    def _choose(self, method: Method) -> _Choice:
        """The best C on the inner folds, with the spread of its held-out scores and the point between the classes.

        These two put the machines of all folds on one scale, whatever their C.
        """
        if method not in self._choices:
            self._choices[method] = max(self._try_costs(method))
        return self._choices[method]

    def _try_costs(self, method: Method) -> Iterator[_Choice]:
        tested = np.concatenate([np.zeros(0, int)] + [test for _, test in self._splits])
        labels = self._labels[tested]
        if len(np.unique(labels)) <= self._labels.max():  # a class is too rare for inner folds
            yield _Choice(0.5, 0.5, -self._costs[(len(self._costs) - 1) // 2], 1.0, 0.0)
            return
        folds = []
        for train, test in self._splits:
            across = self._grams(method, test, train)
            points = self._path(method, train, self._costs)
            folds.append([combine(across, point.weights) @ point.dual.T + point.bias for point in points])
        for cost, values in zip(self._costs, np.concatenate(folds, 1), strict=True):
            midpoints = np.mean(values.T * _balance(self._signs[:, tested]), 1) * (self._row_costs is None)
            scores = _by_class(values - midpoints)
            merit = float(auc(labels, scores)), recalls(labels, scores).mean(), -cost
            yield _Choice(*merit, max(values.std(), 1e-3), midpoints)

    def _grams(self, method: Method, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """A matrix for each weight that is learnt or, under a fixed rule, a stack of the one combined matrix."""
        learnt = method.rule == "mkl"
        grams = np.zeros((len(method.blocks) if learnt else 1, len(rows), len(columns)))
        for index, block in enumerate(method.blocks):
            add_submatrix(self._kernel(block)[1], rows, columns, grams[index if learnt else 0])
        return grams

    def _path(self, method: Method, rows: np.ndarray, costs: Sequence[float]) -> Iterator[Point]:
        """The machines on these rows for each C, rising, each started from the last."""
        grams, signs = self._grams(method, rows, rows), self._signs[:, rows].copy()
        row_costs = _balance(signs) if self._row_costs is None else np.tile(self._row_costs[rows], (len(signs), 1))
        fixed = np.array([1 if method.rule == "sum" else 1 / len(method.blocks)])
        point = None
        for cost in costs:
            problem = SvmProblem(grams, signs, cost * row_costs)
            if method.rule == "mkl":
                point, _ = learn_weights(problem, self._gap, method.solver, point)
            else:
                point = problem.solve(fixed, point.dual if point else None)
            yield point


def heaviest(blocks: Sequence[FeatureBlock], weights: np.ndarray, count: int) -> tuple[FeatureBlock, ...]:
    """At most `count` blocks, those with the largest weights, in their own order."""
    return tuple(blocks[index] for index in sorted(np.argsort(-weights)[:count]) if weights[index] > 0)


def _balance(signs: np.ndarray) -> np.ndarray:
    """Row weights of mean 1 that give each machine's two sides the same total."""
    positive = np.mean(signs > 0, axis=1, keepdims=True)
    return 0.5 / np.where(signs > 0, positive, 1 - positive)


def _by_class(values: np.ndarray) -> np.ndarray:
    return np.hstack([-values, values]) if values.shape[1] == 1 else values
