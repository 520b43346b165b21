"""The rigid or affine map from which the levels start."""

import numpy as np

from kernatomy.registration.pair import Pair


def find_start(pair: Pair, model: str) -> np.ndarray:
    """A homogeneous matrix from fixed to moving points. `model` is "rigid", "affine" or "none"."""
    matrix = np.eye(pair.fixed.whole.ndim + 1)
    if model != "none":
        matrix[:-1, -1] = pair.moving.whole.centre - pair.fixed.whole.centre
    return matrix
