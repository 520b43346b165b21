"""Losses, each as features of one image and a pointwise penalty on their difference."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.separable import smooth

_WINDOW = 1.2  # samples: the deviation of the Gaussian that makes a mean or a deviation local
_FLOOR = 0.01  # of the range of values: deviations below it are not magnified


@dataclass(frozen=True)
class Loss:
    """`features(values, steps)` gives (channels, *shape), where `steps` is the voxels a sample along each axis.

    A difference d of features costs `weight · d²` up to `scale`, and grows linearly beyond it.
    """

    features: Callable[[np.ndarray, np.ndarray], np.ndarray]
    scale: float
    weight: float
    shared_window: bool  # whether values must mean the same in both images


def raw(values: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return values[None]


def normalised(values: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Less the local mean, over the local deviation. The squared difference then behaves as local correlation."""
    xp, window = namespace(values), _WINDOW * np.maximum(steps, 0.6)
    detail = smooth(values, window)
    xp.subtract(values, detail, out=detail)
    deviation = smooth(detail * detail, window)
    deviation += _FLOOR**2
    detail /= xp.sqrt(deviation, out=deviation)
    return detail[None]


LOSSES = {
    "squared": Loss(raw, np.inf, 25.0, True),
    "charbonnier": Loss(raw, 0.1, 25.0, True),
    "normalised": Loss(normalised, 0.6, 0.8, False),
}
