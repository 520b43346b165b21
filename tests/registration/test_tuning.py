import numpy as np
import pytest

from kernatomy import Level
from kernatomy.errors import InputError
from kernatomy.registration.settings import Settings
from kernatomy.registration.tuning import Tuning, candidates

BASE = Settings((Level("WendlandC2(10) + WendlandC0(4)", 5, 7, ridge=0.3),))


def test_factors_scale_the_levels_and_the_untuned_settings_come_first_and_once():
    found = candidates(BASE, {"radius": [2, 1], "iterations": [0.5, 1], "loss": ["auto", "mind"]})
    assert len(found) == 8 and (found[0].name, found[0].settings) == ("untuned", BASE)
    assert found[1].settings.levels == (Level("WendlandC2(20) + WendlandC0(8)", 5, 4, ridge=0.3),)
    assert found[2].name == "radius × 2, iterations × 0.5, loss = mind"


@pytest.mark.parametrize(
    ("trials", "words"),
    [
        ({"radios": [1]}, "no setting 'radios'"),
        ({"ridge": ["much"]}, "takes factors"),
        ({"l1": [2]}, "0 at every level"),
        ({"loss": ["best"]}, "choose from"),
        ({"ridge": range(20), "radius": range(1, 21)}, "400 combinations"),
    ],
)
def test_bad_trials_are_named(trials, words):
    with pytest.raises(InputError, match=words):
        candidates(BASE, trials)


def test_a_subject_has_no_say_in_the_settings_that_score_it():
    tried, errors = candidates(BASE, {"ridge": [2]}), np.array([[5.0, 5, 1], [1, 1, 2]])
    assert Tuning(tried, errors, ["a", "a", "b"]).left_out.tolist() == [5, 5, 2]
    for subjects in (["a", "b", "c"], ["a"] * 3, [""] * 3):
        assert Tuning(tried, errors, subjects).left_out.tolist() == [1, 1, 2]
    assert Tuning(tried, errors, ["a", "a", "b"]).best is tried[1]
