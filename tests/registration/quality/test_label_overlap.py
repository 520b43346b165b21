import numpy as np
import pytest
import SimpleITK as sitk

import kernatomy as ka
from kernatomy.registration.quality.labels import label_scores

GRID = ka.Grid((30, 24, 20), (1, 2, 3))
IDENTITY = ka.Affine(np.eye(4))


def labels(**boxes):
    data = np.zeros(GRID.shape, np.int32)
    for name, box in boxes.items():
        data[box] = int(name[1:])
    return ka.Image(data, GRID)


def test_slabs_have_their_known_overlap_and_distance():
    fixed, moving = labels(n16777217=np.s_[:, 4:14], n2=np.s_[:, 20:]), labels(n16777217=np.s_[:, 7:17])
    shift = np.eye(4)
    shift[1, 3] = 4
    lone, score = sorted(label_scores(ka.Affine(shift), fixed, moving, GRID), key=lambda score: score.label)
    assert (lone.label, lone.only_in) == (2, "fixed")
    assert (score.label, score.dice_before, score.dice) == (16777217, 0.7, 0.9)
    assert (score.mean_distance, score.hausdorff_95, score.hausdorff) == (2, 2, 2)


def test_dice_and_hausdorff_agree_with_simpleitk():
    fixed, moving = labels(n1=np.s_[5:20, 4:14, 3:9]), labels(n1=np.s_[8:26, 6:13, 5:14])
    images = [sitk.GetImageFromArray(image.data.T) for image in (fixed, moving)]
    for image in images:
        image.SetSpacing(GRID.spacing.tolist())
    overlap, distance = sitk.LabelOverlapMeasuresImageFilter(), sitk.HausdorffDistanceImageFilter()
    overlap.Execute(*images)
    distance.Execute(*images)
    [score] = label_scores(IDENTITY, fixed, moving, GRID)
    assert score.dice == pytest.approx(overlap.GetDiceCoefficient())
    assert score.hausdorff == pytest.approx(distance.GetHausdorffDistance())


def test_a_label_that_leaves_the_image_has_no_distance():
    away = np.eye(4)
    away[0, 3] = 500
    [score] = label_scores(ka.Affine(away), labels(n1=np.s_[5:9]), labels(n1=np.s_[5:9]), GRID)
    assert (score.dice, score.hausdorff) == (0, None)


@pytest.mark.parametrize(
    ("other", "words"),
    [(labels(n2=np.s_[:3]), "no label in common"), (ka.Image(np.full(GRID.shape, 0.5), GRID), "not a label")],
)
def test_unfit_maps_are_refused(other, words):
    with pytest.raises(ka.InputError, match=words):
        ka.assess(IDENTITY, fixed=other, moving=other, labels=(labels(n1=np.s_[:3]), other))
