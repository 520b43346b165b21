"""Make faint texture count as much as strong edges: first over the whole image, then locally."""

from dataclasses import replace

import numpy as np

from kernatomy.compute.curves import look_up
from kernatomy.compute.device import namespace, to_host
from kernatomy.compute.launch import lift
from kernatomy.compute.separable import smooth
from kernatomy.geometry.image import Image
from kernatomy.geometry.rescale import rescale
from kernatomy.registration.scans import Scan

_WINDOW = 1.2  # samples: the deviation of the Gaussian that makes a mean or a deviation local
_FLOOR = 0.015  # of the range of values: deviations below it are not magnified
_RANGE, _BINS = (-0.4, 2.0), 384  # of the histogram, where 0 to 1 is the scan's window
_EQUALISATION = 0.6  # 0 leaves values as they are, and 1 flattens their histogram


def equalised(fixed: Scan, moving: Scan) -> list[Scan]:
    """Both scans through one rising curve, steep at the values that much tissue has and flat between tissues.

    The edge between lung and chest wall looks the same however far the lung slides. Without this, it drowns the
    texture beside it, which is what shows the motion.
    """
    low, high = _RANGE
    counts = sum(np.histogram(_tissue_values(scan), _BINS, _RANGE, density=False)[0] for scan in (fixed, moving))
    density = smooth(np.asarray(counts), [0.0375 * _BINS / (high - low)])
    slopes = (density + 1e-3 * density.max() + 1e-9) ** _EQUALISATION
    curve = np.concatenate([[0], slopes.cumsum() / slopes.sum()]).astype(np.float32)

    def through(scan: Scan) -> Scan:
        xp, values = namespace(scan.image.data), lift(scan.image.data, scan.whole.ndim)
        out, rate = xp.empty(values.shape, np.float32), np.float32(_BINS / (high - low))
        look_up(values.shape, values, np.float32(low), rate, xp.asarray(curve), out, cost=0.2)
        return replace(scan, image=replace(scan.image, data=out.reshape(scan.image.grid.shape)), _octaves=[])

    return [through(fixed), through(moving)]


def normalised(values: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Less the local mean, over the local deviation. The squared difference then behaves as local correlation."""
    xp, window = namespace(values), _WINDOW * np.maximum(steps, 0.6)
    detail = smooth(values, window)
    xp.subtract(values, detail, out=detail)
    deviation = smooth(detail * detail, window)
    deviation += _FLOOR**2
    detail /= xp.sqrt(deviation, out=deviation)
    return detail[None]


def _tissue_values(scan: Scan) -> np.ndarray:
    grid = scan.image.grid
    few: Image = scan.image[(slice(None, None, max(1, round((grid.size / 1e5) ** (1 / grid.ndim)))),) * grid.ndim]
    return to_host(few.data[rescale(scan.body.data, scan.body.grid, few.grid) > 0.99])
