"""Splits that keep the classes in proportion and each unit (a family, a subject's scans) on one side."""

import numpy as np

Split = tuple[np.ndarray, np.ndarray]


def stratified_folds(labels: np.ndarray, units: np.ndarray, folds: int, seed: int) -> list[Split]:
    """Training and test rows. With as many folds as units or more, each unit is left out once."""
    count = len(np.unique(units))
    if folds >= count:
        return [(np.flatnonzero(units != unit), np.flatnonzero(units == unit)) for unit in np.unique(units)]
    _, unit = np.unique(units, return_inverse=True)
    members = np.zeros((count, labels.max() + 1))
    np.add.at(members, (unit, labels), 1)
    shares = members / np.maximum(members.sum(0), 1)
    # Deal the units, the weightiest first, each to the fold that has least of its classes.
    order = np.random.default_rng(seed).permutation(count)
    filled, fold_of = np.zeros((folds, members.shape[1])), np.empty(count, int)
    for index in order[np.argsort(-shares[order].max(1), kind="stable")]:
        fold_of[index] = fold = (filled @ (shares[index] + 1e-6 / len(labels))).argmin()
        filled[fold] += shares[index]
    return [
        (np.flatnonzero(fold_of[unit] != fold), np.flatnonzero(fold_of[unit] == fold)) for fold in np.unique(fold_of)
    ]
