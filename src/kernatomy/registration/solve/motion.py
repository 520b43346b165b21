"""Solve the levels in turn: carry each start through the coarse ones, and the best through the rest."""

from dataclasses import dataclass

from kernatomy.geometry.partition import Partition
from kernatomy.kernels.expansion import KernelTransform
from kernatomy.registration.levels import SizedLevel
from kernatomy.registration.objective.pair import Pair
from kernatomy.registration.solve.level import LevelSolver
from kernatomy.registration.start.hypotheses import Start

_COARSE = 3.5  # levels with samples at least this far apart, in units of the subject's size, are the coarse ones
# What a searched start must gain, times the plain start's gain: to be kept, and for the plain one to count as lost.
_BETTER, _FAR_BETTER = 1.02, 1.1
_ACROSS_CONTRASTS = 1.5  # for both, where blocks can match edges that are not the same


@dataclass(frozen=True, eq=False)
class CoarseMotion:
    """The best start after the coarse levels. `steps` are those from which a motion near it can be solved again.

    `smooth` is where plain descent ended, unless that is clearly wrong: the search bends around a sliding surface, and
    so hides it. `rival` is the start that lost, and `lead` is the searched start's gain over the plain one's.
    """

    motion: KernelTransform
    smooth: KernelTransform
    steps: list[SizedLevel]
    rival: KernelTransform | None = None
    lead: float = 0.0

    @property
    def searched(self) -> bool:
        """Whether descent alone ended in a clearly worse place."""
        return self.lead > _FAR_BETTER


def coarse_count(steps: list[SizedLevel]) -> int:
    return max(1, sum(step.level.spacing >= _COARSE for step in steps))


def solve_coarse(
    pair: Pair, steps: list[SizedLevel], start: Start, regions: Partition, solver: LevelSolver
) -> CoarseMotion:
    """The two starts meet at the first level that is finer than the search."""
    plain = KernelTransform(start.matrix, (), regions)
    if start.searched is None:
        return CoarseMotion(found := solver.solve(pair, steps, plain, "smooth motion"), found, steps)
    meeting = min(sum(step.spacing > start.cell for step in steps), len(steps) - 1)
    motions = [
        solver.solve(pair, steps[: meeting + 1], plain, "smooth motion"),
        solver.solve(pair, [steps[meeting]], KernelTransform.of(start.searched).divided(regions), "searched motion"),
    ]
    gains = [(start.judge or pair).gain(steps[meeting].spacing, motion.deformation) for motion in motions]
    lead = gains[1] / max(gains[0], 1e-6) / (_ACROSS_CONTRASTS / _FAR_BETTER if start.judge else 1)
    rival, best = motions if lead > (_FAR_BETTER if start.judge else _BETTER) else motions[::-1]
    best = solver.solve(pair, steps[meeting + 1 :], best, "smooth motion")
    if lead > _FAR_BETTER:
        return CoarseMotion(best, best, steps[meeting:], rival, lead)
    smooth = solver.solve(pair, steps[meeting + 1 :], rival, "smooth motion") if rival is motions[0] else best
    return CoarseMotion(best, smooth, steps, rival, lead)
