"""Points of the fixed scan that a term follows, as the control points move."""

from typing import Any

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.geometry.transform import Deformation
from kernatomy.kernels.centres import Centres


class FollowedPoints:
    """Each of `points` (n, d) moves with the control points around it, in its own region."""

    def __init__(self, motion: Deformation, centres: Centres, points: np.ndarray) -> None:
        self.xp: Any = namespace(centres.active)
        points = self.xp.asarray(points)
        self._start, self._axes = motion(points), self.xp.asarray(centres.lattice.direction)
        self._columns, self._weights = centres.around(points, motion.regions(points))
        self._count = centres.count

    def landed(self, u: np.ndarray) -> np.ndarray:
        """Where the points map to, once u is added to the motion."""
        return self._start + self.xp.einsum("dnc,nc->nd", u.take(self._columns, 1), self._weights) @ self._axes.T

    def gradient(self, slopes: np.ndarray) -> np.ndarray:
        """The gradient in u of a function whose gradient in `landed` is `slopes`."""
        return spread_forces(slopes @ self._axes, self._columns, self._weights, self._count)


def spread_forces(forces: np.ndarray, columns: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Forces (n, d) on points, as forces (d, count) on the control points `columns` (n, corners) that move them."""
    xp = namespace(forces)
    sums = [xp.bincount(columns.ravel(), (force[:, None] * weights).ravel(), count) for force in forces.T]
    return xp.stack(sums).astype(np.float32)
