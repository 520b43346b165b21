import numpy as np
import pytest

import kernatomy as ka
from kernatomy.optimize.lbfgs import lbfgs


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("memory", [1, 3, 6])
def test_solves_weighted_kernel_ridge_regression_with_one_product_an_iteration(seed, memory):
    rng = np.random.default_rng(seed)
    points, target, weights = 10 * rng.random((40, 2)), rng.normal(size=40), 0.5 + rng.random(40)
    gram, products = ka.WendlandC2(5)(points, points), []

    def operator(c):
        products.append(c)
        return gram @ c

    def data_term(u):
        return weights @ (u - target) ** 2 / 2, weights * (u - target)

    found = lbfgs(data_term, operator, np.zeros(40), ridge=0.3, iterations=60, step=1, memory=memory)
    np.testing.assert_allclose(found.values, gram @ np.linalg.solve(gram + np.diag(0.3 / weights), target), atol=1e-4)
    np.testing.assert_allclose(found.values, gram @ found.coefficients, atol=1e-9)
    assert (np.diff(found.history) < 0).all()
    assert len(products) <= len(found.history)
