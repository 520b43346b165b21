"""Registration that cannot fold: a composition of steps, each too gentle to fold by itself.

If u changes between any two points by less than their distance, x + u(x) is one-to-one and keeps orientation, and so
is a composition of such maps. Each step is solved against the moving scan as the steps before it have warped it.
"""

from dataclasses import replace

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.separable import smooth
from kernatomy.compute.threads import thread_map
from kernatomy.geometry.cloud import Cloud
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.transform import Chain, Deformation, Transform, determinant
from kernatomy.kernels.expansion import KernelTransform
from kernatomy.registration.levels import SizedLevel
from kernatomy.registration.objective.loss import gradients
from kernatomy.registration.objective.pair import Pair
from kernatomy.registration.prepare.scans import Scan
from kernatomy.registration.solve.level import LevelSolver

_STEEPEST = 0.9  # the bound on a step's gradient; from 1 on it could fold
_STRAINED = 5.0  # tissue whose volume has changed by this factor is left to follow its neighbours
_REST = 1.0  # samples: the deviation of the Gaussian that spreads that rule


def solve_composed(pair: Pair, steps: list[SizedLevel], start: Transform, solver: LevelSolver) -> Chain:
    """A point passes through the finest step first, and through `start` last."""
    ndim = start.ndim
    chain, still = Chain((start,)), KernelTransform(np.eye(ndim + 1), (), Partition.whole(ndim))
    loss = replace(pair.loss, features=pair.loss.composed or pair.loss.features)
    for step in steps:
        warped = Pair(pair.fixed, _warped(pair, chain, step.spacing), loss)
        chain = Chain((_bounded(solver.solve(warped, [step], still, "motion")), *chain.steps))
    while len(chain.steps) > 1 and _folds(chain, pair.fixed.whole):
        chain = Chain(chain.steps[1:])
    return chain


def steepest(motion: Deformation) -> float:
    """A bound on the norm of the field's gradient, anywhere.

    Within a cell, the slope along an axis is a mean of those of the cell's edges along it. The longest of each axis
    together bound the Frobenius norm.
    """
    field, lattice, xp = motion.fields[0], motion.lattice, namespace(motion.fields)
    total = 0
    for axis in range(lattice.ndim):
        slopes = xp.diff(field, axis=axis + 1)
        squares = (slopes * slopes).sum(0) / np.float32(lattice.spacing[axis] ** 2)
        for other in set(range(lattice.ndim)) - {axis}:
            lines = squares.swapaxes(0, other)
            squares = xp.maximum(lines[1:], lines[:-1]).swapaxes(0, other)
        total = total + squares
    return float(xp.max(total) ** 0.5 * np.linalg.norm(np.linalg.inv(lattice.direction), 2))


def _bounded(motion: KernelTransform) -> KernelTransform:
    gradient, (level,) = steepest(motion.deformation), motion.levels
    if gradient <= _STEEPEST:
        return motion
    return replace(motion, levels=(replace(level, coefficients=level.coefficients * (_STEEPEST / gradient)),))


def _warped(pair: Pair, chain: Chain, spacing: float) -> Scan:
    """The moving scan as `chain` lays it over the fixed scan's samples."""
    moving, grid, xp = pair.moving, pair.grid(spacing), namespace(pair.moving.image.data)
    source = moving.image.grid.with_spacing(np.maximum(spacing, moving.image.grid.spacing))
    cloud = Cloud.of_grid(grid, xp)
    chain.advance(cloud)
    image = Image(cloud.read_linear(Image(moving.shrunk(source), source)), grid, moving.image.name)
    ratios = _volume_ratios(cloud, grid) / float(np.linalg.det(chain.steps[-1].jacobian(grid.centre)))
    strained = smooth((ratios < 1 / _STRAINED) | (ratios > _STRAINED), [_REST] * grid.ndim) > 0.02
    seen = cloud.read_linear(moving.seen, 0) * ~strained
    return Scan(image, moving.window, pair.fixed.body, None if seen.min() > 0.5 else Image(seen, grid), grid)


def _folds(chain: Chain, grid: Grid) -> bool:
    """Whether the dense field folds. It can, although the chain does not, where the motion bends within a voxel."""

    def in_slab(slab: tuple[slice, ...]) -> bool:
        part = grid[(slice(max(slab[0].start - 1, 0), slab[0].stop + 1), *slab[1:])]
        ratios = _volume_ratios(chain.moved(part), part)
        return bool(ratios[min(slab[0].start, 1) :][: slab[0].stop - slab[0].start].min() <= 1e-4)

    return any(thread_map(in_slab, grid.slabs(2**19)))


def _volume_ratios(cloud: Cloud, grid: Grid) -> np.ndarray:
    """The Jacobian determinant of a moved grid, by central differences."""
    xp, steps = namespace(cloud.offsets), grid.affine[:-1, :-1]
    rows = xp.stack([gradients(part, np.ones(grid.ndim)) for part in xp.moveaxis(cloud.vectors, -1, 0)])
    matrices = xp.moveaxis(rows, (0, 1), (-2, -1))
    matrices += xp.asarray(steps, np.float32)
    return determinant(matrices) / float(np.linalg.det(steps))
