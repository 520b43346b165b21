"""A permutation test of whether any kernel is associated with the classes.

The statistic is fixed in advance and trains nothing: the kernel score `Σ_c r_cᵀ K r_c / Σ_c r_cᵀr_c`, where `r_c` is
the indicator of class c less its regression on the covariates. Without covariates it is HSIC and, for two classes,
the squared maximum mean discrepancy. Residuals are permuted, as Freedman and Lane do.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import orth

from kernatomy.compute.threads import thread_map
from kernatomy.learning.grams import FeatureBlock, Features, Scaling, fit_kernel

BATCH = 1000  # permutations held at a time


@dataclass(frozen=True)
class Association:
    """Each block's standardised statistic, and its p-value, corrected for all the blocks by their maximum."""

    statistics: np.ndarray
    p_values: np.ndarray


def permutation_test(
    table: Features,
    blocks: Sequence[FeatureBlock],
    labels: np.ndarray,
    units: np.ndarray,
    strata: np.ndarray,
    permutations: int,
    seed: int = 0,
    trends: np.ndarray | None = None,
) -> Association:
    """Test the blocks given the table's covariates and the strata, numbered from 0, within which labels move.

    `trends` (n, any) are regressed out of the features only. They suit a variable that the strata already hold nearly
    fixed: where it tells the classes, the labels' residuals from a curve in it would be far from exchangeable.
    """
    known = np.column_stack([table.covariates, np.eye(strata.max() + 1)[strata]])
    basis = orth(known)
    table = replace(table, covariates=known if trends is None else np.column_stack([known, trends]))
    indicators = np.eye(labels.max() + 1)[labels, int(labels.max() == 1) :]
    residuals = indicators - basis @ (basis.T @ indicators)
    rows, sources = Scaling.fit(table)(table), permute_rows(labels, units, strata, permutations, seed)
    if abs(residuals).max() < 1e-9:  # the covariates tell the classes, and leave nothing to test
        return Association(np.zeros(len(blocks)), np.ones(len(blocks)))

    def score(block: FeatureBlock) -> np.ndarray:
        gram = fit_kernel(rows, block)[1]
        values = []
        for start in range(0, len(sources), BATCH):
            moved = residuals[sources[start : start + BATCH]].transpose(0, 2, 1).reshape(-1, len(labels))
            moved = moved - (moved @ basis) @ basis.T
            above, below = ((part * moved).reshape(-1, residuals.size).sum(1) for part in (moved @ gram, moved))
            values.append(above / np.maximum(below, 1e-12))
        # The cube root makes these sums of squares about normal, so that no block's long tail rules the maximum.
        roots = np.cbrt(np.concatenate(values))
        return (roots - roots.mean()) / max(roots.std(), 1e-6)

    statistics = np.array(thread_map(score, blocks))
    observed = statistics[:, 0]
    return Association(observed, (statistics.max(0) >= observed[:, None] - 1e-6).mean(1))


def permute_rows(labels: np.ndarray, units: np.ndarray, strata: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The row whose label each row takes, (1 + count, n); first comes the identity.

    If every unit has one label, units in the same strata trade labels, whatever their sizes. Otherwise labels are
    shuffled inside each unit, and units trade them if they match in size as well.
    """
    random = np.random.default_rng(seed)
    _, unit, sizes = np.unique(units, return_inverse=True, return_counts=True)
    cell = np.unique(np.column_stack([unit, strata]), axis=0, return_inverse=True)[1]
    order, starts = np.argsort(cell, kind="stable"), np.cumsum(sizes) - sizes
    members = np.split(order, starts[1:])
    uniform = all(np.ptp(labels[rows]) == 0 for rows in members)
    kinds: dict[object, int] = {}
    collect = frozenset if uniform else tuple
    kind = np.array([kinds.setdefault(collect(strata[rows].tolist()), len(kinds)) for rows in members])
    by_kind, position = np.argsort(kind, kind="stable"), np.argsort(order) - starts[unit]
    sources, donors = np.tile(np.arange(len(labels), dtype=np.int32), (1 + count, 1)), np.empty(len(sizes), int)
    for row in sources[1:]:
        donors[by_kind] = np.argsort(kind + random.random(len(kind)))
        shuffled = order if uniform else np.argsort(cell + random.random(len(cell)))
        row[:] = shuffled[starts[donors[unit]] + position % sizes[donors[unit]]]
    return sources
