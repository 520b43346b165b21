"""The order in which a deformable motion is solved: coarse levels, sliding, finer levels, sparsity and the guides."""

from dataclasses import replace

from kernatomy.compute.device import namespace, record_on_host
from kernatomy.geometry.folds import unfolded
from kernatomy.geometry.partition import Partition
from kernatomy.kernels.expansion import KernelTransform
from kernatomy.registration.guides import Guides
from kernatomy.registration.levels import SizedLevel
from kernatomy.registration.objective.pair import Pair
from kernatomy.registration.settings import Settings
from kernatomy.registration.sliding.search import solve_sliding
from kernatomy.registration.solve.flexibility import finer_levels, rigid_instead, solve_finer
from kernatomy.registration.solve.level import LevelSolver
from kernatomy.registration.solve.motion import CoarseMotion, coarse_count, solve_coarse
from kernatomy.registration.solve.sparsity import sparsify
from kernatomy.registration.start.hypotheses import Start


def from_start(
    pair: Pair, steps: list[SizedLevel], start: Start, regions: Partition | None, sliding: bool, solver: LevelSolver
) -> tuple[KernelTransform, CoarseMotion]:
    """All levels. With `sliding`, regions are searched for unless they are given."""
    xp, count, sliding = namespace(pair.fixed.image.data), coarse_count(steps), sliding and not regions
    solver.journal.expect(len(steps) + 2 + 2 * count * sliding)
    regions = (regions or Partition.whole(pair.fixed.whole.ndim)).using(xp)
    coarse = solve_coarse(pair, steps[:count], start, regions, solver)
    torn = solve_sliding(pair, coarse.steps, steps[count:], coarse.smooth, solver) if sliding else None
    solver.journal.expect(len(steps) - count)
    return torn or solver.solve(pair, steps[count:], coarse.motion, "motion"), coarse


def as_rigid(motion: KernelTransform, pair: Pair, start: Start) -> KernelTransform | None:
    """The rigid motion to take in place of `motion`, if there is one."""
    bent = abs(motion.deformation.fields).max() > 1e-5 * pair.fixed.size
    if not bent or (matrix := rigid_instead(pair, start.judge or pair, motion.deformation)) is None:
        return None
    return KernelTransform(matrix, (), Partition.whole(motion.ndim, namespace(pair.fixed.image.data)))


def adapted(
    motion: KernelTransform, pair: Pair, steps: list[SizedLevel], settings: Settings, solver: LevelSolver
) -> KernelTransform:
    """With finer levels where the images call for them, and then sparse."""
    if settings.adapt and (finer := finer_levels(pair.fixed, steps[-1], solver.journal.traces[-1])):
        motion = solve_finer(pair, finer, motion, solver)
        steps = [*steps[:-1], replace(steps[-1], level=replace(steps[-1].level, slack=1.7)), finer[-1]]
    return sparsify(motion, pair, steps, float(settings.sparsity)) if settings.sparsity else motion


def finished(motion: KernelTransform, guides: Guides, unfold: bool) -> KernelTransform:
    """Without folds, but then through the guide landmarks, and exactly rigid where it must be."""
    if unfold:
        motion = motion.with_fields(unfolded(record_on_host(motion.deformation)))
    if guides.landmark_term:
        motion = motion.plus(guides.landmark_term.closing(motion.deformation))
    if guides.rigidity:
        motion = motion.with_fields(guides.rigidity.enforced(record_on_host(motion.deformation)))
    return motion
