"""Where edges are and how they lie, whatever the contrast: the first-order form of MIND (Heinrich et al., 2012)."""

import itertools
from dataclasses import replace
from functools import partial

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.separable import smooth
from kernatomy.registration.objective.loss import Loss, gradients

_NEARBY = 1.0  # samples: how much wider are the surroundings with which a patch's edges are compared
_FLOOR = 0.003  # of the range of values, per sample: gentler slopes are not magnified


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


_SPATIAL = Loss(self_similarity, scale=0.3, weight=1.0, usual=0.012, coarsest=28, directional=True, sample_bytes=185)
# A flat patch must be wider to hold as many samples, and its loss is lower.
LOSS = replace(_SPATIAL, planar=replace(_SPATIAL, features=partial(self_similarity, patch=1.2), usual=0.03))
