"""Losses, each as features of one image and a pointwise penalty on their difference."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kernatomy.registration.normalisation import normalised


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


LOSSES = {
    "squared": Loss(raw, np.inf, 25.0, True),
    "charbonnier": Loss(raw, 0.1, 25.0, True),
    "normalised": Loss(normalised, 0.6, 0.8, False),
}
