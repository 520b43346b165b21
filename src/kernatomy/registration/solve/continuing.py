"""Continue from a transform that is already there: over the whole scan, or around a few landmarks."""

from dataclasses import replace

import numpy as np

from kernatomy.compute.device import namespace, record_on_host
from kernatomy.geometry.boxes import corners
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.rescale import rescale
from kernatomy.geometry.transform import Affine, Deformation, Piecewise, Registered, Transform
from kernatomy.kernels.expansion import Expansion, KernelTransform
from kernatomy.registration.levels import SizedLevel
from kernatomy.registration.objective.equalisation import at_each_scale
from kernatomy.registration.objective.pair import Pair
from kernatomy.registration.prepare.scans import Scan
from kernatomy.registration.solve.level import LevelSolver
from kernatomy.registration.start.linear import fitted

_REACH = 45.0  # of a correction around its landmarks, in units of the subject's size, beyond twice their error
_CORRECTING = 3  # the levels, from the finest, that solve a correction


def as_levels(transform: Transform, fixed: Scan, spacing: float, regions: Partition | None) -> KernelTransform:
    """Any transform as kernel levels over the fixed scan, with its own regions unless others are given."""
    transform = transform.transform if isinstance(transform, Registered) else transform
    lattice = fixed.lattice(spacing)
    if isinstance(transform, KernelTransform) and not regions:
        own = transform.deformation.lattice
        if np.allclose(own.direction, lattice.direction) and own.contains(corners(fixed.image.grid)).all():
            return transform
    whole = transform.deformation if isinstance(transform, Piecewise) else transform
    torn = whole if isinstance(whole, Deformation) and not regions else None
    pieces = [torn.piece(region) for region in range(torn.regions.count)] if torn else [whole]
    fields = np.stack([np.moveaxis(piece.moved(lattice).vectors, -1, 0) for piece in pieces])
    ndim = lattice.ndim
    motion = Deformation(
        np.eye(ndim + 1), lattice, np.nan_to_num(fields), torn.regions if torn else Partition.whole(ndim)
    )
    matrix = fitted(motion, fixed.covered(lattice), "rigid")
    fields = motion.fields - np.moveaxis(Affine(matrix).moved(lattice).vectors, -1, 0)
    levels = KernelTransform.of(replace(motion, matrix=matrix, fields=fields))
    return levels.divided(regions) if regions else levels


def continued(pair: Pair, steps: list[SizedLevel], motion: KernelTransform, solver: LevelSolver) -> KernelTransform:
    """`motion`, solved again at all but the coarsest levels, whose lattices could not hold it."""
    steps = steps[len(steps) // 3 :]
    solver.journal.expect(len(steps))
    return solver.solve(pair, steps, motion, "motion")


def corrected(
    pair: Pair, steps: list[SizedLevel], motion: KernelTransform, landmarks: tuple[np.ndarray, ...], solver: LevelSolver
) -> KernelTransform:
    """`motion`, solved again in a box around the landmarks. The change fades out towards the box's walls."""
    motion = motion.using(namespace(pair.fixed.image.data))
    if motion.deformation.lattice.size == 1 or motion.deformation.lattice.spacing.min() > 1.01 * steps[-1].centres:
        lattice = pair.fixed.lattice(steps[-1].centres)
        zeros = namespace(motion.regions.labels).zeros((motion.regions.count, motion.ndim, *lattice.shape), np.float32)
        motion = motion.plus(Expansion(lattice, steps[-1].kernel.split().within, None, zeros))
    before = record_on_host(motion.deformation)
    points, targets = landmarks
    reach = _REACH * steps[0].unit + 2 * np.linalg.norm(before(points) - targets, axis=1).max()
    fixed = pair.fixed.around(points, reach)
    inside = corners(fixed.image.grid)
    moving = pair.moving.around(np.concatenate([before(inside), targets]), reach / 4)
    local, fine = at_each_scale(Pair(fixed, moving, pair.loss), steps[0].unit), before.lattice.spacing.min()
    nodes = fixed.lattice(fine)
    start = replace(before, lattice=nodes, fields=rescale(before.fields, before.lattice, nodes))
    steps = [
        replace(step, level=replace(step.level, centres=fine / step.unit, contact=0)) for step in steps[-_CORRECTING:]
    ]
    solver.journal.expect(len(steps))
    after = record_on_host(solver.solve(local, steps, KernelTransform.of(start), "correction").deformation)
    change = rescale(after.fields - start.fields, nodes, before.lattice) * _fading(before.lattice, points, reach)
    return motion.with_fields(before.fields + change)


def _fading(lattice: Grid, points: np.ndarray, reach: float) -> np.ndarray:
    """1 within half the reach of any point, and 0 from the whole reach on."""
    nodes, nearest = lattice.points(), np.full(lattice.shape, np.inf)
    for point in points:
        np.minimum(nearest, np.linalg.norm(nodes - point, axis=-1), out=nearest)
    return np.sin(np.pi / 2 * np.clip(2 - 2 * nearest / reach, 0, 1), dtype=np.float32) ** 2
