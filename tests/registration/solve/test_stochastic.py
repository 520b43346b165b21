from dataclasses import replace

import numpy as np
import pytest

from kernatomy import register
from kernatomy.geometry.image import Image
from kernatomy.io.transforms.saved import read_transform, write_transform
from kernatomy.kernels.nonstationary import Directional
from kernatomy.kernels.stationary import WendlandC4
from kernatomy.registration.quality.landmarks import landmark_errors
from kernatomy.registration.settings import Settings
from kernatomy.registration.solve.stochastic import draw
from kernatomy.synthetic.phantom import Phantom

CHEST = Phantom((90, 70), sliding=False, descent=10)
FIXED, MOVING, LANDMARKS = CHEST.image(0), CHEST.image(0.5), CHEST.landmarks()
PAPER = Settings.preset("paper")


def run(fixed=FIXED, moving=MOVING, level=None, **keywords):
    levels = [replace(own, **{"iterations": 120, "samples": 1500} | (level or {})) for own in PAPER.levels[:2]]
    return register(fixed, moving, preset=PAPER, levels=levels, **keywords).transform


def share_of_error_left(transform):
    errors = landmark_errors(transform, LANDMARKS)
    return errors.after.mean() / errors.before.mean()


def test_the_preset_has_the_settings_of_section_3_2():
    assert [(level.centres, level.samples, level.l1, level.ridge, level.spacing) for level in PAPER.levels] == [
        (16, 7000, 0.01, 0, 0),
        (11, 16000, 0.005, 0, 0),
        (5, 112000, 0.001, 0, 0),
    ]
    assert (PAPER.loss, PAPER.solver, PAPER.size) == ("squared", "subgradient", 0)


def test_every_sample_is_as_likely_as_any_other():
    rng = np.random.default_rng(0)
    draws = np.array([draw(50, 7, rng) for _ in range(3000)])
    assert (np.diff(draws) >= 0).all()
    np.testing.assert_allclose(np.bincount(draws.ravel()), 3000 * 7 / 50, rtol=0.2)


def test_a_known_motion_is_found_and_the_seed_decides_the_result():
    first, again, other = run(), run(), run(seed=1)
    assert max(share_of_error_left(first), share_of_error_left(other)) < 0.3
    assert np.array_equal(first(LANDMARKS.fixed), again(LANDMARKS.fixed))
    assert not np.array_equal(first(LANDMARKS.fixed), other(LANDMARKS.fixed))


@pytest.mark.parametrize("setting", ["l1", "threshold"])
def test_the_penalty_and_the_threshold_make_zeros_whatever_the_unit_of_the_images(setting):
    def kept(value, factor=1.0):
        images = [Image(factor * image.data, image.grid) for image in (FIXED, MOVING)]
        transform = run(*images, level={setting: value, "samples": 0, "iterations": 30})
        return np.count_nonzero(transform.transform.levels[0].coefficients)

    assert 0 < kept(30) < 0.7 * kept(0)
    assert kept(30, 1e-3) == pytest.approx(kept(30), rel=0.05)


@pytest.mark.parametrize("solver", ["subgradient", "lbfgs"])
@pytest.mark.parametrize("kind", ["weights", "directional", "regions"])
def test_varying_kernels_work_with_both_solvers_and_are_saved(solver, kind, tmp_path):
    matrices = Image(np.where(FIXED.data[..., None, None] < -500, np.diag([1.0, 2]), np.eye(2)), FIXED.grid)
    keywords = {
        "weights": {"weights": "auto"},
        "directional": {"kernel": Directional(WendlandC4(44), matrices)},
        "regions": {"weights": "auto", "regions": CHEST.regions()},
    }
    transform = run(
        level={"ridge": 0.05, "iterations": 25, "l1": 0, "samples": 0, "step": 0} if solver == "lbfgs" else None,
        solver=solver,
        **keywords[kind],
    )
    assert share_of_error_left(transform) < 0.5
    write_transform(transform, tmp_path / "t.npz")
    np.testing.assert_allclose(
        read_transform(tmp_path / "t.npz")(LANDMARKS.fixed), transform(LANDMARKS.fixed), atol=1e-4
    )
