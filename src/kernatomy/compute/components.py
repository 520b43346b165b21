"""Connected pieces of a mask, on any device. Importing SciPy's would add a tenth to a small registration."""

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.slicing import neighbours


def connected_pieces(mask: np.ndarray) -> np.ndarray:
    """A positive number for each piece whose voxels share faces, and 0 outside the mask. Numbers may be skipped."""
    xp = namespace(mask)
    starts = mask.copy()
    starts[..., 1:] &= ~mask[..., :-1]
    runs = starts.cumsum(dtype=np.int32).reshape(mask.shape) * mask  # along the last axis
    touching = []
    for axis in range(mask.ndim - 1):
        a, b = neighbours(axis)
        first_contact = mask[a] & mask[b] & (starts[a] | starts[b])
        touching.append(xp.stack([runs[a][first_contact], runs[b][first_contact]]))
    pairs, roots = xp.concatenate(touching, axis=1), xp.arange(int(runs.max()) + 1, dtype=np.int32)
    while pairs.size:
        xp.minimum.at(roots, pairs.max(0), pairs.min(0))
        while not ((above := roots[roots]) == roots).all():
            roots = above
        pairs = roots[pairs]
        pairs = pairs[:, pairs[0] != pairs[1]]
    return roots.take(runs)
