"""One kernel of each kind, on speckled images, and a small oblique lattice."""

from functools import cache

import numpy as np
from scipy.linalg import expm

from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.partition import Partition
from kernatomy.kernels.nonstationary import Directional, Nonstationary
from kernatomy.kernels.regions import RegionKernel
from kernatomy.kernels.stationary import Gaussian, WendlandC0, WendlandC2, WendlandC4


@cache
def lattice(ndim):
    turn = np.triu(np.full((ndim, ndim), 0.4), 1)
    direction = expm(turn - turn.T) * [-1, 1, 1][:ndim]
    return Grid((6, 5, 4) if ndim == 3 else (12, 9), [2, 3, 2.5][:ndim], 7, direction)


def points(grid):
    return grid.points().reshape(grid.size, -1)


def gram(kernel, grid):
    return kernel(points(grid), points(grid))


@cache
def zoo(ndim):
    grid, rng = lattice(ndim), np.random.default_rng(ndim)
    fine = grid.with_spacing(1.7)
    binary = Image(rng.choice([0.1, 1], grid.shape), grid)
    continuous = Image(np.exp(rng.normal(size=fine.shape)).astype(np.float32), fine)
    roots = rng.normal(size=(*fine.shape, ndim, ndim))
    matrices = Image(roots @ roots.swapaxes(-1, -2) / ndim + 0.1 * np.eye(ndim), fine)
    regions = Partition.from_labels(Image(rng.integers(3, size=grid.shape), grid))
    weighted, directed = Nonstationary(WendlandC4(12), binary), Directional(WendlandC2(9), matrices, 3)
    return {
        "gaussian": Gaussian(3),
        "c0": WendlandC0(7),
        "c2": WendlandC2(9),
        "c4": WendlandC4(200),
        "sum": 0.9 * WendlandC2(16) + np.float64(0.1) * WendlandC0(8),
        "product": WendlandC4(12) * WendlandC0(9),
        "regions": RegionKernel(WendlandC2(12), regions),
        "coupled regions": RegionKernel(WendlandC2(12), regions, 0.3),
        "algebra of regions": 2 * RegionKernel(Gaussian(5), regions, 0.3) * RegionKernel(WendlandC0(20), regions, 0.5)
        + WendlandC0(6),
        "two weights": weighted,
        "continuous weights": Nonstationary(WendlandC4(12) * WendlandC0(30), continuous, 4),
        "directional": directed,
        "product of weighted": weighted * Nonstationary(WendlandC0(9), binary),
        "algebra of weighted": (0.5 * weighted + Gaussian(2)) * directed,
        "weighted regions": RegionKernel(weighted, regions, 0.2),
        "regions times weighted": RegionKernel(WendlandC0(20), regions) * weighted,
    }
