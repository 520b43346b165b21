import numpy as np
import pytest
from scipy import ndimage
from sklearn.linear_model import Lasso

import kernatomy as ka
from kernatomy.optimize.proximal import l1_proximal, repaired

GRID = ka.Grid((14, 11), (2, 3))
KERNEL = 0.8 * ka.WendlandC2(12) + 0.2 * ka.WendlandC0(9)


def problem(seed):
    rng = np.random.default_rng(seed)
    return ndimage.gaussian_filter(8 * rng.normal(size=GRID.shape), 2).astype("f"), rng.random(GRID.shape) < 0.8


@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_a_lasso_solver(seed):
    target, active = problem(seed)
    points = GRID.points()[active]
    root = np.linalg.cholesky(KERNEL(points, points))
    lasso = Lasso(0.2 / len(points), fit_intercept=False, tol=1e-10, max_iter=100_000)
    expected = lasso.fit(root.T, np.linalg.solve(root, target[active])).coef_
    found = l1_proximal(target, active, KERNEL.diagonalised(GRID), 0.2, 400)
    np.testing.assert_allclose(found[active], expected, atol=2e-3)
    assert not found[~active].any()


@pytest.mark.parametrize("seed", range(5))
def test_repair_reaches_the_limit_from_a_poor_start(seed):
    (target, active), gram = problem(seed), KERNEL.diagonalised(GRID)
    found = repaired(l1_proximal(target, active, gram, 0.15, 2), target, active, gram, 0.05, 0.2)
    assert abs(gram(found) - target)[active].max() <= 0.2001
    assert not found[~active].any()
