"""Alternate between the motion and the regions."""

from functools import partial

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.threads import later
from kernatomy.geometry.image import Image
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.rescale import rescale
from kernatomy.geometry.transform import Deformation
from kernatomy.kernels.expansion import KernelTransform
from kernatomy.registration.levels import SizedLevel
from kernatomy.registration.objective.pair import Pair
from kernatomy.registration.objective.residuals import Residuals, residuals
from kernatomy.registration.sliding.evidence import redraw, region_scores
from kernatomy.registration.sliding.islands import island_seeds
from kernatomy.registration.sliding.merging import merge_groups
from kernatomy.registration.sliding.seeds import region_starts, seed_regions
from kernatomy.registration.solve.level import LevelSolver


def solve_sliding(
    pair: Pair,
    coarse: list[SizedLevel],
    fine: list[SizedLevel],
    whole: KernelTransform,
    solver: LevelSolver,
) -> KernelTransform | None:
    """Finish `whole`, the smooth motion after the coarse levels, with sliding regions. None if there are none."""
    journal, unit = solver.journal, coarse[0].unit
    journal.expect(2 * len(coarse) + len(fine))

    def solve(motion: KernelTransform, chosen: list[SizedLevel], stage: str) -> KernelTransform:
        return solver.solve(pair, chosen, motion, stage)

    def afresh(regions: Partition) -> KernelTransform:
        return KernelTransform.of(region_starts(pair, whole.deformation, regions, coarse[0]))

    smooth, trials = later(partial(residuals, pair, whole.deformation, coarse[-1].spacing)), []
    if seeds := seed_regions(pair, whole.deformation, unit):
        trials.append((solve(afresh(seeds), coarse, "finding regions"), journal.traces[-1].objective[-1], coarse))
    if seeds := island_seeds(smooth(), unit):
        longer = coarse[:2] + coarse  # an island's rim is far from the start, and its motion must grow out to there
        trials.append((solve(afresh(seeds), longer, "finding regions"), journal.traces[-1].objective[-1], longer))
    regions = None
    if trials:
        best, _, coarse = min(trials, key=lambda trial: trial[1])
        regions = _earned(pair, smooth(), best.deformation, coarse[-1])
    if not regions:
        return None
    journal.expect(len(coarse + fine))
    motion = solve(afresh(regions), coarse + fine[:1], "motion")
    if len(fine) > 1:
        torn = motion.deformation
        regions = redraw(pair, *region_scores(pair, torn, residuals(pair, torn, fine[0].spacing), unit), unit)
        if regions.count == motion.regions.count:
            motion = motion.within(regions)
    return solve(motion, fine[1:], "motion")


def _earned(pair: Pair, smooth: Residuals, torn: Deformation, step: SizedLevel) -> Partition | None:
    """The regions redrawn, and joined unless `torn` fits their boundary better than `smooth`. None if one is left."""
    fit = residuals(pair, torn, step.spacing)
    target, scores = region_scores(pair, torn, fit, step.unit)
    xp, labels = namespace(scores), rescale(scores, target, fit.grid).argmax(0)
    torn_loss, fields = xp.take_along_axis(fit.losses, labels[None], 0)[0], rescale(torn.fields, torn.lattice, fit.grid)
    back = xp.asarray(np.linalg.inv(torn.matrix[:-1, :-1]), np.float32)  # slip is judged along the fixed scan's axes
    fields = (back @ fields.reshape(*fields.shape[:2], -1)).reshape(fields.shape)
    groups = merge_groups(fields, Image(labels, fit.grid), fit.use, smooth.losses[0], torn_loss, step.unit)
    if len(groups) < 2:
        return None
    regions = redraw(pair, target, xp.stack([scores[np.array(group)].max(0) for group in groups]), step.unit)
    return regions if regions.count > 1 else None
