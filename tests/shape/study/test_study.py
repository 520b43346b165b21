"""Generated cohorts whose truth is known."""

import numpy as np
import pytest

from kernatomy import InputError
from kernatomy.shape.descriptors.protocol import HeatOptions
from kernatomy.shape.study.explain import feature_shares, portraits
from kernatomy.shape.study.methods import StudySettings
from kernatomy.shape.study.results import clearest, summarise
from kernatomy.shape.study.study import run_study

GROUPS = ["control", "patient"] * 16


@pytest.fixture(scope="module")
def draw(body):
    def masks(seed, controls, patients, count=32):
        random = np.random.default_rng(seed)
        return [body(random, **(patients if index % 2 else controls)) for index in range(count)]

    return masks


def study(cohort, scales=6, **settings):
    quick = {"folds": 4, "repeats": 1, "costs": (1.0,), "permutations": 200}
    return run_study(cohort, StudySettings(HeatOptions(scales=scales), **quick | settings))


def share_of_small_scales(results):
    return sum(scale["mean_fold_weight"] for scale in results["scales"][:3])


def test_fine_bumps_show_at_small_scales_and_in_the_right_structure(draw, cohort_of):
    found = study(cohort_of({"bumpy": draw(0, {}, {"bumps": 0.1}), "same": draw(1, {}, {})}, GROUPS))
    results = summarise(found)
    assert results["auc"] > 0.95 and results["p_beyond_volume"] < 0.01
    assert share_of_small_scales(results) > 0.5 and clearest(results["scales"]) in results["scales"][:2]
    assert results["structures"]["bumpy"]["p_value"] < 0.01 and results["structures"]["same"]["p_value"] > 0.1
    assert "in bumpy" in results["verdict"] and "by more than volume" in results["verdict"]

    # The voxels' pulls add up to the score's distance from the average subject's.
    machine, (control, patient) = found.model.machine, portraits(found, "bumpy")
    average = found.table[np.array([0])]
    average.values[:] = machine.scaling.centre
    distance = machine.scores(found.table)[patient.row, 1] - machine.scores(average)[0, 1]
    assert feature_shares(found, patient.row, 1).sum() == pytest.approx(distance, rel=0.02)
    assert control.pull.sum() < 0 < patient.pull.sum() == pytest.approx(distance, rel=0.2)


def test_elongation_shows_at_large_scales(draw, cohort_of):
    results = summarise(study(cohort_of({"mask": draw(2, {}, {"radii": (3.65, 6.6, 3.2)})}, GROUPS)))
    assert results["auc"] > 0.9 and results["volume_auc"] < 0.7
    assert share_of_small_scales(results) < 0.3
    assert clearest(results["scales"]) in results["scales"][3:]


def test_size_alone_is_not_called_shape(draw, cohort_of):
    results = summarise(study(cohort_of({"mask": draw(3, {}, {"radii": (4.4, 6.05, 3.85)})}, GROUPS)))
    assert results["volume_auc"] > 0.95 and results["p_value"] < 0.01 and results["p_beyond_volume"] > 0.05
    assert "not shown to be more than volume" in results["verdict"]


@pytest.mark.parametrize("spacing", [0.7, (1, 1, 2)])
def test_voxel_size_does_not_pose_as_shape(draw, cohort_of, spacing):
    shape = {"radii": (5, 7, 5)}
    masks = draw(4, shape, shape | {"spacing": spacing}, 48)
    results = summarise(study(cohort_of({"mask": masks}, ["a", "b"] * 24), scales=4))
    assert abs(results["auc"] - 0.5) < 0.2 and results["p_value"] > 0.05
    assert results["verdict"].startswith("No difference")


def test_a_site_effect_is_regressed_out_or_joins_as_a_kernel(draw, cohort_of):
    masks, site = draw(5, {}, {"bumps": 0.12}, 48), np.array(["north", "south"] * 24)
    groups = np.where((site == "south") ^ (np.arange(48) < 10), "patient", "control")
    assert summarise(study(cohort_of({"mask": masks}, groups), scales=3))["p_value"] < 0.01
    adjusted = cohort_of({"mask": masks}, groups, covariates={"site": site})
    regressed, joined = (summarise(study(adjusted, scales=3, regress=regress)) for regress in (True, False))
    assert regressed["p_value"] > 0.05 and regressed["auc"] < 0.68
    assert joined["p_value"] == regressed["p_value"] and joined["volume_auc"] > 0.68


def test_an_odd_mask_is_listed(draw, body, cohort_of):
    masks = draw(6, {}, {}, 16)
    masks[5] = body(np.random.default_rng(0), (1.5, 12, 2))
    assert summarise(study(cohort_of({"mask": masks}, GROUPS[:16]), scales=3))["outliers"][0]["name"] == "s5"


def test_ties_and_identical_masks_make_units(draw, cohort_of):
    masks = draw(7, {}, {}, 4)
    cohort = cohort_of({"mask": [*masks, masks[1]]}, "aabbb", ties=[list("xxyzw")])
    assert cohort.units().tolist() == [0, 0, 1, 2, 0]


@pytest.mark.parametrize(
    ("groups", "covariates", "settings", "words"),
    [
        ("aaaaaa", {}, {}, "two groups"),
        ("aaaabb", {}, {}, "fewer in 'b'"),
        ("aaabbb", {"site": np.array(list("xxxyyy"))}, {}, "tell every subject's group"),
        ("aaabbb", {}, {"positive": "c"}, "not one of"),
        ("aaabbb", {}, {"folds": 1}, "folds is 1"),
    ],
)
def test_a_study_that_cannot_be_done_is_refused(draw, cohort_of, groups, covariates, settings, words):
    with pytest.raises(InputError, match=words):
        study(cohort_of({"mask": draw(8, {}, {}, 6)}, groups, covariates=covariates), **settings)
