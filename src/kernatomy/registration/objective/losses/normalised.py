"""Local normalisation of an image."""

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.separable import smooth


def normalised(values: np.ndarray, steps: np.ndarray, window: float = 1.2, floor: float = 0.015) -> np.ndarray:
    """Less the local mean, over the local deviation. The squared difference then behaves as local correlation.

    `window` is the deviation, in samples, of the Gaussian that makes them local. Deviations under `floor` are not
    magnified.
    """
    xp, sigmas = namespace(values), window * np.maximum(steps, 0.6)
    detail = smooth(values, sigmas)
    xp.subtract(values, detail, out=detail)
    deviation = smooth(detail * detail, sigmas)
    deviation += floor**2
    detail /= xp.sqrt(deviation, out=deviation)
    return detail[None]
