"""The proximal step of the l1 norm in a kernel's metric.

`min_c ½ cᵀKc − uᵀc + ε‖c‖₁` is the dual of support vector regression. At its solution Kc is within ε of u at every
centre, and c is zero wherever it is strictly within. So sparsity has a unit: that of u.
"""

from collections.abc import Callable, Sequence

import numpy as np

from kernatomy.compute.convolution import convolver
from kernatomy.compute.device import namespace

_PENALTY = 0.45  # ADMM's ρ, for a kernel with k(x, x) = 1
_RELAXATION = 1.8
_STEPS = 4  # of conjugate gradients, in each round of repair
_ROUNDS = 25


def l1_proximal(
    target: np.ndarray,
    active: np.ndarray,
    spectrum: np.ndarray,
    padded: Sequence[int],
    tolerance: float,
    iterations: int,
) -> np.ndarray:
    """The c above for u = `target` and ε = `tolerance`, with centres where `active` holds in a box of a lattice.

    K is the convolution with this spectrum. ADMM alternates a solve by FFT, on the padded box, with a soft threshold.
    """
    xp, box = namespace(target), (..., *map(slice, active.shape))
    solve = convolver(_RELAXATION * _PENALTY / (spectrum + _PENALTY), padded)
    pull, threshold = target / _PENALTY, xp.where(active, np.float32(tolerance / _PENALTY), np.float32(np.inf))
    sparse = xp.zeros_like(target)
    dual = xp.zeros((*target.shape[: -active.ndim], *padded), target.dtype)  # tends to Kc / ρ
    dual[box] = pull - xp.clip(pull, -tolerance / _PENALTY, tolerance / _PENALTY)
    for _ in range(iterations):
        wanted = dual.copy()
        wanted[box] += sparse
        dual -= solve(wanted)
        trial = pull - dual[box] + (1 - _RELAXATION) * sparse
        sparse = trial - xp.clip(trial, -threshold, threshold)
        dual[box] = pull - trial + sparse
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
