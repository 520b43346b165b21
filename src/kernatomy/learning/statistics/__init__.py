"""Folds, scores, intervals and permutation tests."""
