"""Flexibility that follows the data: further levels where the images show finer motion, and none for a rigid body."""

from dataclasses import replace

import numpy as np

from kernatomy.compute.device import namespace, record_on_host
from kernatomy.compute.separable import smooth
from kernatomy.geometry.cloud import Cloud
from kernatomy.geometry.image import Image
from kernatomy.geometry.rescale import shrink
from kernatomy.geometry.transform import Affine, Deformation, Transform
from kernatomy.kernels.expansion import KernelTransform
from kernatomy.registration.levels import SizedLevel
from kernatomy.registration.objective.loss import raw
from kernatomy.registration.objective.pair import Pair
from kernatomy.registration.prepare.scans import Scan
from kernatomy.registration.solve.level import LevelSolver, Trace
from kernatomy.registration.start.linear import fitted
from kernatomy.registration.start.polishing import polished

# The last level must have lowered the loss by this fraction, with forces this coherent, for finer ones to follow.
_UNFINISHED, _COHERENT = 0.1, 1.75
# Against the last level: the spacings of the samples and the control points, the kernel, the ridge and the iterations.
_FINER = (2.5, 0.8, 1.15, 0.08, 1.6), (1.7, 0.68, 0.75, 0.12, 1.3), (1.0, 0.6, 0.47, 0.4, 1.0)
_DETAIL_WEIGHT, _VALUE_WEIGHT = 0.25, 0.1  # the second is for each mean difference between the two scans' values
_SAME_VALUES = 0.03  # of their range: under this mean difference the values lead at the finest level too
# Noise and interpolation let a deformation fit a rigid body this much better: over all of it, and anywhere in it.
_NOISE_GAIN, _LOCAL_NOISE_GAIN = 0.04, 0.35
_SAMPLES = 1_000_000  # at most, in that test
_NEAR = 1.5  # voxels, root mean square: a motion further than this from a rigid one is not put to the test


def finer_levels(fixed: Scan, final: SizedLevel, trace: Trace) -> list[SizedLevel]:
    """Levels with closer control points and shorter kernels than `final`, or none if it finished the motion."""
    level, gain = final.level, 1 - trace.objective[-1] / (trace.objective[0] or 1)
    closest = 2 * fixed.image.grid.spacing.min() / final.unit  # or the control points would fit single voxels
    if gain < _UNFINISHED or trace.coherence < _COHERENT or closest > 0.75 * level.centres:
        return []
    return [
        SizedLevel(
            replace(
                level,
                spacing=spacing * level.spacing,
                centres=max(centres * level.centres, closest),
                ridge=ridge * level.ridge,
                iterations=round(iterations * level.iterations),
            ),
            final.unit,
            final.kernel.stretched(length),
        )
        for spacing, centres, length, ridge, iterations in _FINER
    ]


def solve_finer(pair: Pair, steps: list[SizedLevel], motion: KernelTransform, solver: LevelSolver) -> KernelTransform:
    """Solve `finer_levels` on features that also hold the values themselves, by as much as those agree.

    Local normalisation forgets which side of an edge is the blood and which the wall, once they are a few samples off.
    """
    solver.journal.expect(len(steps))
    if not (detail := pair.loss.fine):
        return solver.solve(pair, steps, motion, "detail")
    values = Pair(pair.fixed, pair.moving, replace(pair.loss, features=raw))
    ours, theirs = values.paired(steps[0].spacing / 2, motion.deformation)
    gain = float(ours.std() / (theirs.std() + 1e-9))
    offset = float(ours.mean()) - gain * float(theirs.mean())
    difference = float(abs(gain * theirs + offset - ours).mean())
    weight = _VALUE_WEIGHT / (difference + 0.005)
    loss = replace(pair.loss, features=lambda values, steps: _DETAIL_WEIGHT * detail(values, steps) + weight * values)
    mixed = Pair(pair.fixed, pair.moving.with_values(gain * pair.moving.image.data + offset), loss)
    motion = solver.solve(mixed, steps[:-1], motion, "detail")
    return solver.solve(mixed if difference < _SAME_VALUES else pair, steps[-1:], motion, "detail")


def rigid_instead(pair: Pair, judge: Pair, motion: Deformation) -> np.ndarray | None:
    """The rigid matrix that `judge` fits, if the deformation explains the images no better than it would noise."""
    grid, body, motion = pair.fixed.image.grid, pair.fixed.covered(motion.lattice), record_on_host(motion)
    matrix, points, voxel = (
        fitted(motion, body, "rigid"),
        motion.lattice.points()[body],
        grid.voxel_volume ** (1 / grid.ndim),
    )
    if not body.any() or ((motion(points) - Affine(matrix)(points)) ** 2).sum(1).mean() > (_NEAR * voxel) ** 2:
        return None
    spacing = max(voxel, grid.spacing_for(_SAMPLES))
    fine, source = (
        pair.grid(spacing),
        pair.moving.image.grid.with_spacing(np.maximum(spacing, pair.moving.image.grid.spacing)),
    )
    samples, xp = pair.grid(1.5 * spacing), namespace(pair.fixed.image.data)
    moving, steps = Image(pair.moving.shrunk(source), source), 1.5 * spacing / samples.spacing
    use = pair.usable(samples, motion)
    if min(use.shape) > 12:  # near an edge the two scans' features are taken over different tissue
        use = smooth(xp.pad(use, 1), [1.5] * grid.ndim)[(slice(1, -1),) * grid.ndim] > 0.99

    def features(values: np.ndarray) -> np.ndarray:
        return pair.loss.features(shrink(values, fine, samples, 0.8), steps)

    def losses(transform: Transform) -> np.ndarray:
        """The scan is warped before it is shrunk, or a deformation would gain by landing on the samples."""
        transform.advance(cloud := Cloud.of_grid(fine, xp))
        return pair.loss.weight * penalty(fixed, features(cloud.read_linear(moving))).sum(0) * use

    fixed, penalty = features(pair.fixed.shrunk(fine)), pair.penalty(1.5 * spacing, motion)
    after, reach = losses(motion), 3 * steps
    usual = float(after.sum() / (use.sum() + 1)) + 0.01

    def gains(matrix: np.ndarray) -> tuple[float, float]:
        saved = losses(Affine(matrix)) - after
        local = smooth(saved, reach) / (smooth(after, reach) + usual)
        return float(saved.sum() / (use.sum() + 1)) / usual, float(local.max())

    if gains(matrix)[0] > 1:  # more than a better rigid fit could make up
        return None
    matrix = polished(judge, matrix, "rigid")
    overall, local = gains(matrix)
    return matrix if overall < _NOISE_GAIN and local < _LOCAL_NOISE_GAIN else None
