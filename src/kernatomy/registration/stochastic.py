"""Solve one level with the paper's optimiser, on random samples of the image term."""

import time

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.kernels.expansion import Expansion, KernelTransform
from kernatomy.kernels.regions import RegionKernel
from kernatomy.optimize.subgradient import subgradient
from kernatomy.registration.levels import Journal, Step, Trace
from kernatomy.registration.pair import Pair

_WINDOW = 1000.0  # η and τ are for images whose window spans this, which is near Hounsfield units for CT
_STEP = 0.25  # of the centres' spacing: the most that an iteration moves a centre, unless the level says


def solve_level(
    pair: Pair, step: Step, motion: KernelTransform, journal: Journal, stage: str, rng: np.random.Generator
) -> KernelTransform:
    """As `levels.solve_level`, with `l1 · ‖c‖₁` added to the mean loss."""
    started, level = time.perf_counter(), step.level
    lattice, kernel = pair.lattice(step.centres), step.kernel
    if motion.regions.count > 1 and not kernel.split().regions:
        kernel = RegionKernel(kernel, motion.regions)
    term = pair.image_term(step.spacing, lattice, motion.deformation)
    centres, count = term.samples.centres, len(term.samples.voxels)
    xp, per_unit = namespace(centres.active), count * pair.loss.weight / _WINDOW**2 / step.unit

    def estimate(u: np.ndarray) -> tuple[float, np.ndarray]:
        return term.drawn(xp.asarray(draw(count, level.samples, rng)))(u)

    solution = subgradient(
        term,
        centres.operator(kernel),
        xp.zeros((lattice.ndim, centres.count), np.float32),
        iterations=level.iterations,
        step=level.step * step.unit or _STEP * step.centres,
        l1=level.l1 * per_unit,
        ridge=level.ridge / step.unit**2,
        threshold=level.threshold * per_unit,
        estimate=estimate if 0 < level.samples < count else None,
    )
    split, spacing = kernel.split(), float(pair.views(step.spacing)[0].grid.spacing.min())
    motion = motion.plus(Expansion(lattice, split.own, split.shared, centres.unpack(solution.coefficients)))
    objective = [value / count for value in solution.history]
    journal.add(Trace(stage, spacing, count, centres.count, objective, time.perf_counter() - started))
    return motion


def draw(count: int, samples: int, rng: np.random.Generator) -> np.ndarray:
    """Rising indices under `count`, each as likely as any other: one from each of `samples` equal stretches."""
    return np.minimum((np.arange(samples) + rng.random(samples)) * (count / samples), count - 1).astype(np.int64)
