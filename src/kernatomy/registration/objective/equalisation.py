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

    @classmethod
    def of(cls, pair: Pair, unit: float) -> EqualisedPair:
        fine = replace(pair.loss, features=pair.loss.fine or pair.loss.features)
        fixed, moving = _equalised([pair.fixed, pair.moving])
        return cls(pair.fixed, pair.moving, fine, coarse=Pair(fixed, moving, pair.loss), coarse_from=_COARSE * unit)

    def promised(self, spacing: float, promise: Promise) -> list[Callable[[], View]]:
        return Pair.promised(self.coarse if spacing >= self.coarse_from else self, spacing, promise)


def _equalised(scans: list[Scan]) -> list[Scan]:
    """The scans through one rising curve, steep at the values that much tissue has and flat between tissues."""
    low, high = _RANGE
    density = smooth(np.sum([np.histogram(_tissue_values(scan), _BINS, _RANGE)[0] for scan in scans], 0), [_BLUR])
    slopes = (density + 1e-3 * density.max() + 1e-9) ** _FLATTENING
    curve = np.concatenate([[0], slopes.cumsum() / slopes.sum()]).astype(np.float32)

    def through(scan: Scan) -> Scan:
        xp, values = namespace(scan.image.data), scan.image.data.ravel()
        out, rate = xp.empty(values.shape, np.float32), np.float32(_BINS / (high - low))
        look_up(values.shape, values, np.float32(low), rate, xp.asarray(curve), out, cost=0.2)
        return replace(scan, image=replace(scan.image, data=out.reshape(scan.image.grid.shape)), _octaves={})

    return thread_map(through, scans)


def _tissue_values(scan: Scan) -> np.ndarray:
    few = scan.image[thinned(scan.image.grid.shape)]
    return to_host(few.data[rescale(scan.body.data, scan.body.grid, few.grid) > 0.99])
