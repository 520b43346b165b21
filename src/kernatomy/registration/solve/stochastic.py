"""Solve one level with the paper's optimiser, on random samples of the image term."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.optimize.lbfgs import Solution
from kernatomy.optimize.subgradient import subgradient
from kernatomy.registration.objective.problem import LevelProblem, Term, with_terms

_WINDOW = 1000.0  # η and τ are for images whose window spans this, which is near Hounsfield units for CT
_STEP = 0.25  # of the centres' spacing: the most that an iteration moves a centre, unless the level says


def descend_on_samples(problem: LevelProblem, terms: Sequence[Term], rng: np.random.Generator) -> Solution:
    """Subgradient descent on the mean loss, `l1 · ‖c‖₁` and the RKHS penalty."""
    step, level, term, total = problem.step, problem.step.level, problem.image_term, with_terms(problem, terms)
    count = len(term.samples.voxels)
    xp, per_unit = namespace(problem.zero), count * problem.pair.loss.weight / _WINDOW**2 / step.unit

    def estimate(u: np.ndarray) -> tuple[Any, np.ndarray]:
        return total(term.drawn(xp.asarray(draw(count, level.samples, rng))), u)

    return subgradient(
        partial(total, term),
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
