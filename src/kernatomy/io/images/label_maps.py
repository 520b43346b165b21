"""Tell a label map from a scan. No image format says which it holds."""

import numpy as np

from kernatomy.geometry.image import Image

_SAMPLE = 2**19  # voxels
_REPEATS = 0.35


def looks_like_labels(image: Image) -> bool:
    """Whether it holds whole numbers from 0 up, and its typical value tends to repeat in the next voxel."""
    if image.data.ndim > image.grid.ndim:
        return False
    rows = image.in_memory_order().data
    rows = rows.reshape(-1, rows.shape[-1])
    sample = rows[:: rows.size // _SAMPLE + 1]
    if not sample.min() >= 0 or (sample.dtype.kind == "f" and (sample != np.rint(sample)).any()):
        return False
    _, value = np.unique(sample[:, :-1].ravel(), return_inverse=True)
    repeats = np.bincount(value, (sample[:, :-1] == sample[:, 1:]).ravel()) / np.bincount(value)
    return bool(np.median(repeats) > _REPEATS)
