"""The optimiser of Jud, Möri and Cattin (2016): two-metric subgradient projection with Klein's adaptive step.

It minimises `D(Kc) + ridge/2 · cᵀKc + l1 · ‖c‖₁` by descent in c itself, so an iteration applies K twice.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.optimize.lbfgs import DataTerm, Solution

_PROBES = 4  # gradients at the start, from which the first step's length is set
_OFFSET = 20.0  # Klein's A
_NOISY_OFFSET = 200.0  # noise makes time run long before the search is near its end


def minimum_norm_subgradient(gradient: np.ndarray, c: np.ndarray, l1: float) -> np.ndarray:
    """Equation 24: the shortest vector in `gradient + l1 · ∂‖c‖₁`."""
    xp = namespace(c)
    return gradient + xp.where(c == 0, -gradient.clip(-l1, l1), l1 * xp.sign(c))


def orthant_projection(new: np.ndarray, old: np.ndarray) -> np.ndarray:
    """Equation 26: a coefficient that would change its sign stops at zero."""
    return new * (namespace(old).sign(old) * new >= 0)


@dataclass
class AdaptiveStep:
    """Klein, Pluim, Staring and Viergever (2009): the step is `first · A / (A + time)`.

    Time runs on while successive gradients disagree, and back while they agree.
    """

    first: float
    offset: float  # A
    time: float = 0.0
    rewind: float = 0.8  # −f_min, where f_max is 1
    width: float = 0.01  # of the sigmoid f, in the cosine between the gradients

    @property
    def length(self) -> float:
        return self.first * self.offset / (self.offset + self.time)

    def update(self, cosine: float) -> None:
        odds = np.exp(np.clip(cosine / self.width, -50, 50)) / self.rewind
        self.time = max(0.0, self.time - self.rewind + (1 + self.rewind) / (1 + odds))


def subgradient(
    data_term: DataTerm,
    operator: Callable[[np.ndarray], np.ndarray],
    like: np.ndarray,
    *,
    iterations: int,
    step: float,
    l1: float = 0.0,
    ridge: float = 0.0,
    threshold: float = 0.0,
    estimate: DataTerm | None = None,
) -> Solution:
    """Start from c = 0, with the shape (components, centres), type and device of `like`.

    No iteration changes an entry of Kc by more than `step`. Only centres whose gradient at the start is longer than
    `threshold` are enabled. The iterations call `estimate`, if there is one: a random stand-in for `data_term`. The
    history is then of estimates too, but for its two ends.
    """
    xp, offset, estimate = namespace(like), _NOISY_OFFSET if estimate else _OFFSET, estimate or data_term
    c, u = xp.zeros_like(like), xp.zeros_like(like)

    def penalised(value: Any) -> float:
        return float(value + ridge / 2 * xp.vdot(c, u) + l1 * abs(c).sum())

    def direction(force: np.ndarray) -> np.ndarray:
        return enabled * minimum_norm_subgradient(operator(force + ridge * c), c, l1)

    start, force = data_term(u)
    enabled = xp.linalg.norm(operator(force), axis=0) > threshold
    longest = np.mean([float(abs(operator(direction(estimate(u)[1]))).max()) for _ in range(_PROBES)])
    if not longest > 0:
        return Solution(c, u, [float(start)])
    schedule, history, previous = AdaptiveStep(step / float(longest), offset), [], xp.zeros_like(c)
    for _ in range(iterations):
        value, force = estimate(u)
        history.append(penalised(value))
        z = direction(force)
        if not (size := float(xp.linalg.norm(z))):
            continue
        schedule.update(float(xp.vdot(z, previous)) / size)
        previous = z / size
        new_c = orthant_projection(c - float(schedule.length) * z, c)
        new_u = operator(new_c)
        if (change := float(abs(new_u - u).max())) > step:
            new_c, new_u = c + step / change * (new_c - c), u + step / change * (new_u - u)
        c, u = new_c, new_u
    return Solution(c, u, [float(start), *history[1:], penalised(data_term(u)[0])])
