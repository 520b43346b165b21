"""Multiple kernel learning on Gram matrices."""

import logging
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kernatomy.errors import InputError
from kernatomy.learning.mkl.solvers import CANDIDATES, SOLVERS, Solver, unstuck
from kernatomy.learning.mkl.svm import Point, SvmProblem

MAX_ITERATIONS = 2000


@dataclass(frozen=True)
class MKLFit:
    """`f(x) = Σ_i dual_i Σ_m weights_m k_m(x_i, x) + bias`, with the relative duality gap that was reached."""

    weights: np.ndarray
    dual: np.ndarray
    bias: float
    objective: float
    gap: float
    svm_solves: int

    def decision_function(self, grams: ArrayLike) -> np.ndarray:
        """Scores (m,), positive for the class +1, from kernels between new and training rows, (kernels, m, n)."""
        grams = np.asarray(grams)
        if grams.ndim != 3 or grams.shape[::2] != (len(self.weights), len(self.dual)):
            raise InputError(f"grams has shape {grams.shape}; it must be ({len(self.weights)}, m, {len(self.dual)})")
        kept = np.flatnonzero(self.weights)
        return self.weights[kept] @ [grams[m] @ self.dual for m in kept] + self.bias


def fit_mkl(
    grams: ArrayLike, y: ArrayLike, C: float | ArrayLike = 1.0, gap: float = 0.01, *, solver: Solver = "newton"
) -> MKLFit:
    """Learn a support vector machine together with kernel weights that are non-negative and sum to 1.

    `grams` (kernels, n, n) are symmetric and positive semidefinite, and are used as given. `y` holds ±1. `C` is one
    cost, or one a row. Every solver stops when the duality gap is under `gap` times the objective.
    """
    grams, signs, costs = np.ascontiguousarray(grams, float), np.asarray(y), np.asarray(C, float)
    if signs.ndim != 1 or set(signs.tolist()) != {-1, 1}:
        raise InputError("y must be a list of -1 and +1, with both; for other labels use MultipleKernelClassifier")
    if grams.ndim != 3 or not len(grams) or grams.shape[1:] != 2 * signs.shape:
        raise InputError(f"grams has shape {grams.shape}; it must be (kernels, {len(signs)}, {len(signs)})")
    if costs.shape not in ((), signs.shape) or not np.all((costs > 0) & np.isfinite(costs)):
        raise InputError(f"C must be one positive number, or one for each of the {len(signs)} rows")
    problem = SvmProblem(grams, signs[None].astype(float), costs * np.ones((1, len(signs))))
    point, reached = learn_weights(problem, gap, solver)
    return MKLFit(point.weights, point.dual[0], float(point.bias[0]), point.value, reached, problem.solves)


def learn_weights(problem: SvmProblem, gap: float, solver: Solver, start: Point | None = None) -> tuple[Point, float]:
    """Run a solver down to `gap`, from `start` if given, and return its last point and gap."""
    if solver not in SOLVERS:
        raise InputError(f"solver is {solver!r}; it must be one of {tuple(SOLVERS)}")
    if not gap > 0:
        raise InputError(f"gap is {gap}; it must be positive")
    problem.tolerance = min(problem.tolerance, gap / 50)
    point = problem.solve(start.weights, start.dual) if start else problem.solve(_first_weights(problem, solver))
    steps = unstuck(SOLVERS[solver], problem, point)
    for _ in range(MAX_ITERATIONS):
        point, reached = next(steps)
        if not np.isfinite(reached):
            raise InputError("the Gram matrices hold NaN or infinite values")
        if reached <= 0.7 * gap:  # the machines are inexact, so leave room for another solver's view of them
            break
    else:
        logging.getLogger(__name__).warning("%s stopped at a duality gap of %.2g, not %g", solver, reached, gap)
    return point, reached


def _first_weights(problem: SvmProblem, solver: Solver) -> np.ndarray:
    """Equal weights. Of very many kernels, Newton's method starts with those that best separate the class means."""
    weights = np.ones(len(problem.grams))
    if solver == "newton" and len(weights) > CANDIDATES:
        separation = problem.norms(problem.signs - problem.signs.mean(1, keepdims=True))
        weights[np.argsort(-separation)[CANDIDATES // 3 :]] = 0
    return weights / weights.sum()
