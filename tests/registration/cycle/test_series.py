import numpy as np
import pytest

import kernatomy as ka
from kernatomy import register_series
from kernatomy.synthetic.phantom import Phantom

PHANTOM = Phantom((144, 112), noise=5)
PHASES = [0.75, 0.25, 0.5]  # out of order


@pytest.fixture(scope="module")
def cycle():
    return register_series(PHANTOM.image(), [PHANTOM.image(phase) for phase in PHASES], regions=PHANTOM.regions())


def true_paths(points):
    return np.stack([PHANTOM.move(points, phase) for phase in (0, *PHASES)])


def test_trajectories_follow_the_true_motion(cycle):
    points = PHANTOM.landmarks().fixed
    assert cycle.verdict == "ok"
    assert np.linalg.norm(cycle.trajectories(points) - true_paths(points), axis=-1).mean(1).max() < 0.8
    np.testing.assert_allclose(cycle.mean_motion(points), cycle.trajectories(points).mean(0), atol=0.05)


def test_the_mid_position_is_half_a_breath(cycle):
    half = Phantom(PHANTOM.shape, descent=PHANTOM.descent / 2, noise=0).image(0.5).data  # the phases' mean depth
    errors = [abs(image.data - half)[:, 10:-10].mean() for image in (cycle.mid_position(), cycle.reference)]
    assert errors[0] < errors[1] / 5


def test_ventilation_is_the_true_gain_in_volume(cycle):
    marks = PHANTOM.landmarks()
    lung = marks.fixed[np.array(marks.groups) == "lung"]
    slopes = np.stack([PHANTOM.move(lung + step) - PHANTOM.move(lung) for step in 1e-3 * np.eye(2)], -1) / 1e-3
    found = cycle.ventilation().data[*np.rint(PHANTOM.grid.to_index(lung)).astype(int).T]
    assert cycle.extremes == (0, 3)
    assert found.mean() == pytest.approx(np.linalg.det(slopes).mean() - 1, abs=0.015)


def test_phases_share_their_regions():
    cycle = register_series(PHANTOM.image(), [PHANTOM.image(0.3), PHANTOM.image(0.5)])
    first, second = (transform.transform.regions.on(PHANTOM.grid).data for transform in cycle.transforms)
    np.testing.assert_array_equal(first, second)


def test_a_failed_phase_spoils_nothing_else():
    stray = ka.Image(np.random.default_rng(0).normal(0, 300, PHANTOM.shape), PHANTOM.grid)
    clean, mixed = (register_series(PHANTOM.image(), [PHANTOM.image(0.5), *extra]) for extra in ([], [stray]))
    assert [quality.verdict for quality in mixed.qualities] == [clean.verdict, "failed"]
    assert np.isnan(mixed.trajectories([[0, 0]])[2]).all()
    np.testing.assert_array_equal(mixed.mid_position().data, clean.mid_position().data)


def test_composed_motions_have_a_mean_too():
    cycle = register_series(PHANTOM.image(), [PHANTOM.image(0.5)], preset="smooth")
    points = PHANTOM.landmarks().fixed
    assert np.abs(cycle.mean_motion(points) - cycle.trajectories(points).mean(0)).mean() < 0.05


def test_a_phase_in_which_the_patient_moved_spoils_no_other():
    grid, marks = PHANTOM.grid, PHANTOM.landmarks()
    shifted = ka.Image(PHANTOM.image().data, ka.Grid(grid.shape, grid.spacing, np.add(grid.origin, [0, 20])))
    breath, move = register_series(PHANTOM.image(), [PHANTOM.image(0.5), shifted]).transforms
    assert np.linalg.norm(breath(marks.fixed) - marks.moving, axis=1).mean() < 0.8
    assert abs(move(marks.fixed) - marks.fixed - [0, 20]).max() < 0.2
