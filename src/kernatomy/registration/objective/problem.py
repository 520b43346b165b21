"""One level's objective: the image term, and a list of further terms on the same displacements."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from kernatomy.compute.threads import later
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.transform import Deformation
from kernatomy.kernels.base import Operator
from kernatomy.kernels.centres import Centres
from kernatomy.optimize.lbfgs import DataTerm
from kernatomy.registration.levels import SizedLevel
from kernatomy.registration.objective.image_term import ImageTerm
from kernatomy.registration.objective.pair import Pair


@dataclass(frozen=True, eq=False)
class LevelProblem:
    """One level, as terms and solvers see it.

    The unknown u (d, centres.count) is what the level adds to `motion` at the control points, in millimetres along
    the axes of their lattice.
    """

    pair: Pair
    step: SizedLevel
    motion: Deformation  # so far
    grid: Grid  # of the samples
    image_term: ImageTerm
    operator: Operator  # the kernel's Gram matrix on the control points
    zero: np.ndarray

    @property
    def sample_spacing(self) -> float:
        """The geometric mean over the axes, in millimetres."""
        return self.grid.voxel_volume ** (1 / self.grid.ndim)

    @property
    def centres(self) -> Centres:
        return self.image_term.samples.centres


Term = Callable[[LevelProblem], DataTerm | None]
"""Gives a function from u to a penalty and its gradient in u, or None at a level where it does not apply."""


def with_terms(
    problem: LevelProblem, terms: Sequence[Term]
) -> Callable[[DataTerm, np.ndarray], tuple[Any, np.ndarray]]:
    """A function of an image term and u that adds `terms` to it. A spare thread builds them, and evaluates them."""
    built = later(lambda: [function for term in terms if (function := term(problem))])

    def total(image_term: DataTerm, u: np.ndarray) -> tuple[Any, np.ndarray]:
        parts = [later(partial(function, u)) for function in built()]
        value, gradient = image_term(u)
        for part in parts:
            value, gradient = value + part()[0], gradient + part()[1]
        return value, gradient

    return total
