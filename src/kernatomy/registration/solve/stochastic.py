"""Solve one level with the paper's optimiser, on random samples of the image term."""

from typing import Any

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.optimize.lbfgs import Solution
from kernatomy.optimize.subgradient import subgradient
from kernatomy.registration.solve.level import Problem

_WINDOW = 1000.0  # η and τ are for images whose window spans this, which is near Hounsfield units for CT
_STEP = 0.25  # of the centres' spacing: the most that an iteration moves a centre, unless the level says


def descend_on_samples(problem: Problem, rng: np.random.Generator) -> Solution:
    """Subgradient descent on the mean loss, `l1 · ‖c‖₁` and the RKHS penalty."""
    step, level, term, count = problem.step, problem.step.level, problem.term, len(problem.term.samples.voxels)
    xp, per_unit = namespace(problem.zero), count * problem.pair.loss.weight / _WINDOW**2 / step.unit

    def estimate(u: np.ndarray) -> tuple[Any, np.ndarray]:
        return term.drawn(xp.asarray(draw(count, level.samples, rng)))(u)

    return subgradient(
        term,
        problem.operator,
        problem.zero,
        iterations=level.iterations,
        step=level.step * step.unit or _STEP * step.centres,
        l1=level.l1 * per_unit,
        ridge=level.ridge / step.unit**2,
        threshold=level.threshold * per_unit,
        estimate=estimate if 0 < level.samples < count else None,
    )


def draw(count: int, samples: int, rng: np.random.Generator) -> np.ndarray:
    """Rising indices under `count`, each as likely as any other: one from each of `samples` equal stretches."""
    return np.minimum((np.arange(samples) + rng.random(samples)) * (count / samples), count - 1).astype(np.int64)
