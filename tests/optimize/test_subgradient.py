import numpy as np
import pytest
from sklearn.linear_model import Lasso

from kernatomy.geometry.grid import Grid
from kernatomy.kernels.stationary import WendlandC0, WendlandC4
from kernatomy.optimize.lbfgs import lbfgs
from kernatomy.optimize.proximal import l1_proximal
from kernatomy.optimize.subgradient import AdaptiveStep, minimum_norm_subgradient, orthant_projection, subgradient

GRID, KERNEL = Grid((8, 7)), WendlandC4(4) * WendlandC0(4)
POINTS = GRID.points().reshape(-1, 2)
K = KERNEL(POINTS, POINTS)
Y = np.sin(POINTS[:, 0]) * (POINTS[:, 1] > 2) + 0.1 * np.random.default_rng(0).normal(size=GRID.size)
CONVOLVE, ZERO = KERNEL.operator(GRID), np.zeros((1, GRID.size), np.float32)


def operator(c):
    return CONVOLVE(c.reshape(GRID.shape)).reshape(c.shape)


def squared(u):
    return float(((u - Y) ** 2).sum() / 2), (u - Y).astype(np.float32)


def lasso(matrix, target, l1):
    """scikit-learn's minimiser of ½‖matrix · c − target‖² + l1 · ‖c‖₁."""
    return Lasso(l1 / len(target), fit_intercept=False, tol=1e-12, max_iter=10**5).fit(matrix, target).coef_


def test_the_four_cases_of_equation_24():
    found = minimum_norm_subgradient(np.array([3.0, 3, -3, 3, 0.5]), np.array([1.0, -2, 0, 0, 0]), 1.0)
    assert found.tolist() == [4, 2, -2, 2, 0]


def test_a_coefficient_stops_at_zero():
    assert orthant_projection(np.array([-1.0, 2, -3, 4]), np.array([1.0, 1, 0, -1])).tolist() == [0, 2, -3, 0]


def test_the_step_shrinks_while_gradients_disagree_and_recovers_while_they_agree():
    step = AdaptiveStep(1.0, 20.0)
    step.update(0.0)
    assert step.length == pytest.approx(1)
    for _ in range(20):
        step.update(-1.0)
    assert step.length == pytest.approx(0.5)
    for _ in range(40):
        step.update(1.0)
    assert step.length == 1


def test_both_solvers_reach_the_ridge_solution():
    exact = np.linalg.solve(K + 0.3 * np.eye(len(K)), Y)
    best = squared(K @ exact)[0] + 0.15 * exact @ K @ exact
    for solver, iterations in ((lbfgs, 40), (subgradient, 1000)):
        solution = solver(squared, operator, ZERO, ridge=0.3, iterations=iterations, step=0.5)
        assert solution.history[-1] == pytest.approx(best, rel=1e-5)
        np.testing.assert_allclose(solution.coefficients[0], exact, atol=2e-3)


@pytest.mark.parametrize(("l1", "ridge"), [(0.1, 0.0), (0.3, 0.0), (0.1, 0.5)])
def test_both_solvers_agree_with_an_outside_lasso(l1, ridge):
    """The default's route to an l1 optimum is descent in the kernel's metric with its proximal step."""
    exact = lasso(np.concatenate([K, np.sqrt(ridge) * np.linalg.cholesky(K).T]), np.append(Y, 0 * Y), l1)
    paper = subgradient(squared, operator, ZERO, l1=l1, ridge=ridge, iterations=1500, step=0.5).coefficients[0]
    c, rate = ZERO.reshape(GRID.shape), 1 / (K.sum(1).max() + ridge)
    for _ in range(60):
        target = CONVOLVE(c - np.float32(rate) * (CONVOLVE(c) - Y.reshape(GRID.shape) + ridge * c).astype(np.float32))
        c = l1_proximal(target, np.ones(GRID.shape, bool), KERNEL.diagonalised(GRID), rate * l1, 60)

    def objective(c):
        return squared(K @ c)[0] + ridge / 2 * c @ K @ c + l1 * abs(c).sum()

    assert 0.2 < np.mean(exact == 0) < 0.9
    for found in (paper, c.ravel()):
        assert objective(found) == pytest.approx(objective(exact), rel=1e-4)
        np.testing.assert_allclose(found, exact, atol=5e-3)
    assert np.array_equal(paper == 0, exact == 0)


def test_random_samples_come_near_the_optimum():
    rng = np.random.default_rng(0)

    def estimate(u):
        drawn = 2 * (rng.random(u.shape) < 0.5).astype(np.float32)
        return float((drawn * (u - Y) ** 2).sum() / 2), drawn * squared(u)[1]

    exact = lasso(K, Y, 0.05)
    solution = subgradient(squared, operator, ZERO, l1=0.05, iterations=2000, step=0.2, estimate=estimate)
    assert solution.history[-1] < 1.05 * (squared(K @ exact)[0] + 0.05 * abs(exact).sum())


def test_the_threshold_enables_only_centres_with_a_greater_gradient():
    solution = subgradient(squared, operator, ZERO, iterations=20, step=0.5, threshold=1.0)
    assert np.array_equal(solution.coefficients[0] != 0, abs(K @ Y) > 1)


def test_a_penalty_above_every_gradient_leaves_zero():
    solution = subgradient(squared, operator, ZERO, iterations=20, step=0.5, l1=100.0)
    assert not solution.coefficients.any() and solution.history == [squared(ZERO)[0]]
