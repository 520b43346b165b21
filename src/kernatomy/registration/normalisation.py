"""Local normalisation of an image."""

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.separable import smooth

_WINDOW = 1.2  # samples: the deviation of the Gaussian that makes a mean or a deviation local
_FLOOR = 0.01  # of the range of values: deviations below it are not magnified


def normalised(values: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Less the local mean, over the local deviation. The squared difference then behaves as local correlation."""
    xp, window = namespace(values), _WINDOW * np.maximum(steps, 0.6)
    detail = smooth(values, window)
    xp.subtract(values, detail, out=detail)
    deviation = smooth(detail * detail, window)
    deviation += _FLOOR**2
    detail /= xp.sqrt(deviation, out=deviation)
    return detail[None]
