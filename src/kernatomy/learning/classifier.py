"""Multiple kernel learning as a scikit-learn classifier."""

from __future__ import annotations

from collections.abc import Sequence
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from kernatomy.compute.threads import use_threads
from kernatomy.errors import InputError
from kernatomy.learning.grams import FeatureBlock, Features, Profile, check_size
from kernatomy.learning.mkl.solvers import Solver
from kernatomy.learning.training import COSTS, Method, Rule, Trainer


class MultipleKernelClassifier(ClassifierMixin, BaseEstimator):
    """A support vector machine on a learnt combination of kernels, one for each block of features.

    `X` is (subjects, blocks, features), as `HeatDescriptor` gives it, or a flat table. A flat table's `blocks` are
    lists of columns; by default each column is a block, and all of them together one more.

    `method` is "mkl", "best" (one block), "concatenation", "sum" or "mean", and `solver` is MKL's: "newton",
    "simplemkl" or "group-lasso", which stop at the relative duality `gap`. `kernel` is "gaussian" or "linear". `C` is
    a number, or several for inner folds to choose from. `standardise` gives each column variance 1.
    With more than two classes, each is set against the rest, and all share the kernel weights.

    After `fit`, `weights_` has a weight a block (0 under "concatenation"), and `C_` is the chosen C.
    """

    def __init__(
        self,
        method: Rule = "mkl",
        *,
        solver: Solver = "newton",
        kernel: Profile = "gaussian",
        C: float | Sequence[float] = COSTS,
        gap: float = 0.01,
        blocks: Sequence[Sequence[int]] | None = None,
        standardise: bool = True,
        class_weight: str | dict | None = "balanced",
        random_state: int = 0,
    ) -> None:
        self.method = method
        self.solver = solver
        self.kernel = kernel
        self.C = C
        self.gap = gap
        self.blocks = blocks
        self.standardise = standardise
        self.class_weight = class_weight
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> MultipleKernelClassifier:
        """Rows with the same value in `groups` stay together in the inner folds."""
        values, targets = validate_data(self, X, y, allow_nd=True, dtype=np.float64)
        check_classification_targets(targets)
        check_consistent_length(targets, groups)
        self.classes_, labels = np.unique(targets, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y has only one class; it needs two or more")
        for name, value, kind in ("method", self.method, Rule), ("kernel", self.kernel, Profile):
            if value not in get_args(kind):
                raise InputError(f"{name} is {value!r}; it must be one of {get_args(kind)}")
        costs = np.atleast_1d(np.asarray(self.C, float))
        if not costs.size or not np.all(np.isfinite(costs) & (costs > 0)):
            raise InputError(f"C is {self.C}; it must be one or more positive numbers")
        blocks = tuple(FeatureBlock(tuple(columns), self.kernel) for columns in self._columns(values))
        check_size(len(values), len(blocks))
        units = np.arange(len(labels)) if groups is None else np.asarray(groups)
        row_costs = None if self.class_weight == "balanced" else compute_sample_weight(self.class_weight, targets)
        self._row_shape = values.shape[1:]
        with use_threads(None):
            trainer = Trainer(
                self._table(values), labels, units, costs.tolist(), self.gap, row_costs, self.random_state
            )
            fit = trainer.fit(Method(self.method, blocks, self.solver))
        self.machine_, self.weights_, self.C_ = fit.machine, fit.weights, fit.cost
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """(n,) and positive for the second of two classes, or else (n, classes)."""
        scores = self._scores(X)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        chosen = self._scores(X).argmax(1)
        return self.classes_[chosen]

    def _scores(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        values = validate_data(self, X, allow_nd=True, dtype=np.float64, reset=False)
        if values.shape[1:] != self._row_shape:
            raise InputError(f"each row of X has shape {values.shape[1:]}, and had {self._row_shape} in training")
        return self.machine_.scores(self._table(values))

    def _table(self, values: np.ndarray) -> Features:
        flat = values.reshape(len(values), -1)
        return Features(flat, np.zeros((len(flat), 0)), np.full(flat.shape[1], self.standardise))

    def _columns(self, values: np.ndarray) -> list[list[int]]:
        columns = np.arange(values[0].size)
        if self.blocks is None:
            whole = [columns.tolist()] if values.ndim == 2 and len(columns) > 1 else []
            return columns.reshape(values.shape[1], -1).tolist() + whole
        blocks = [list(block) for block in self.blocks]
        if not blocks or not all(block and np.isin(block, columns).all() for block in blocks):
            raise InputError(f"blocks must be lists of column numbers from 0 to {len(columns) - 1}")
        return blocks
