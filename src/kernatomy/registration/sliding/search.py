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
from kernatomy.registration.sliding.evidence import Residuals, redraw, region_scores, residuals
from kernatomy.registration.sliding.islands import island_seeds
from kernatomy.registration.sliding.merging import merge_groups
from kernatomy.registration.sliding.seeds import seed_regions
from kernatomy.registration.solve.level import LevelSolver

# Lengths, in units of the subject's size.
_COARSE = 3.5  # levels with samples at least this far apart find the regions


def solve_sliding(pair: Pair, steps: list[SizedLevel], start: KernelTransform, solver: LevelSolver) -> KernelTransform:
    """Solve all levels, with the regions that the images call for: one, if nothing slides."""
    count = max(1, sum(step.level.spacing >= _COARSE for step in steps))
    coarse, fine, unit = steps[:count], steps[count:], steps[0].unit
    journal = solver.journal
    journal.expect(len(steps) + 2 * count)

    def solve(motion: KernelTransform, chosen: list[SizedLevel], stage: str) -> KernelTransform:
        return solver.solve(pair, chosen, motion, stage)

    def afresh(regions: Partition) -> KernelTransform:
        # Whatever a region has learnt from the wrong side of its boundary would linger.
        return KernelTransform(start.matrix, (), regions)

    whole = solve(start, coarse, "smooth motion")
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
        journal.expect(len(fine))
        return solve(whole, fine, "motion")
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
    groups = merge_groups(fields, Image(labels, fit.grid), fit.use, smooth.losses[0], torn_loss, step.unit)
    if len(groups) < 2:
        return None
    regions = redraw(pair, target, xp.stack([scores[np.array(group)].max(0) for group in groups]), step.unit)
    return regions if regions.count > 1 else None
