"""Support vector machines on a weighted sum of kernels: the function that the MKL solvers minimise.

    J(d) = max_a  yᵀa − ½ aᵀ(Σ_m d_m K_m) a,   Σa = 0,   0 ≤ y_i a_i ≤ C_i

With more than two classes J is the sum over one machine a class, against the rest, and they share the weights d.
"""

from dataclasses import dataclass, field

import numpy as np

from kernatomy.compute.threads import thread_count, thread_map
from kernatomy.learning.mkl.loops import combine, minimise_quadratic, quadratic_forms

THREADED_ENTRIES = 2_000_000


@dataclass(frozen=True)
class Point:
    """The machines at some weights: `dual` is (machines, n), `bias` (machines,) and `value` is J."""

    weights: np.ndarray
    gram: np.ndarray
    dual: np.ndarray
    bias: np.ndarray
    value: float

    def gap(self, norms: np.ndarray) -> float:
        """The duality gap over J, given each kernel's `aᵀK_m a`."""
        return float((norms.max() - self.weights @ norms) / (2 * self.value))


@dataclass
class SvmProblem:
    """Gram matrices (kernels, n, n), with labels of ±1 and costs C, both (machines, n)."""

    grams: np.ndarray
    signs: np.ndarray
    costs: np.ndarray
    tolerance: float = 1e-3
    solves: int = field(default=0, init=False)

    def solve(self, weights: np.ndarray, start: np.ndarray | None = None) -> Point:
        """Train the machines, from the feasible duals `start` if given."""
        self.solves += 1
        gram = combine(self.grams, weights)
        dual = np.zeros(self.signs.shape) if start is None else start.copy()
        bounds = self.signs * self.costs
        lower, upper = np.minimum(bounds, 0), np.maximum(bounds, 0)
        machines = zip(self.signs, lower, upper, dual, strict=True)
        bias = np.array([minimise_quadratic(gram, *machine, self.tolerance) for machine in machines])
        square = sum(quadratic_forms(gram[None], np.zeros(1, int), vector)[0] for vector in dual)
        return Point(weights, gram, dual, bias, float(np.vdot(self.signs, dual) - square / 2))

    def norms(self, dual: np.ndarray, kernels: np.ndarray | None = None) -> np.ndarray:
        """`aᵀK_m a`, which is −2 ∂J/∂d_m, for all kernels or for these, with 0 for the rest."""
        kernels = np.arange(len(self.grams)) if kernels is None else kernels
        norms = np.zeros(len(self.grams))

        def add(share: np.ndarray) -> None:
            for vector in dual:
                norms[share] += quadratic_forms(self.grams, share, vector)

        large = len(kernels) * self.grams[0].size > THREADED_ENTRIES
        thread_map(add, np.array_split(kernels, thread_count()) if large else [kernels])
        return np.maximum(norms, 0)
