"""The loss and the rigid or affine map from which the levels start."""

import numpy as np

from kernatomy.registration.losses import LOSSES
from kernatomy.registration.pair import Pair
from kernatomy.registration.scans import Scan


def align(fixed: Scan, moving: Scan, loss: str, model: str) -> tuple[str, Pair, np.ndarray]:
    """The loss's name with "auto" resolved, the pair under that loss, and a matrix from fixed to moving points."""
    name = "normalised" if loss == "auto" else loss
    pair = Pair(fixed, moving, LOSSES[name])
    return name, pair, find_start(pair, model)


def find_start(pair: Pair, model: str) -> np.ndarray:
    """A homogeneous matrix from fixed to moving points. `model` is "rigid", "affine" or "none"."""
    matrix = np.eye(pair.fixed.whole.ndim + 1)
    if model != "none":
        matrix[:-1, -1] = pair.moving.whole.centre - pair.fixed.whole.centre
    return matrix
