import numpy as np
import pytest

import kernatomy as ka
from tests.registration.moves import errors, moved, rigid

PHANTOM = ka.Phantom((144, 112), sliding=False)
SCANS, MARKS = (PHANTOM.image(), PHANTOM.image(0.5)), PHANTOM.landmarks()


@pytest.fixture(scope="module")
def result():
    return ka.register(*SCANS)


def test_the_radius_holds_the_error_and_is_saved_with_the_verdict(result, tmp_path):
    ka.write_transform(result.transform, tmp_path / "transform.npz")
    saved = ka.read_transform(tmp_path / "transform.npz")
    radius = saved.radius_at(MARKS.fixed)
    assert saved.verdict == "ok"
    assert np.array_equal(radius, result.transform.radius_at(MARKS.fixed))
    assert (errors(saved, MARKS.fixed, MARKS.moving) < radius).mean() > 0.9
    assert np.median(radius) < 2 * PHANTOM.grid.spacing.max()


def test_the_radius_is_wide_where_the_images_show_nothing(result):
    def hidden(points):
        return np.linalg.norm(points - [80, -10], axis=-1) < 35

    scans = [ka.Image(np.where(hidden(scan.grid.points()), -800, scan.data), scan.grid) for scan in SCANS]
    points = MARKS.fixed[np.linalg.norm(MARKS.fixed - [80, -10], axis=-1) < 20]
    assert np.median(ka.register(*scans).transform.radius_at(points) / result.transform.radius_at(points)) > 1.3


@pytest.mark.parametrize("shift", [12, 40])
def test_a_wrong_transform_from_elsewhere_is_not_ok(result, shift):
    wrong = ka.Chain((result.transform, ka.Affine(rigid(2, 0, shift))))
    quality = ka.assess(wrong, fixed=SCANS[0], moving=SCANS[1])
    assert quality.verdict != "ok"
    assert quality.measured.inverse.median == pytest.approx(shift, rel=0.2)


def test_a_failure_for_want_of_the_search_is_not_ok():
    matrix = rigid(2, 180, 0)
    result = ka.register(SCANS[0], moved(SCANS[1], matrix), start="none")
    assert errors(result.transform, MARKS.fixed, ka.Affine(matrix)(MARKS.moving)).mean() > 50
    assert result.verdict == "failed"


def test_the_worst_label_counts_and_a_lone_one_is_named(result):
    fixed, moving = PHANTOM.labels(), PHANTOM.labels(0.5)
    fixed.data[70:73, 20:23], moving.data[70:73, 40:43], fixed.data[70:73, 60:63] = 7, 7, 8
    reasons = ka.assess(result, labels=(fixed, moving)).reasons
    assert any("Label 7" in reason for reason in reasons)
    assert any("8 (fixed)" in reason for reason in reasons)


def test_without_the_check_there_is_no_radius_and_no_verdict():
    result = ka.register(*SCANS, check=False)
    assert (result.verdict, result.transform.radius) == (None, None)
