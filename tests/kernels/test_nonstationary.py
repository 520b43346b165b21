import numpy as np
import pytest

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.kernels.nonstationary import Directional, Nonstationary
from kernatomy.kernels.regions import RegionKernel
from kernatomy.kernels.stationary import Gaussian, WendlandC0, WendlandC4
from tests.kernels.zoo import gram, points


def equation_21(kernel, x, matrices):
    mean, offsets = (matrices[:, None] + matrices) / 2, x[:, None] - x
    q = np.einsum("ija,ijab,ijb->ij", offsets, np.linalg.inv(mean), offsets)
    roots = np.linalg.det(matrices) ** 0.25
    return np.outer(roots, roots) / np.sqrt(np.linalg.det(mean)) * kernel.profile(np.sqrt(q))


def isotropic(weights):
    return np.multiply.outer(weights.data.ravel(), np.eye(weights.grid.ndim))


@pytest.mark.parametrize(("profile", "tolerance"), [(Gaussian(4), 1e-6), (WendlandC4(12) * WendlandC0(20), 0.015)])
def test_a_few_weights_give_equation_21(grid, profile, tolerance):
    weights = Image(np.random.default_rng(0).choice([0.1, 1, 3], grid.shape), grid)
    found = gram(Nonstationary(profile, weights), grid)
    np.testing.assert_allclose(found, equation_21(profile, points(grid), isotropic(weights)), atol=tolerance)
    np.testing.assert_allclose(np.diag(found), 1)


def test_continuous_weights_come_near_equation_21(grid):
    weights = Image(np.random.default_rng(0).uniform(0.5, 3, grid.shape), grid)
    exact = equation_21(Gaussian(4), points(grid), isotropic(weights))
    errors = [abs(gram(Nonstationary(Gaussian(4), weights, nodes), grid) - exact).max() for nodes in (2, 6)]
    assert errors[1] < 0.02 < errors[0]


def test_a_few_matrices_give_equation_21(grid):
    rng, d = np.random.default_rng(0), grid.ndim
    roots = rng.normal(size=(4, d, d))
    matrices = (roots @ roots.swapaxes(1, 2) + 0.2 * np.eye(d))[rng.integers(4, size=grid.shape)]
    kernel = Directional(Gaussian(4), Image(matrices, grid))
    assert len(kernel.nodes) == 4
    exact = equation_21(Gaussian(4), points(grid), matrices.reshape(-1, d, d))
    np.testing.assert_allclose(gram(kernel, grid), exact, atol=1e-6)


@pytest.mark.parametrize("shape", [(24, 24), (9, 9, 9)])
@pytest.mark.parametrize("seed", range(3))
def test_speckled_weights_stay_positive_definite(shape, seed):
    grid, rng = Grid(shape, 4), np.random.default_rng(seed)
    weights = Image(rng.choice([0.1, 1, 10][: 2 + seed % 2], shape), grid)
    assert np.linalg.eigvalsh(gram(Nonstationary(WendlandC4(32), weights), grid)).min() > 0


def test_equation_22_as_printed_is_not_positive_definite():
    grid = Grid((8, 8, 8), 8)
    sigma = np.random.default_rng(0).choice([0.1, 1], grid.size)
    mean, distance = (sigma[:, None] + sigma) / 2, np.linalg.norm(points(grid)[:, None] - points(grid), axis=-1)
    printed = np.outer(sigma, sigma) ** 0.25 / mean**0.5 * WendlandC4(64).profile(distance / mean**0.5)
    assert np.linalg.eigvalsh(printed).min() < -0.1


def test_stretching_leaves_the_weights_in_place(grid):
    weights = Image(np.random.default_rng(0).choice([0.1, 1], grid.shape), grid)
    kernel = Nonstationary(WendlandC4(8), weights)
    assert kernel.support > 0
    np.testing.assert_allclose(gram(kernel.stretched(2), grid), gram(Nonstationary(WendlandC4(16), weights), grid))


@pytest.mark.parametrize("value", [0, -1, np.nan, np.inf])
def test_a_weight_that_is_not_positive_is_refused(value):
    with pytest.raises(InputError, match=r"w\.nii has values"):
        Nonstationary(Gaussian(1), Image(np.array([[1, value], [1, 1]]), Grid((2, 2)), "w.nii"))


@pytest.mark.parametrize("matrix", [[[1, 2], [2, 1]], [[-1, 0], [0, -1]], [[1, 0.5], [0, 1]], [[np.nan, 0], [0, 1]]])
def test_a_matrix_that_is_not_definite_is_refused(matrix):
    with pytest.raises(InputError, match="positive definite"):
        Directional(Gaussian(1), Image(np.broadcast_to(matrix, (2, 2, 2, 2)), Grid((2, 2))))


def test_other_misuse_is_named():
    ones = Image(np.ones((2, 2)), Grid((2, 2)))
    with pytest.raises(InputError, match="apply those outside"):
        Nonstationary(RegionKernel(Gaussian(1), ones), ones)
    with pytest.raises(InputError, match="is 2-D, and the kernel is used in 3-D"):
        Nonstationary(Gaussian(1), ones).operator(Grid((2, 2, 2)))
    with pytest.raises(InputError, match="2 × 2 matrix a voxel"):
        Directional(Gaussian(1), ones)
    with pytest.raises(InputError, match="nodes"):
        Nonstationary(Gaussian(1), ones, 1000)
