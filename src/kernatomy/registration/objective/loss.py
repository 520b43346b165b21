"""What a loss is: features of each image, and a pointwise penalty on the two."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.launch import Loop
from kernatomy.compute.loops import matching

Extractor = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From an image's values, and the voxels a sample along each axis, to its features (channels, *shape)."""


class Penalty(Protocol):
    """The cost of a fixed and a moving feature at one sample, for arrays and as a compiled loop."""

    @property
    def loop(self) -> Loop: ...

    @property
    def parameter(self) -> Any: ...

    def __call__(self, fixed: np.ndarray, moving: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Charbonnier:
    """A difference d costs d² up to `scale`, and grows linearly beyond it."""

    scale: float
    loop = matching.compare_differences

    @property
    def parameter(self) -> np.float32:
        return np.float32(self.scale**-2)

    def __call__(self, fixed: np.ndarray, moving: np.ndarray) -> np.ndarray:
        return matching.charbonnier(moving - fixed, self.parameter)[0]


@dataclass(frozen=True)
class Loss:
    """`weight` times a penalty on the features: Charbonnier's with this `scale`, unless one is `learnt`."""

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
    learnt: Callable[[np.ndarray, np.ndarray], Penalty] | None = None  # from the features as they now lie on each other


def raw(values: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return values[None]


def gradients(values: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The slopes per sample along each axis, (d, *shape). There is none along an axis of one voxel."""
    xp = namespace(values)
    slopes = xp.zeros((values.ndim, *values.shape), np.float32)
    for axis in np.flatnonzero(np.array(values.shape) > 1).tolist():
        slopes[axis] = xp.gradient(values, float(1 / steps[axis]), axis=axis)
    return slopes
