"""The locally normalised loss, suited to each scale.

At coarse scales the edge between lung and chest wall drowns the texture beside it. The edge looks the same however far
the lung slides, and only the texture shows the motion, so the histogram is partly flattened. At fine scales that would
magnify noise: there the values stay as they are, and the window is wider and the floor higher.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from kernatomy.compute.device import namespace, to_host
from kernatomy.compute.loops.curves import look_up
from kernatomy.compute.separable import smooth
from kernatomy.compute.slicing import thinned
from kernatomy.compute.threads import thread_map
from kernatomy.geometry.rescale import rescale
from kernatomy.registration.objective.pair import Pair, Promise, View
from kernatomy.registration.prepare.scans import Scan

_COARSE = 2.0  # the sample spacing, in units of the subject's size, from which the histogram is flattened
_RANGE, _BINS, _BLUR = (-0.4, 2.0), 384, 6.0  # of the histogram, where 0 to 1 is the scan's window
_FLATTENING = 0.6  # 0 leaves values as they are, and 1 makes the histogram flat


@dataclass(frozen=True, eq=False, kw_only=True)
class EqualisedPair(Pair):
    coarse: Pair
    coarse_from: float

    def swapped(self) -> Pair:
        fine = Pair.swapped(self)
        return replace(self, fixed=fine.fixed, moving=fine.moving, _views=fine._views, coarse=self.coarse.swapped())

    def promised(self, spacing: float, promise: Promise) -> list[Callable[[], View]]:
        return Pair.promised(self.coarse if spacing >= self.coarse_from else self, spacing, promise)


def at_each_scale(pair: Pair, unit: float) -> Pair:
    """The pair with its loss's own features for the coarse and the fine levels, if it has such."""
    if not pair.loss.fine:
        return pair
    (fixed, moving), fine = _equalised([pair.fixed, pair.moving]), replace(pair.loss, features=pair.loss.fine)
    return EqualisedPair(
        pair.fixed, pair.moving, fine, coarse=Pair(fixed, moving, pair.loss), coarse_from=_COARSE * unit
    )


def flattening(samples: list[np.ndarray]) -> np.ndarray:
    """A curve that rises from 0 to 1, steeply at the values that much tissue has and slowly between tissues."""
    density = smooth(np.sum([np.histogram(values, _BINS, _RANGE)[0] for values in samples], 0), [_BLUR])
    slopes = (density + 1e-3 * density.max() + 1e-9) ** _FLATTENING
    return np.concatenate([[0], slopes.cumsum() / slopes.sum()]).astype(np.float32)


def through(curve: np.ndarray, values: np.ndarray) -> np.ndarray:
    xp, (low, high) = namespace(values), _RANGE
    out, rate = xp.empty(values.size, np.float32), np.float32(_BINS / (high - low))
    look_up(out.shape, values.ravel(), np.float32(low), rate, xp.asarray(curve), out, cost=0.2)
    return out.reshape(values.shape)


def _equalised(scans: list[Scan]) -> list[Scan]:
    curve = flattening([_tissue_values(scan) for scan in scans])
    return thread_map(lambda scan: scan.with_values(through(curve, scan.image.data)), scans)


def _tissue_values(scan: Scan) -> np.ndarray:
    few = scan.image[thinned(scan.image.grid.shape)]
    return to_host(few.data[rescale(scan.body.data, scan.body.grid, few.grid) > 0.99])
