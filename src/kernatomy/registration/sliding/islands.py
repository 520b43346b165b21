"""A first guess at the regions where a part turns within the rest, and so has no one direction of sliding."""

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.separable import smooth
from kernatomy.geometry.partition import Partition
from kernatomy.registration.objective.residuals import Residuals
from kernatomy.registration.sliding.scores import partition, pieces

_REACH = 8.0  # of the mean loss, in units of the subject's size
_MISFIT = 1.5  # times the mean loss
_LEAST = 0.03  # of all that fits


def island_seeds(fit: Residuals, unit: float) -> Partition | None:
    """Parts that a smooth motion fits, and that a band of misfit cuts off all round. None if there are no two.

    The largest part has dragged the band along, so the band goes to the others.
    """
    grid, loss = fit.grid, fit.losses[0]
    xp, reach = namespace(loss), _REACH * unit / grid.spacing
    use = fit.use & xp.isfinite(loss)
    loss = smooth(xp.where(use, loss, 0), reach) / (smooth(use, reach) + 1e-4)
    numbers, sizes = pieces(use & (loss < _MISFIT * loss[use].mean()), use)
    large = [n for n in np.argsort(-sizes).tolist() if sizes[n] > _LEAST * sizes.sum()]
    if len(large) < 2:
        return None
    nearness = [smooth(numbers == n, reach * (1 if n == large[0] else 4)) for n in large]
    nearness[0] += 1e-4
    return partition(grid, xp.stack(nearness) * 2)
