"""Solve one level: add to the motion so far the kernel expansion that lowers the objective most."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.progress import Progress
from kernatomy.kernels.expansion import Expansion, KernelTransform
from kernatomy.kernels.regions import RegionKernel
from kernatomy.optimize.lbfgs import Solution, lbfgs
from kernatomy.registration.levels import SizedLevel
from kernatomy.registration.objective.pair import Pair
from kernatomy.registration.objective.problem import LevelProblem, Term, with_terms

_THICKNESS = 0.6  # the power of its volume by which a sample of a thick slice counts for more


@dataclass(frozen=True)
class Trace:
    """How one solve went. `objective` is per sample, at the start and after each iteration."""

    stage: str
    spacing: float
    samples: int
    centres: int
    objective: list[float]
    seconds: float
    coherence: float = 0.0  # of the forces at the start, at a level that is judged: see `ImageTerm.coherence`


@dataclass
class Journal:
    """Collects the traces, and reports progress against an expected number of solves."""

    expected: int
    progress: Progress | None = None
    traces: list[Trace] = field(default_factory=list)
    _share: float = 0.0

    def expect(self, solves: int) -> None:
        """Say how many solves are still to come."""
        self.expected = len(self.traces) + solves

    def add(self, trace: Trace) -> None:
        self._share += (1 - self._share) / max(self.expected - len(self.traces), 1)
        self.traces.append(trace)
        if self.progress:
            self.progress(f"{trace.stage}, {trace.spacing:.2g} mm", self._share)


def descend(problem: LevelProblem, terms: Sequence[Term]) -> Solution:
    """L-BFGS on the image term, the further terms and the RKHS penalty."""
    step, term, grid, total = problem.step, problem.image_term, problem.grid, with_terms(problem, terms)
    at_zero, spacing = term.at_zero, float(grid.spacing.min())
    # The noisier the pair, the more the prior counts, as it would in a posterior.
    noise = float(at_zero[0]) / len(term.samples.voxels) / problem.pair.loss.usual
    noise *= min(1.0, (step.spacing or spacing) ** grid.ndim / grid.voxel_volume) ** _THICKNESS
    pending = [at_zero]

    def image_term(u: np.ndarray) -> tuple[Any, np.ndarray]:
        return pending.pop() if pending else term(u)  # the solver starts at zero

    ridge, iterations = step.level.ridge * noise / step.unit**2, step.level.iterations
    objective = partial(total, image_term)
    return lbfgs(objective, problem.operator, problem.zero, ridge=ridge, iterations=iterations, step=spacing / 2)


@dataclass(frozen=True)
class LevelSolver:
    """What all levels of a registration share: the optimiser, the terms besides the images, and the journal."""

    journal: Journal
    terms: Sequence[Term] = ()
    optimiser: Callable[[LevelProblem, Sequence[Term]], Solution] = descend

    def solve(self, pair: Pair, steps: Sequence[SizedLevel], motion: KernelTransform, stage: str) -> KernelTransform:
        """`motion`, with a level added for each of `steps`."""
        for step in steps:
            motion = self._solve_one(pair, step, motion, stage)
        return motion

    def _solve_one(self, pair: Pair, step: SizedLevel, motion: KernelTransform, stage: str) -> KernelTransform:
        started, xp = time.perf_counter(), namespace(pair.fixed.image.data)
        motion, lattice, kernel = motion.using(xp), pair.fixed.lattice(step.centres), step.kernel
        if motion.regions.count > 1 and not kernel.split().regions:
            kernel = RegionKernel(kernel, motion.regions)
        term, grid = pair.image_term(step.spacing, lattice, motion.deformation), pair.grid(step.spacing)
        centres, count, split = term.samples.centres, len(term.samples.voxels), kernel.split()
        zero = xp.zeros((lattice.ndim, centres.count), np.float32)
        problem = LevelProblem(pair, step, motion.deformation, grid, term, centres.operator(kernel), zero)
        coherence = term.coherence(problem.operator) if step.judged else 0.0
        solution = self.optimiser(problem, self.terms)
        motion = motion.plus(Expansion(lattice, split.own, split.shared, centres.unpack(solution.coefficients)))
        objective, seconds = [value / count for value in solution.history], time.perf_counter() - started
        self.journal.add(Trace(stage, float(grid.spacing.min()), count, centres.count, objective, seconds, coherence))
        return motion
