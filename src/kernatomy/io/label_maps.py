"""Tell a label map from a scan. No image format says which it holds."""

import numpy as np

from kernatomy.geometry.image import Image

_SAMPLE = 2**20  # voxels
_FLAT = 0.6  # label maps of the brain at 3 mm have 0.7, and scans less than 0.5


def looks_like_labels(image: Image) -> bool:
    """Whether it holds whole numbers from 0 up, and most neighbours that are not both background are equal."""
    if image.data.ndim > image.grid.ndim:
        return False
    rows = image.in_memory_order().data
    rows = rows.reshape(-1, rows.shape[-1])
    sample = rows[:: rows.size // _SAMPLE + 1]
    if not sample.min() >= 0 or (sample.dtype.kind == "f" and (sample != np.rint(sample)).any()):
        return False
    values, counts = np.unique(sample[:, ::4], return_counts=True)
    left, right = sample[:, :-1], sample[:, 1:]
    marked = (left != values[counts.argmax()]) | (right != values[counts.argmax()])
    return not marked.any() or bool((left == right)[marked].mean() > _FLAT)
