"""Every kind of kernel against the plain double sum."""

import numpy as np
import pytest

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.transform import Registered
from kernatomy.io.transforms.saved import read_transform, write_transform
from kernatomy.kernels.centres import Centres
from kernatomy.kernels.expansion import Expansion, KernelTransform
from kernatomy.kernels.regions import RegionKernel
from kernatomy.kernels.stationary import Gaussian
from tests.kernels.zoo import gram, points


def coefficients(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


@pytest.mark.parametrize("shear", [0, 0.2])
def test_the_operator_is_the_double_sum(kernel, grid, shear):
    lattice = Grid(grid.shape, grid.spacing, grid.origin, grid.direction + shear * np.eye(grid.ndim, k=1))
    c = coefficients(2, *grid.shape)
    exact = c.reshape(2, -1) @ gram(kernel, lattice)
    found = kernel.operator(lattice)(c)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found.reshape(2, -1), exact, atol=5e-5)


def test_a_box_of_the_lattice_gives_the_values_of_the_whole(kernel, grid):
    box = (slice(1, 5), slice(2, 3), slice(1, None))[: grid.ndim]
    c = np.zeros(grid.shape, np.float32)
    c[box] = coefficients(*grid[box].shape)
    np.testing.assert_allclose(kernel.operator(grid[box])(c[box]), kernel.operator(grid)(c)[box], atol=2e-5)


def test_gram_matrices_are_symmetric_and_positive_definite(kernel, grid):
    scattered = grid.to_world(np.random.default_rng(1).uniform(-1, grid.shape, (100, grid.ndim)))
    for matrix in (gram(kernel, grid), kernel(scattered, scattered)):
        np.testing.assert_allclose(matrix, matrix.T, atol=1e-12)
        assert np.linalg.eigvalsh(matrix).min() > 0


def test_a_kernel_vanishes_beyond_its_support(kernel, grid):
    far = points(grid) + kernel.support * grid.direction[:, 0]
    assert np.diag(kernel(points(grid), far)).max() < 1e-6


def test_the_operator_on_some_centres_is_the_double_sum(kernel, grid):
    """A centre near a boundary serves several regions, and counts as lying in the one that it serves."""
    split = kernel.split()
    active = np.random.default_rng(2).random((split.regions.count if split.regions else 1, *grid.shape)) < 0.5
    active[:, 0] = False
    centres, region = Centres(grid, active), active.nonzero()[0]
    x, c = grid.to_world(np.transpose(active.nonzero()[1:])), coefficients(grid.ndim, active.sum())
    matrix = np.zeros((len(x), len(x)))
    if split.own:
        matrix += split.own(x, x) * (region[:, None] == region)
    if split.shared:
        matrix += split.shared(x, x)
    np.testing.assert_allclose(centres.operator(kernel)(c), c @ matrix, atol=5e-5)


def test_a_saved_expansion_is_the_double_sum_at_its_centres(kernel, grid, tmp_path):
    split, c = kernel.split(), coefficients(grid.ndim, *grid.shape)
    regions = split.regions or Partition.whole(grid.ndim)
    by_region = np.stack([c * (regions.on(grid).data == region) for region in range(regions.count)])
    motion = KernelTransform(np.eye(grid.ndim + 1), (Expansion(grid, split.own, split.shared, by_region),), regions)
    write_transform(Registered(motion, grid, grid), tmp_path / "t.npz")
    expected = gram(kernel, grid) @ c.reshape(grid.ndim, -1).T @ grid.direction.T
    np.testing.assert_allclose(read_transform(tmp_path / "t.npz")(points(grid)) - points(grid), expected, atol=2e-4)


def test_kernels_with_different_regions_do_not_combine(grid):
    first, second = (RegionKernel(Gaussian(3), Image(np.indices(grid.shape)[axis] > 1, grid)) for axis in (0, 1))
    with pytest.raises(InputError, match="different regions"):
        first + second
