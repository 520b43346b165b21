import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

import kernatomy as ka


def problem(seed, rows=60, columns=8):
    """Only the first two columns matter."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns))
    y = np.where(x[:, 0] + x[:, 1] ** 2 + 0.3 * random.normal(size=rows) > 1, 1, -1)
    return np.array(
        [rbf_kernel(x[:, [column]], gamma=gamma) for column in range(columns) for gamma in (0.1, 0.5, 1)]
    ), y


def libsvm(grams, y, weights, cost, **options):
    """The machine, and its relative duality gap."""
    machine = SVC(C=cost, kernel="precomputed", tol=1e-6).fit(np.tensordot(weights, grams, 1), y, **options)
    dual = np.zeros(len(y))
    dual[machine.support_] = machine.dual_coef_[0]
    norms = grams @ dual @ dual
    return machine, (norms.max() - weights @ norms) / (2 * abs(dual).sum() - weights @ norms)


@pytest.mark.parametrize(("seed", "cost"), [(0, 0.1), (1, 1), (2, 10), (3, 100)])
def test_all_solvers_reach_one_optimum_and_libsvm_confirms_the_gap(seed, cost):
    grams, y = problem(seed)
    fits = [ka.fit_mkl(grams, y, cost, 0.005, solver=name) for name in ("newton", "simplemkl", "group-lasso")]
    for fit in fits:
        assert fit.weights.min() >= 0 and fit.weights.sum() == pytest.approx(1)
        assert libsvm(grams, y, fit.weights, cost)[1] <= 0.005
        assert fit.objective == pytest.approx(fits[0].objective, rel=0.005)
    assert fits[0].weights[:6].sum() > 0.5
    assert fits[0].svm_solves <= min(fit.svm_solves for fit in fits[1:])


@pytest.mark.parametrize("cost", [0.001, 1, 50])
def test_scores_are_libsvms_with_a_cost_for_each_row(cost):
    grams, y = problem(4)
    balance = len(y) / 2 / np.where(y > 0, np.sum(y > 0), np.sum(y < 0))
    fit = ka.fit_mkl(grams, y, cost * balance, 1e-4)
    machine, _ = libsvm(grams, y, fit.weights, cost, sample_weight=balance)
    scores, expected = fit.decision_function(grams), machine.decision_function(np.tensordot(fit.weights, grams, 1))
    if cost < 0.01:  # every row is at its bound, where any bias in a range is optimal; ours is the middle
        assert abs(scores).max() < 0.05
        scores, expected = scores - scores.mean(), expected - expected.mean()
    np.testing.assert_allclose(scores, expected, atol=2e-3)


@pytest.mark.parametrize("solver", ["newton", "simplemkl", "group-lasso"])
def test_single_repeated_and_blank_kernels(solver):
    grams, y = problem(5)
    alone = ka.fit_mkl(grams[:1], y, solver=solver)
    crowded = ka.fit_mkl([grams[0], grams[0], 0 * grams[0]], y, solver=solver)
    assert crowded.objective == pytest.approx(alone.objective, rel=0.01)
    assert ka.fit_mkl(0 * grams[:2], y, solver=solver).gap == 0


def test_bad_input_is_refused():
    grams, y = problem(6)
    broken = grams.copy()
    broken[-1, 3, 7] = broken[-1, 7, 3] = np.nan
    for arguments, words in [
        ((grams, y > 0), r"-1 and \+1"),
        ((grams[0], y), "shape"),
        ((grams, y, -1), "positive"),
        ((grams, y, 1, 0), "gap"),
        ((broken, y), "NaN"),
    ]:
        with pytest.raises(ka.InputError, match=words):
            ka.fit_mkl(*arguments)
    with pytest.raises(ka.InputError, match="shape"):
        ka.fit_mkl(grams, y).decision_function(grams[:, :, :5])


@pytest.mark.parametrize("solver", ["newton", "simplemkl"])
def test_kernels_of_low_rank_do_not_stall_a_solver(solver):
    for seed in range(40):
        random = np.random.default_rng(seed)
        x, y = random.integers(0, 3, (14, 24, 2)) * 1.0, np.tile([1, -1], 12)
        x[0, :, 0] += 4 * y * (seed % 2)
        assert ka.fit_mkl(x @ x.transpose(0, 2, 1), y, 10 ** (seed % 3), solver=solver).gap <= 0.01
