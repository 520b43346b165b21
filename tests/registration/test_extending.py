"""A user's own kernel, loss and term."""

import numpy as np
import pytest

import kernatomy as ka
from kernatomy.registration.objective import losses

PHANTOM = ka.Phantom((96, 76), sliding=False, descent=12)
PAIR, MARKS = (PHANTOM.image(0), PHANTOM.image(0.5)), PHANTOM.landmarks()


class Matern(ka.Kernel):
    support = 200.0

    def __init__(self, stationary):
        self._stationary = stationary

    @property
    def stationary(self):
        return self._stationary

    def __call__(self, x, y):
        r = np.linalg.norm(np.asarray(x)[:, None] - np.asarray(y), axis=-1) / 10
        return (1 + r) * np.exp(-r)


@pytest.mark.parametrize("sparsity", [0, "auto"])
@pytest.mark.parametrize("stationary", [False, True])
def test_a_kernel_of_the_users_own_registers_and_is_saved(stationary, sparsity, tmp_path):
    transform = ka.register(*PAIR, kernel=Matern(stationary), sparsity=sparsity).transform
    assert ka.landmark_errors(transform, MARKS).after.mean() < 1
    ka.write_transform(transform, tmp_path / "t.npz")
    np.testing.assert_allclose(ka.read_transform(tmp_path / "t.npz")(MARKS.fixed), transform(MARKS.fixed), atol=1e-4)


def test_it_stretches_and_its_operator_is_its_gram_matrix():
    kernel, lattice = (2 * Matern(False)).stretched(3), ka.Grid((6, 5), 11)
    points, c = lattice.points().reshape(-1, 2), np.random.default_rng(0).random((6, 5), np.float32)
    gram = 2 * Matern(False)(points / 3, points / 3)
    np.testing.assert_allclose(kernel.operator(lattice)(c).ravel(), gram @ c.ravel(), rtol=1e-4)


def test_a_kernel_that_varies_by_place_is_refused():
    class Linear(Matern):
        def __call__(self, x, y):
            return np.asarray(x) @ np.asarray(y).T

    with pytest.raises(ka.InputError, match="more than x − y"):
        ka.register(*PAIR, kernel=Linear(False))


def test_a_term_joins_the_objective():
    def hold_still(problem):
        return lambda u: (1e3 * (u * u).sum(), 2e3 * u)

    moved = ka.register(*PAIR, terms=[hold_still], start="none").transform(MARKS.fixed) - MARKS.fixed
    assert abs(moved).max() < 0.5


def test_a_loss_is_one_file(tmp_path, monkeypatch):
    text = "from kernatomy.registration.objective.loss import Loss, gradients\nLOSS = Loss(gradients, 0.1, 25.0, True)"
    (tmp_path / "slopes.py").write_text(text)
    monkeypatch.setattr(losses, "__path__", [*losses.__path__, str(tmp_path)])
    errors = ka.landmark_errors(ka.register(*PAIR, loss="slopes"), MARKS)
    assert errors.after.mean() < 0.3 * errors.before.mean()
