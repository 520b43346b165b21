"""L-BFGS in a kernel's metric.

It minimises `D(Kc) + ridge/2 · cᵀKc` with the inner product `aᵀKb`. There the gradient is `∇D + ridge · c`, with no K
in front. Every vector is kept as the pair `(v, Kv)`, so an iteration applies K once, and K is never inverted.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernatomy.compute.device import namespace, to_host

DataTerm = Callable[[np.ndarray], tuple[Any, np.ndarray]]
"""Takes `u = Kc`, and returns D(u) and its gradient in u. Both may stay on the device of u."""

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
    point, trial, slots = xp.zeros((2, like.size), like.dtype), xp.empty((2, like.size), like.dtype), memory + 1
    # The last gradients, then the last directions, each ring with a row to spare. Axis 0 holds v and Kv.
    basis = xp.zeros((2, 2 * slots, like.size), like.dtype)
    gram, unit = np.zeros((2 * slots, 2 * slots)), np.eye(2 * slots)
    pairs: list[tuple[np.ndarray, np.ndarray]] = []  # steps, and the changes of the gradient, as weights on the basis

    def evaluate(pair: np.ndarray) -> tuple[float, np.ndarray]:
        value, force = data_term(pair[1].reshape(like.shape))
        return float(value + ridge / 2 * (pair[0] @ pair[1])), force

    value, force = evaluate(point)
    history = [value]
    for iteration in range(iterations):
        now = iteration % slots
        gradient = xp.multiply(point[0], ridge, out=basis[0, now])
        gradient += force.ravel()
        basis[1, now] = operator(gradient.reshape(like.shape)).ravel()
        gram[now] = gram[:, now] = to_host(basis[0] @ basis[1, now])
        curved = [(s, y) for s, y in pairs[-memory:] if s @ gram @ y > 0 and y @ gram @ y > 0]
        weights = _two_loop(gram, unit[now], curved)
        slope = weights @ gram[now]
        if not slope < 0:
            break
        row, products = slots + now, gram @ weights
        basis[:, row] = direction = xp.asarray(weights, like.dtype) @ basis
        longest = float(abs(direction[1]).max())
        length = min(1.0, 4 * step / longest) if curved else step / longest
        for _ in range(_TRIALS):
            xp.multiply(direction, length, out=trial)
            trial += point
            new_value, force = evaluate(trial)
            if new_value < value + _SUFFICIENT_DECREASE * length * slope:
                break
            excess = new_value - value - length * slope
            length *= float(np.clip(-slope * length / (2 * excess), 0.1, 0.5))  # the minimum of a parabola
        else:
            break
        products[row] = weights @ products
        gram[row] = gram[:, row] = products
        pairs.append((length * unit[row], unit[(now + 1) % slots] - unit[now]))
        point, trial, value = trial, point, new_value
        history.append(value)
        if len(history) > 4 and history[-3] - value < tolerance:
            break
    return Solution(point[0].reshape(like.shape), point[1].reshape(like.shape), history)


def _two_loop(gram: np.ndarray, gradient: np.ndarray, pairs: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """The L-BFGS direction. All vectors are weights on a basis whose inner products are `gram`."""
    direction, shares = -gradient, []
    for s, y in reversed(pairs):
        shares.append(s @ gram @ direction / (s @ gram @ y))
        direction = direction - shares[-1] * y
    for s, y in pairs[-1:]:
        direction = direction * (s @ gram @ y) / (y @ gram @ y)
    for (s, y), share in zip(pairs, reversed(shares), strict=True):
        direction = direction + (share - y @ gram @ direction / (s @ gram @ y)) * s
    return direction
