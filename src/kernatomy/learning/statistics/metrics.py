"""Scores of a classifier, their intervals, and paired comparisons.

`labels` (n,) number the classes from 0, and `scores` (n, classes) are largest for the predicted class.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr

RESAMPLES = 1000
TRUTHS = np.linspace(0, 1, 2001)


@dataclass(frozen=True)
class Estimate:
    """A value with its 95 % interval."""

    value: float
    low: float
    high: float


def auc(labels: np.ndarray, scores: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """The area under the ROC curve, averaged over each class against the rest.

    `counts` (..., n) say how often each row is taken, and the result has their leading shape.
    """
    counts = np.ones(len(labels)) if counts is None else counts
    areas = []
    for label in range(scores.shape[1] == 2, scores.shape[1]):
        own = labels == label
        order = np.flatnonzero(~own)[np.argsort(scores[~own, label])]
        below = np.zeros((*counts.shape[:-1], len(order) + 1))
        np.cumsum(counts[..., order], -1, out=below[..., 1:])
        left, right = (scores[order, label].searchsorted(scores[own, label], side) for side in ("left", "right"))
        wins = (counts[..., own] * (below[..., left] + below[..., right])).sum(-1) / 2
        areas.append(wins / (counts[..., own].sum(-1) * below[..., -1]))
    return np.mean(areas, 0)


def recalls(labels: np.ndarray, scores: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """The share of each class that is predicted right, (..., classes)."""
    counts = np.ones(len(labels)) if counts is None else counts
    members = np.eye(scores.shape[1])[labels]
    return (counts * (scores.argmax(1) == labels)) @ members / (counts @ members)


def roc_curve(positive: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The false and the true positive rates, from (0, 0) to (1, 1)."""
    thresholds = np.append(np.inf, np.unique(scores)[::-1])
    false, true = (
        1 - np.sort(part).searchsorted(thresholds) / len(part) for part in (scores[~positive], scores[positive])
    )
    return false, true


def bootstrap_counts(labels: np.ndarray, units: np.ndarray, seed: int) -> np.ndarray:
    """Row counts (1 + resamples, n): the sample itself, then resamples of whole units that hold every class."""
    _, unit = np.unique(units, return_inverse=True)
    size = unit.max() + 1
    counts = np.random.default_rng(seed).multinomial(size, np.full(size, 1 / size), RESAMPLES)[:, unit]
    whole = (counts @ np.eye(labels.max() + 1)[labels]).all(1)
    return np.vstack([np.ones(len(labels)), counts[whole]])


def estimate(values: np.ndarray, variances: np.ndarray | None = None) -> Estimate:
    """From a statistic of each row of `bootstrap_counts`.

    A bootstrap's interval shrinks to nothing as a score nears 1. Given the statistic's variance if its truth were each
    of TRUTHS, the interval is widened to hold the score interval too.
    """
    ends = np.percentile(values[1:], [2.5, 97.5])
    if variances is not None:
        ends = np.append(ends, TRUTHS[abs(TRUTHS - values[0]) <= 1.96 * np.sqrt(variances)])
    return Estimate(float(values[0]), float(ends.min()), float(ends.max()))


def recall_variances(sizes: ArrayLike) -> np.ndarray:
    """Of the mean recall of classes with this many subjects. For one class, it gives Wilson's interval."""
    return TRUTHS * (1 - TRUTHS) * np.mean(1 / np.asarray(sizes)) / np.size(sizes)


def auc_variances(sizes: np.ndarray) -> np.ndarray:
    """Of the AUC of classes with this many subjects, by Hanley and McNeil's formula in Newcombe's symmetric form."""
    own = sizes[int(len(sizes) == 2) :]
    spread = 1 + (sizes.sum() / 2 - 1) * ((1 - TRUTHS) / (2 - TRUTHS) + TRUTHS / (1 + TRUTHS))
    return TRUTHS * (1 - TRUTHS) * spread * np.mean(1 / (own * (sizes.sum() - own))) / len(own)


def paired_t_test(differences: np.ndarray, overlap: float = 0.0) -> float:
    """The two-sided p-value that differences by fold have mean 0.

    `overlap`, the test rows over the training rows, gives Nadeau and Bengio's correction for shared training rows.
    """
    mean, variance = differences.mean(), differences.var(ddof=1) * (1 / len(differences) + overlap)
    if variance < 1e-24:
        return float(abs(mean) < 1e-12)
    return float(2 * stdtr(len(differences) - 1, -abs(mean) / np.sqrt(variance)))
