"""Solve one level: add to the motion so far the kernel expansion that lowers the objective most."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.threads import later
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.transform import Deformation
from kernatomy.kernels.base import Operator
from kernatomy.kernels.expansion import Expansion, KernelTransform
from kernatomy.kernels.regions import RegionKernel
from kernatomy.optimize.lbfgs import Solution, lbfgs
from kernatomy.registration.objective.image_term import ImageTerm
from kernatomy.registration.objective.pair import Pair
from kernatomy.registration.objective.terms.contact import ContactTerm
from kernatomy.registration.solve.schedule import Step

_THICKNESS = 0.6  # the power of its volume by which a sample of a thick slice counts for more

Progress = Callable[[str, float], None]
"""Takes the present stage, and the share of the work that is done."""


@dataclass(frozen=True)
class Trace:
    """How one solve went. `objective` is per sample, at the start and after each iteration."""

    stage: str
    spacing: float
    samples: int
    centres: int
    objective: list[float]
    seconds: float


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


@dataclass(frozen=True, eq=False)
class Problem:
    """One level, as a solver sees it. Coefficients are packed as `zero` is."""

    pair: Pair
    step: Step
    motion: Deformation  # so far
    grid: Grid  # of the samples
    term: ImageTerm
    operator: Operator
    zero: np.ndarray


def descend(problem: Problem) -> Solution:
    """L-BFGS on the image term, the contact penalty and the RKHS penalty."""
    pair, step, term, grid = problem.pair, problem.step, problem.term, problem.grid
    touching = step.level.contact and problem.motion.regions.count > 1
    build = partial(ContactTerm, pair, problem.motion, term.samples.centres, step.unit, step.level.contact)
    contact = later(build) if touching else None
    at_zero, spacing = term(problem.zero), float(grid.spacing.min())
    # The noisier the pair, the more the prior counts, as it would in a posterior.
    noise = float(at_zero[0]) / len(term.samples.voxels) / pair.loss.usual
    noise *= min(1.0, (step.spacing or spacing) ** grid.ndim / grid.voxel_volume) ** _THICKNESS
    pending = [at_zero]

    def data_term(u: np.ndarray) -> tuple[Any, np.ndarray]:
        separation = later(partial(contact(), u)) if contact else None
        value, force = pending.pop() if pending else term(u)  # the solver starts at zero
        if separation:
            penalty, push = separation()
            value, force = value + penalty, force + push
        return value, force

    ridge, iterations = step.level.ridge * noise / step.unit**2, step.level.iterations
    return lbfgs(data_term, problem.operator, problem.zero, ridge=ridge, iterations=iterations, step=spacing / 2)


def solve_level(
    pair: Pair,
    step: Step,
    motion: KernelTransform,
    journal: Journal,
    stage: str,
    solver: Callable[[Problem], Solution] = descend,
) -> KernelTransform:
    started, xp = time.perf_counter(), namespace(pair.fixed.image.data)
    motion, lattice, kernel = motion.using(xp), pair.lattice(step.centres), step.kernel
    if motion.regions.count > 1 and not kernel.split().regions:
        kernel = RegionKernel(kernel, motion.regions)
    term, grid = pair.image_term(step.spacing, lattice, motion.deformation), pair.grid(step.spacing)
    centres, count, split = term.samples.centres, len(term.samples.voxels), kernel.split()
    zero = xp.zeros((lattice.ndim, centres.count), np.float32)
    solution = solver(Problem(pair, step, motion.deformation, grid, term, centres.operator(kernel), zero))
    motion = motion.plus(Expansion(lattice, split.own, split.shared, centres.unpack(solution.coefficients)))
    objective = [value / count for value in solution.history]
    journal.add(Trace(stage, float(grid.spacing.min()), count, centres.count, objective, time.perf_counter() - started))
    return motion
