"""How well a transform tiles the moving image: what it leaves in gaps, and what it covers twice."""

import numpy as np

from kernatomy.geometry.cloud import Cloud
from kernatomy.geometry.image import Image
from kernatomy.geometry.inverse import Inverse, invert
from kernatomy.geometry.spread import spread, spread_in
from kernatomy.geometry.transform import Chain, Deformation, Piecewise, Registered, Transform


def gap_and_overlap(transform: Transform, body: Image, samples: int = 60_000) -> tuple[float, float]:
    """The shares of the mapped body's volume that no fixed point reaches, and that several reach.

    `body` marks the subject in the fixed image. The volumes are counted at about `samples` points of the moving
    space, so a share of 0.5 % is known to 0.04 %. Folds count as covered twice.
    """
    mask = Image(np.ascontiguousarray(body.data > 0.5, np.float32), body.grid)
    landed = transform(spread_in(mask, 2000))
    low, high = np.nanmin(landed, 0), np.nanmax(landed, 0)
    cloud = Cloud.of_points(low + (high - low) * (1.1 * spread(samples, transform.ndim) - 0.05), transform.ndim)
    counts = _retreat(invert(transform), cloud).ravel()[cloud.read_linear(mask, 0) > 0.5]
    return (float(np.mean(counts == 0)), float(np.mean(counts > 1))) if counts.size else (0.0, 0.0)


def region_count(transform: Transform) -> int:
    """The most sliding regions that any part of the transform has."""
    match transform:
        case Registered():
            return region_count(transform.transform)
        case Chain():
            return max(map(region_count, transform.steps))
        case Inverse():
            return region_count(transform.forward)
        case Piecewise():
            return transform.deformation.regions.count
    return transform.regions.count if isinstance(transform, Deformation) else 1


def _retreat(inverse: Transform, cloud: Cloud) -> np.ndarray:
    """`Inverse.retreat`, through any wrapping."""
    match inverse:
        case Inverse():
            return inverse.retreat(cloud)
        case Registered():
            return _retreat(inverse.transform, cloud)
        case Chain():
            return np.prod([_retreat(step, cloud) for step in inverse.steps], axis=0, dtype=float)
    inverse.advance(cloud)
    return np.ones(cloud.offsets.shape[1:], np.uint8)
