import numpy as np
import pytest
from scipy.optimize import minimize

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.kernels.projection import project
from kernatomy.kernels.stationary import WendlandC0, WendlandC4
from tests.kernels.zoo import gram, points, zoo


@pytest.mark.parametrize("direct", [True, False])
@pytest.mark.parametrize("name", ["product", "coupled regions", "two weights"])
def test_a_field_in_the_span_gives_back_its_coefficients(grid, name, direct):
    kernel, c = zoo(grid.ndim)[name], np.random.default_rng(0).normal(size=(grid.size, grid.ndim))
    found = project(Image((gram(kernel, grid) @ c).reshape(*grid.shape, -1), grid), kernel, direct=direct)
    between, tolerance = points(grid) + 0.7, 1e-9 if direct else 1e-3
    np.testing.assert_allclose(found.coefficients.data.reshape(c.shape), c, atol=tolerance)
    np.testing.assert_allclose(found(between), kernel(between, points(grid)) @ c, atol=tolerance)
    assert found.residual < tolerance


def test_a_scalar_image_is_no_field():
    with pytest.raises(InputError, match="2 finite values a voxel"):
        project(Image(np.ones((3, 3)), Grid((3, 3))), WendlandC0(2))


def test_further_centres_do_not_lower_the_penalised_objective():
    """The representer theorem, with a loss that is not quadratic. Centres elsewhere alone do worse."""
    rng, kernel = np.random.default_rng(0), WendlandC4(12) * WendlandC0(9)
    samples, further, y = rng.uniform(0, 10, (15, 2)), rng.uniform(0, 10, (25, 2)), rng.normal(size=15)

    def minimum(centres):
        reach, norm = kernel(samples, centres), kernel(centres, centres)

        def objective(c):
            root = np.hypot(reach @ c - y, 0.5)
            return root.sum() + 0.2 * c @ norm @ c, reach.T @ ((reach @ c - y) / root) + 0.4 * norm @ c

        return minimize(objective, np.zeros(len(centres)), jac=True, tol=1e-9)

    own, both = minimum(samples), minimum(np.concatenate([samples, further]))
    assert both.fun == pytest.approx(own.fun, abs=1e-9) and abs(both.x[15:]).max() < 1e-4
    assert minimum(further).fun > own.fun + 0.1
