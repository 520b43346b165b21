"""From a score for each region at each voxel to a partition."""

import cc3d
import numpy as np

from kernatomy.compute.device import namespace, to_host
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.partition import Partition

_SPECK = 0.35  # of the region's largest piece


def margins(scores: np.ndarray) -> np.ndarray:
    """By how much each score (regions, *shape) exceeds the best of the others."""
    best, second = _two_best(scores)
    return scores - namespace(scores).where(scores == best, second, best)


def partition(grid: Grid, scores: np.ndarray) -> Partition:
    """Each voxel goes to its best score. A lead of 2 over the next is the greatest depth."""
    xp = namespace(scores)
    best, second = _two_best(scores)
    labels = xp.zeros(grid.shape, np.uint8)
    for region in range(1, len(scores)):
        labels[scores[region] == best] = region
    return Partition(grid, labels, xp.clip((best - second) * 128, 1, 255).astype(np.uint8))


def pieces(mask: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the connected pieces, and give each number's total weight. Number 0 has none."""
    found = cc3d.connected_components(
        to_host(mask), connectivity=4 if mask.ndim == 2 else 6, out_dtype=np.uint32
    )  # across faces
    numbers = namespace(mask).asarray(found)
    sizes = to_host(namespace(mask).bincount(numbers.ravel(), weights.ravel().astype(float)))
    sizes[0] = 0
    return numbers, sizes


def specks(mask: np.ndarray, body: np.ndarray) -> np.ndarray:
    """The pieces of a mask that hold little of the body."""
    numbers, sizes = pieces(mask, body)
    return mask & namespace(mask).asarray(sizes < _SPECK * sizes.max())[numbers]


def _two_best(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    xp = namespace(scores)
    best, second = xp.maximum(scores[0], scores[1]), xp.minimum(scores[0], scores[1])
    for score in scores[2:]:
        best, second = xp.maximum(best, score), xp.maximum(second, xp.minimum(best, score))
    return best, second
