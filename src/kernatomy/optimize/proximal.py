"""The proximal step of the l1 norm in a kernel's metric.

`min_c ½ cᵀKc − uᵀc + ε‖c‖₁` is the dual of support vector regression. At its solution Kc is within ε of u at every
centre, and c is zero wherever it is strictly within. So sparsity has a unit: that of u.
"""

from collections.abc import Callable

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.diagonal import Diagonal

_PENALTY = 0.45  # ADMM's ρ, for a kernel with k(x, x) = 1
_RELAXATION = 1.8
_STEPS = 4  # of conjugate gradients, in each round of repair
_ROUNDS = 25


def l1_proximal(
    target: np.ndarray, active: np.ndarray, gram: Diagonal, tolerance: float, iterations: int
) -> np.ndarray:
    """The c above for u = `target`, K = `gram` and ε = `tolerance`, with centres where `active` holds in a box.

    ADMM alternates a solve on the padded box, where K is diagonal, with a soft threshold.
    """
    xp = namespace(target)
    share = _RELAXATION * _PENALTY / (xp.maximum(gram.eigenvalues, 0) + _PENALTY)
    pull, high = target / _PENALTY, xp.where(active, np.float32(tolerance / _PENALTY), np.float32(np.inf))
    low, sparse = -high, xp.zeros_like(target)
    dual = gram.forward(pull - xp.clip(pull, -tolerance / _PENALTY, tolerance / _PENALTY))  # tends to Kc / ρ
    present = xp.zeros_like(dual)
    for _ in range(iterations):
        dual -= share * (dual + present)
        trial = pull - gram.backward(dual.copy()) + (1 - _RELAXATION) * sparse
        sparse = trial - xp.minimum(xp.maximum(trial, low), high)
        before, present = present, gram.forward(sparse)
        dual += present - (1 - _RELAXATION) * before
    return sparse


def repaired(
    c: np.ndarray,
    target: np.ndarray,
    active: np.ndarray,
    operator: Callable[[np.ndarray], np.ndarray],
    tolerance: float,
    limit: float,
) -> np.ndarray:
    """Refit the entries of a rough proximal step that are not zero, and enable more until Kc is within `limit` of u.

    ADMM finds which entries matter long before it finds their values. Here conjugate gradients solve the optimality
    condition `Kc = u − ε sign(c)` on those entries alone.
    """
    xp = namespace(c)
    signs, error = xp.sign(c), target - operator(c)
    for _ in range(_ROUNDS):
        kept = abs(signs)
        residual = kept * (error - tolerance * signs)
        direction, square = residual, (residual**2).sum()
        for _ in range(_STEPS):
            change = operator(direction)
            length = square / ((direction * change).sum() + 1e-30)
            c, error = c + length * direction, error - length * change
            residual = kept * (error - tolerance * signs)
            square, before = (residual**2).sum(), square
            direction = residual + square / (before + 1e-30) * direction
        beyond = active & (abs(error) > limit)
        if not beyond.any():
            break
        signs = xp.where(beyond & (signs == 0), xp.sign(error), signs)
    return c
