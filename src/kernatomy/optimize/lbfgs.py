"""L-BFGS in a kernel's metric.

It minimises `D(Kc) + ridge/2 · cᵀKc` with the inner product `aᵀKb`. There the gradient is `∇D + ridge · c`, with no K
in front. Every vector is kept as the pair `(v, Kv)`, so an iteration applies K once, and K is never inverted.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kernatomy.compute.device import namespace, to_host

DataTerm = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""Takes `u = Kc`, and returns D(u) and its gradient in u."""

_SUFFICIENT_DECREASE = 1e-4
_TRIALS = 6


@dataclass(frozen=True, eq=False)
class Solution:
    coefficients: np.ndarray
    values: np.ndarray  # Kc
    history: list[float]  # the objective at the start and after each iteration


def lbfgs(
    data_term: DataTerm,
    operator: Callable[[np.ndarray], np.ndarray],
    like: np.ndarray,
    *,
    ridge: float,
    iterations: int,
    step: float,
    tolerance: float = 0.0,
    memory: int = 3,
) -> Solution:
    """Start from c = 0, with the shape, type and device of `like`.

    No iteration changes an entry of Kc by more than a few times `step`. The search ends early when two iterations
    together lower the objective by less than `tolerance`, or no step lowers it at all.
    """
    xp = namespace(like)
    point = xp.zeros((2, like.size), like.dtype)
    # Rows: past steps, the changes of the gradient over them, and the gradient. Axis 0 holds v and Kv.
    basis = xp.zeros((2, 2 * memory + 1, like.size), like.dtype)
    kept: list[int] = []

    def evaluate(pair: np.ndarray) -> tuple[float, np.ndarray]:
        value, force = data_term(pair[1].reshape(like.shape))
        return value + ridge / 2 * float(pair[0] @ pair[1]), force

    value, force = evaluate(point)
    history = [value]
    for _ in range(iterations):
        gradient = force.ravel() + ridge * point[0]
        for half, new in enumerate((gradient, operator(gradient.reshape(like.shape)).ravel())):
            if kept:
                xp.subtract(new, basis[half, -1], out=basis[half, memory + kept[-1]])
            basis[half, -1] = new
        gram = to_host(basis[0] @ basis[1].T).astype(float)
        kept = [row for row in kept if gram[row, memory + row] > 0 and gram[memory + row, memory + row] > 0]
        weights = _two_loop(gram, kept, memory)
        slope = weights @ gram[:, -1]
        if not slope < 0:
            break
        direction = xp.asarray(weights, like.dtype) @ basis
        longest = float(max(direction[1].max(), -direction[1].min()))
        length = min(1.0, 4 * step / longest) if kept else step / longest
        for _ in range(_TRIALS):
            trial = point + length * direction
            new_value, force = evaluate(trial)
            excess = new_value - value - length * slope
            if new_value < value + _SUFFICIENT_DECREASE * length * slope:
                break
            length *= float(np.clip(-slope * length / (2 * excess), 0.1, 0.5))  # the minimum of a parabola
        else:
            break
        row = kept.pop(0) if len(kept) == memory else min(set(range(memory)) - set(kept))
        kept.append(row)
        xp.multiply(direction, length, out=basis[:, row])
        point, value = trial, new_value
        history.append(value)
        if len(history) > 4 and history[-3] - value < tolerance:
            break
    return Solution(point[0].reshape(like.shape), point[1].reshape(like.shape), history)


def _two_loop(gram: np.ndarray, kept: list[int], memory: int) -> np.ndarray:
    """The L-BFGS direction as weights on the basis, from the basis's inner products alone."""
    weights = np.zeros(len(gram))
    weights[-1] = -1
    shares = {}
    for row in reversed(kept):
        shares[row] = weights @ gram[:, row] / gram[row, memory + row]
        weights[memory + row] -= shares[row]
    if kept:
        change = memory + kept[-1]
        weights *= gram[kept[-1], change] / gram[change, change]
    for row in kept:
        weights[row] += shares[row] - weights @ gram[:, memory + row] / gram[row, memory + row]
    return weights
