"""What a loss is: features of each image, and a pointwise penalty on their difference."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.loops.matching import charbonnier

Extractor = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From an image's values, and the voxels a sample along each axis, to its features (channels, *shape)."""


@dataclass(frozen=True)
class Loss:
    """A difference d of features costs `weight · d²` up to `scale`, and grows linearly beyond it."""

    features: Extractor
    scale: float
    weight: float
    shared_window: bool = False  # whether values must mean the same in both images
    usual: float = 0.1  # the loss a sample at which a level's RKHS penalty has its stated weight
    coarsest: float = np.inf  # levels with a wider sample spacing are left out: the features say too little there
    directional: bool = False  # whether features follow the grid's axes, so that the two images' must be parallel
    sample_bytes: int = 65  # at the peak of memory, for each sample of the finest level
    fine: Extractor | None = None  # for the fine levels; `features` then see a flattened histogram at the coarse ones
    composed: Extractor | None = None  # for composed steps
    planar: Loss | None = None  # what stands in for this loss in 2-D

    def of(self, difference: np.ndarray) -> np.ndarray:
        return self.weight * charbonnier(difference, np.float32(self.scale**-2))[0]


def raw(values: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return values[None]


def gradients(values: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The slopes per sample along each axis, (d, *shape). There is none along an axis of one voxel."""
    xp = namespace(values)
    slopes = xp.zeros((values.ndim, *values.shape), np.float32)
    for axis in np.flatnonzero(np.array(values.shape) > 1).tolist():
        slopes[axis] = xp.gradient(values, float(1 / steps[axis]), axis=axis)
    return slopes
