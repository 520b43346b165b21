"""Guide landmarks: each fixed point is pulled onto its partner in the moving scan."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.loops.matching import charbonnier
from kernatomy.geometry.transform import Deformation
from kernatomy.kernels.centres import Centres
from kernatomy.kernels.expansion import Expansion
from kernatomy.kernels.stationary import WendlandC2
from kernatomy.optimize.lbfgs import DataTerm, lbfgs
from kernatomy.registration.objective.points import FollowedPoints
from kernatomy.registration.objective.problem import LevelProblem

_WEIGHT = 0.3  # of a landmark that is one sample off, in cells of samples that do not match; more drags its neighbours
_SUPPORT = 4  # cells, of the kernel that closes the last gap; a wider one would spread each landmark's own error


@dataclass(frozen=True, eq=False)
class LandmarkTerm:
    """`Σ |T(fixed) − moving|²`, in samples. It grows linearly beyond one, so that far points do not swamp the step."""

    fixed: np.ndarray
    moving: np.ndarray

    def __call__(self, problem: LevelProblem) -> DataTerm:
        points, spacing = FollowedPoints(problem.motion, problem.centres, self.fixed), problem.sample_spacing
        targets = points.xp.asarray(self.moving)
        weight = _WEIGHT * problem.centres.lattice.voxel_volume / problem.grid.voxel_volume

        def penalty(u: np.ndarray) -> tuple[Any, np.ndarray]:
            cost, slope = charbonnier((points.landed(u) - targets) / spacing, 1.0)
            return weight * cost.sum(), points.gradient(weight / spacing * slope)

        return penalty

    def closing(self, motion: Deformation) -> Expansion:
        """The level of least norm that takes each landmark the rest of the way.

        By the representer theorem its only coefficients are at the control points around the landmarks.
        """
        xp, lattice = namespace(motion.fields), motion.lattice
        everywhere, fixed = Centres(lattice, xp.ones(motion.fields[:, 0].shape, bool)), xp.asarray(self.fixed)
        around = xp.zeros_like(everywhere.active)
        around.ravel()[everywhere.around(fixed, motion.regions(fixed))[0]] = True
        centres, cell = replace(everywhere, active=around), float(lattice.spacing.min())
        points, kernel = FollowedPoints(motion, centres, fixed), WendlandC2(_SUPPORT * cell)

        def squares(u: np.ndarray) -> tuple[Any, np.ndarray]:
            gaps = points.landed(u) - xp.asarray(self.moving)
            return (gaps**2).sum() / 2, points.gradient(gaps)

        zero = xp.zeros((lattice.ndim, centres.count), np.float32)
        solution = lbfgs(
            squares, centres.operator(kernel), zero, ridge=0.01, iterations=40, step=cell, tolerance=1e-6 * cell**2
        )
        return Expansion(lattice, kernel, None, centres.unpack(solution.coefficients))
