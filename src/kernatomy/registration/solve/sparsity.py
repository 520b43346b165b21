"""Thin a motion's coefficients, and count what is left."""

from typing import Any

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.diagonal import Diagonal
from kernatomy.compute.slicing import bounding_box
from kernatomy.compute.threads import thread_map
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.rescale import rescale
from kernatomy.kernels.base import Kernel
from kernatomy.kernels.centres import Centres, component_tasks
from kernatomy.kernels.expansion import Expansion, KernelTransform
from kernatomy.kernels.formula import parse_kernel
from kernatomy.optimize.proximal import l1_proximal, repaired
from kernatomy.registration.levels import SizedLevel
from kernatomy.registration.objective.pair import Pair
from kernatomy.registration.objective.samples import UNUSED, Samples

_ITERATIONS = 12
# Shares of the tolerance. The first picks the centres. The second refits them: as the l1 norm leaves its whole
# threshold as error at each centre that it keeps, a smaller one there lowers the mean error at no cost in zeros.
_PICK, _REFIT = 0.8, 0.3


def sparsify(motion: KernelTransform, pair: Pair, steps: list[SizedLevel], tolerance: float) -> KernelTransform:
    """The same motion on the subject, to within `tolerance` millimetres along each axis, from few coefficients.

    Each level with slack, and then the last, takes one proximal step towards what those before it have left of the
    motion. A region's field need only hold where that region is.
    """
    goal, xp = motion.deformation, namespace(motion.deformation.fields)
    grid = pair.grid(steps[-1].centres / 2.5)
    body = rescale(pair.fixed.body.data, pair.fixed.body.grid, grid) > 0.5
    owners = Image(xp.where(body, motion.regions.on(grid).data, np.uint8(UNUSED)), grid)
    thin = KernelTransform(motion.matrix, (), motion.regions)

    def rest(reached: KernelTransform, lattice: Grid) -> np.ndarray:
        """What is left of the motion, along the lattice's axes."""
        want, have = (rescale(part.fields, part.lattice, lattice) for part in (goal, reached.deformation))
        to_axes = xp.asarray(np.linalg.inv(lattice.direction), np.float32)
        return (to_axes @ (want - have).reshape(*want.shape[:2], -1)).reshape(want.shape)

    for step in [step for step in steps[:-1] if step.level.slack] + steps[-1:]:
        lattice, kernel = pair.fixed.lattice(step.centres), step.kernel.split().within
        if not kernel.stationary:  # the step needs a solve in Fourier space
            kernel = parse_kernel(step.level.kernel).stretched(step.unit)
        centres = Samples.sort(owners, motion.regions.count, lattice).centres
        limits = (tolerance, tolerance) if step is steps[-1] else (step.level.slack * tolerance, np.inf)
        thin = thin.plus(Expansion(lattice, kernel, None, _thinned(rest(thin, lattice), centres, kernel, *limits)))
    # A very smooth kernel may be unable to come this near. Then accuracy goes before size.
    return thin if abs(centres.pack(rest(thin, lattice))).max() <= 1.01 * tolerance else motion


def _thinned(fields: np.ndarray, centres: Centres, kernel: Kernel, tolerance: float, limit: float) -> np.ndarray:
    xp, tasks = namespace(fields), []
    coefficients, height = xp.zeros_like(fields), float(kernel.profile(np.zeros(1))[0])
    for region, active in enumerate(centres.active):
        if active.any():
            box = bounding_box(active)
            gram = ((1 / height) * kernel).diagonalised(centres.lattice[box], xp)
            rows = component_tasks(centres.lattice[box], xp)
            tasks += [((region, row, *box), active[box], gram) for row in rows]

    def thin(task: tuple[Any, np.ndarray, Diagonal]) -> None:
        where, active, gram = task
        target = xp.ascontiguousarray(fields[where])
        if (active & (abs(target) > tolerance)).any():
            rough = l1_proximal(target, active, gram, _PICK * tolerance, _ITERATIONS)
            coefficients[where] = repaired(rough, target, active, gram, _REFIT * tolerance, limit) / height

    thread_map(thin, sorted(tasks, key=lambda task: -task[1].size))
    return coefficients


def zero_counts(level: Expansion, regions: Partition, body: Image) -> tuple[int, int]:
    """How many coefficients are zero, and how many there are, at centres inside the body and their own region."""
    lattice = level.lattice
    inside, labels = rescale(body.data, body.grid, lattice) > 0.5, regions.on(lattice).data
    counted = [part[:, inside & (labels == region)] for region, part in enumerate(level.coefficients)]
    return sum(int((part == 0).sum()) for part in counted), sum(part.size for part in counted)
