import numpy as np
import pytest

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.kernels.samples import sample_motions
from kernatomy.kernels.stationary import WendlandC0, WendlandC2
from tests.kernels.zoo import gram, lattice, zoo


@pytest.mark.parametrize("name", ["gaussian", "product", "coupled regions", "directional", "algebra of weighted"])
def test_the_samples_have_the_kernel_as_their_covariance(name):
    kernel, grid = zoo(2)[name], lattice(2)[:5, :4]
    fields = np.array([sample.data.reshape(grid.size, 2) for sample in sample_motions(kernel, grid, 600)])
    draws, exact = np.concatenate([fields[..., 0], fields[..., 1]]), gram(kernel, grid)
    assert abs(draws.T @ draws / len(draws) - exact).max() < 0.16 * exact.max()  # 4 standard errors
    assert abs(np.mean(fields[..., 0] * fields[..., 1])) < 0.1


def test_the_seed_decides_the_samples():
    first, again, other = (sample_motions(WendlandC2(4), Grid((5, 6, 7)), seed=seed)[0].data for seed in (1, 1, 2))
    assert first.shape == (5, 6, 7, 3) and np.array_equal(first, again) and not np.allclose(first, other)


def test_a_kernel_too_wide_for_the_grid_is_refused():
    with pytest.raises(InputError, match="coarser grid"):
        sample_motions(WendlandC0(500), Grid((9, 9, 9)))
