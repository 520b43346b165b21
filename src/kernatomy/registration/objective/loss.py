"""Losses, each as features of one image and a pointwise penalty on their difference."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.separable import smooth
from kernatomy.registration.objective.losses.normalised import normalised

_NEARBY = 1.0  # samples: how much wider are the surroundings with which a patch's edges are compared
_FLOOR = 0.003  # of the range of values, per sample: gentler slopes are not magnified


@dataclass(frozen=True)
class Loss:
    """`features(values, steps)` gives (channels, *shape), where `steps` is the voxels a sample along each axis.

    A difference d of features costs `weight · d²` up to `scale`, and grows linearly beyond it.
    """

    features: Callable[[np.ndarray, np.ndarray], np.ndarray]
    scale: float
    weight: float
    shared_window: bool  # whether values must mean the same in both images
    usual: float = 0.1  # the loss a sample at which a level's RKHS penalty has its stated weight
    coarsest: float = np.inf  # levels with a wider sample spacing are left out: the features say too little there
    directional: bool = False  # whether features follow the grid's axes, so that the two images' must be parallel


def raw(values: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return values[None]


def gradients(values: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The slopes per sample along each axis, (d, *shape). There is none along an axis of one voxel."""
    xp = namespace(values)
    slopes = xp.zeros((values.ndim, *values.shape), np.float32)
    for axis in np.flatnonzero(np.array(values.shape) > 1).tolist():
        slopes[axis] = xp.gradient(values, float(1 / steps[axis]), axis=axis)
    return slopes


def self_similarity(values: np.ndarray, steps: np.ndarray, patch: float = 0.45) -> np.ndarray:
    """How unlike its neighbours each patch is, in every direction, over how much that is nearby.

    MIND compares a patch with those a step r away. To first order that distance is rᵀJr, where J is the patch's mean
    of ∇v∇vᵀ. The channels are the d(d + 1)/2 entries of J, weighted so that their distance is that of the matrices.
    They keep where edges are and how they lie, and forget their sign and their height. `patch` is the deviation,
    in samples, of the Gaussian that makes a patch.
    """
    xp, slopes = namespace(values), gradients(values, steps)
    entries = list(itertools.combinations_with_replacement(range(values.ndim), 2))
    tensor = xp.empty((len(entries), *values.shape), np.float32)
    for channel, (a, b) in enumerate(entries):
        tensor[channel] = smooth(slopes[a] * slopes[b], patch * steps) * (1 if a == b else 2**0.5)
    energy = tensor[[entries.index((a, a)) for a in range(values.ndim)]].sum(0)
    tensor /= smooth(energy, (patch + _NEARBY) * steps) + _FLOOR**2
    return tensor


LOSSES = {
    "squared": Loss(raw, np.inf, 25.0, True),
    "charbonnier": Loss(raw, 0.1, 25.0, True),
    "normalised": Loss(normalised, 0.6, 0.8, False),
    "mind": Loss(self_similarity, 0.3, 1.0, False, usual=0.08, coarsest=28, directional=True),
}


def loss_named(name: str, ndim: int) -> Loss:
    if name == "mind" and ndim == 2:  # a flat patch must be wider to hold as many samples, and its loss is lower
        return replace(LOSSES[name], features=partial(self_similarity, patch=1.2), usual=0.03)
    return LOSSES[name]
