"""Three ways to minimise J(d) over the simplex. Each yields its points with their duality gaps, without end."""

from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np

from kernatomy.learning.mkl.loops import minimise_quadratic, products
from kernatomy.learning.mkl.svm import Point, SvmProblem

Solver = Literal["newton", "simplemkl", "group-lasso"]
Steps = Iterator[tuple[Point, float]]

CANDIDATES = 15  # kernels without weight that a round of Newton steps may take up
SHRINK = 0.1  # of the gap, in a round


def group_lasso(problem: SvmProblem, point: Point) -> Steps:
    """Alternate the machines with the closed form `d_m ∝ ‖w_m‖` (Xu et al. 2010; Kloft et al. 2011)."""
    while True:
        norms = problem.norms(point.dual)
        yield point, point.gap(norms)
        lengths = point.weights * np.sqrt(norms)
        point = problem.solve(lengths / lengths.sum(), point.dual)


def simple_mkl(problem: SvmProblem, point: Point) -> Steps:
    """Reduced gradient descent (Rakotomamonjy et al. 2008, algorithm 1)."""
    while True:
        norms = problem.norms(point.dual)
        yield point, point.gap(norms)
        pivot = point.weights.argmax()
        direction = (norms - norms[pivot]) / 2
        # Follow the direction from face to face of the simplex for as long as J falls, then search the last leg.
        while True:
            direction[(point.weights == 0) & (direction < 0)] = 0
            direction[pivot] -= direction.sum()
            falling = direction < 0
            if not falling.any() or point.weights[pivot] == 0:
                break
            longest = (point.weights[falling] / -direction[falling]).min()
            end = problem.solve(_on_simplex(point.weights + longest * direction), point.dual)
            if end.value >= point.value:
                point = _backtrack(problem, point, longest * direction, -longest * norms @ direction / 2, end)
                break
            point = end


def newton(problem: SvmProblem, point: Point) -> Steps:
    """Damped Newton steps on a working set: the kernels with weight, and those that most want some."""
    damping = 1.0
    while True:
        norms = problem.norms(point.dual)
        gap = point.gap(norms)
        yield point, gap
        idle = np.flatnonzero(point.weights == 0)
        kernels = np.union1d(np.flatnonzero(point.weights), idle[np.argsort(-norms[idle])[:CANDIDATES]])
        for _ in range(10):
            point, damping = _newton_step(problem, point, kernels, norms, damping)
            if len(kernels) == len(norms):
                break
            norms = problem.norms(point.dual, kernels)
            if point.gap(norms) < SHRINK * gap:
                break


def unstuck(solver: Callable[[SvmProblem, Point], Steps], problem: SvmProblem, point: Point) -> Steps:
    """Follow a solver, and step in when J stops falling.

    The first time, the machines may be too inexact to show the way. The second time, J has a kink, as it can where
    the kept kernels have low rank. It is smooth while every kernel has some weight, and group lasso stays there.
    """
    for rescue in False, True:
        steps, last, idle = solver(problem, point), np.inf, 0
        while idle < 2:
            point, gap = next(steps)
            yield point, gap
            idle = idle + 1 if last - point.value < 1e-4 * gap * point.value else 0
            last = min(last, point.value)
        problem.tolerance /= 30
        share = min(gap, 0.1) * rescue
        point = problem.solve((1 - share) * point.weights + share / len(point.weights), point.dual)
    yield from group_lasso(problem, point)


def _newton_step(
    problem: SvmProblem, point: Point, kernels: np.ndarray, norms: np.ndarray, damping: float
) -> tuple[Point, float]:
    """One step, and the next damping, which follows how well the quadratic model foretold the fall in J."""
    scale = point.weights @ norms / 2 or point.value
    hessian, descent = _hessian(problem, point, kernels) / scale, norms[kernels] / (2 * scale)
    model, weights = hessian + damping * np.eye(len(kernels)), point.weights[kernels]
    change = np.zeros(len(kernels))
    minimise_quadratic(model, descent, -weights, 1 - weights, change, 1e-3 * np.ptp(descent))
    step = np.zeros(len(norms))
    step[kernels] = change
    end = problem.solve(_on_simplex(point.weights + step), point.dual)
    foretold, fall = scale * change @ (descent - hessian @ change / 2), point.value - end.value
    factor = 0.3 if fall > 0.6 * foretold else 1 if fall > 0.2 * foretold else 4
    return _backtrack(problem, point, step, -scale * descent @ change, end), float(np.clip(damping * factor, 1e-4, 1e4))


def _hessian(problem: SvmProblem, point: Point, kernels: np.ndarray) -> np.ndarray:
    """`∂²J/∂d_m∂d_l = (K_m a)ᵀ K⁻¹ (K_l a)` over the free support vectors, with `Σa` held at 0."""
    hessian = np.zeros((len(kernels), len(kernels)))
    for dual, costs in zip(point.dual, problem.costs, strict=True):
        free = np.flatnonzero((dual != 0) & (abs(dual) < costs))
        if len(free) > 1:
            pulls, gram = products(problem.grams, kernels, free, dual), point.gram[free][:, free]
            pulls -= pulls.mean(1, keepdims=True)
            gram -= gram.mean(0)
            gram -= gram.mean(1, keepdims=True)
            gram.flat[:: len(free) + 1] += 1e-6 * gram.trace() / len(free) + 1e-30
            hessian += pulls @ np.linalg.solve(gram, pulls.T)
    return hessian


def _backtrack(problem: SvmProblem, start: Point, step: np.ndarray, slope: float, end: Point) -> Point:
    """Shorten `step`, which led to `end`, by parabolas until J falls by Armijo's rule."""
    length = 1.0
    for _ in range(8):
        rise = end.value - start.value
        if slope >= 0 or rise <= 1e-4 * length * slope:
            break
        length *= np.clip(slope * length / (2 * (slope * length - rise)), 0.1, 0.5)
        end = problem.solve(_on_simplex(start.weights + length * step), start.dual)
    return end


def _on_simplex(weights: np.ndarray) -> np.ndarray:
    weights = np.where(weights > 1e-12, weights, 0)
    return weights / weights.sum()


SOLVERS: dict[Solver, Callable[[SvmProblem, Point], Steps]] = {
    "newton": newton,
    "simplemkl": simple_mkl,
    "group-lasso": group_lasso,
}
