"""Mutual information, for scans that share no edges, such as CT and PET.

The loss of a sample is −log p(fixed | moving), with p from the joint histogram where the scans now lie on each other.
Its mean is the fixed image's entropy less the mutual information, and has the same gradient.
"""

from dataclasses import dataclass

import numpy as np

from kernatomy.compute.device import namespace, to_host
from kernatomy.compute.loops import matching
from kernatomy.compute.separable import smooth
from kernatomy.compute.slicing import thinned
from kernatomy.registration.objective.equalisation import flattening, through
from kernatomy.registration.objective.loss import Loss

_BINS = 48
_PARZEN = 1.2  # bins: the deviation of the window that smooths the histogram
_OUTLIERS = 0.02  # the fraction of the samples for which the moving value says nothing


@dataclass(frozen=True, eq=False)
class ConditionalEntropy:
    parameter: np.ndarray  # the cost of each pair of bins
    loop = matching.compare_by_table

    @classmethod
    def of(cls, fixed: np.ndarray, moving: np.ndarray) -> "ConditionalEntropy":
        counts = np.bincount(to_host(_bins(fixed) * _BINS + _bins(moving)).ravel(), minlength=_BINS**2)
        joint = smooth(counts.reshape(_BINS, _BINS), [_PARZEN] * 2) + 1e-3
        alone = joint.sum(1, keepdims=True) / joint.sum()
        table = -np.log((1 - _OUTLIERS) * joint / joint.sum(0) + _OUTLIERS * alone)
        return cls(namespace(fixed).asarray(table, np.float32))

    def __call__(self, fixed: np.ndarray, moving: np.ndarray) -> np.ndarray:
        return self.parameter[_bins(fixed), _bins(moving)] + 0 * moving  # NaN stays NaN


def _bins(values: np.ndarray) -> np.ndarray:
    return (namespace(values).nan_to_num(values) * (_BINS - 1) + 0.5).astype(np.int32)


def spread_values(values: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """From 0 to 1, with more of the range for the values that much tissue has."""
    return through(flattening([to_host(values[thinned(values.shape)])]), values)[None]


LOSS = Loss(spread_values, scale=np.inf, weight=0.2, usual=0.1, learnt=ConditionalEntropy.of)
