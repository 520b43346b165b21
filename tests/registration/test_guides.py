import numpy as np
import pytest
import SimpleITK as sitk

import kernatomy as ka
from kernatomy.geometry.rotations import rigid_fit
from kernatomy.registration.start.matching import through
from tests.registration.moves import errors, moved, rigid

PHANTOM = ka.Phantom((144, 112))
SCANS, MARKS = (PHANTOM.image(), PHANTOM.image(0.5)), PHANTOM.landmarks()


def blank(phantom, phase, radius=45):
    """A scan without any texture in a ball of the lung, so that only guides can say how that moves."""
    image = phantom.image(phase)
    hidden = np.linalg.norm(image.grid.points() - [80, -30], axis=-1) < radius
    return ka.Image(np.where(hidden, -800, image.data), image.grid)


@pytest.mark.parametrize("shape", [(144, 112), (48, 36, 38)])
def test_guide_landmarks_land_on_their_partners_and_leave_the_rest(shape):
    phantom = ka.Phantom(shape)
    marks, scans = phantom.landmarks(), (phantom.image(), phantom.image(0.5))
    points, targets = marks.fixed[:3], marks.moving[:3] + 3
    free, guided = ka.register(*scans), ka.register(*scans, guide_landmarks=(points, targets))
    far = np.linalg.norm(marks.fixed[:, None] - points, axis=-1).min(1) > 60
    assert errors(guided.transform, points, targets).max() < 0.2
    before, after = (errors(r.transform, marks.fixed[far], marks.moving[far]).mean() for r in (free, guided))
    assert after < before + 0.1


def test_guides_do_not_score():
    guided = ka.register(*SCANS, guide_landmarks=(MARKS.fixed[:5], MARKS.moving[:5]))
    figures = ka.assess(guided, landmarks=MARKS).measured
    assert (figures.guides.left_out, figures.guides.landmarks.count) == (5, 5)
    assert figures.landmarks.count == len(MARKS.fixed) - 5


def test_guide_landmarks_overrule_a_wrong_pose():
    image = SCANS[0]
    symmetric = ka.Image(image.data + image.data[::-1, ::-1], image.grid)  # a half turn leaves it as it is
    result = ka.register(symmetric, symmetric, guide_landmarks=(MARKS.fixed[::300], -MARKS.fixed[::300]))
    assert errors(result.transform, MARKS.fixed, -MARKS.fixed).mean() < 0.5


def test_a_correction_mends_one_region_and_changes_nothing_far_from_it():
    first = ka.register(*SCANS, regions=PHANTOM.regions()).transform
    middle, points = np.array([80.0, -20]), PHANTOM.grid.points()
    bump = np.exp(-((points - middle) ** 2).sum(-1, keepdims=True) / 2 / 18**2) * [0, 12]
    spoilt = through(points, first(points) + bump, PHANTOM.grid, np.eye(3))
    distances = np.linalg.norm(MARKS.fixed - middle, axis=1)
    guides, near, far = np.argsort(distances)[:12:4], distances < 25, distances > 120
    mended = ka.register(*SCANS, initial=spoilt, guide_landmarks=(MARKS.fixed[guides], MARKS.moving[guides])).transform
    before, after = (errors(t, MARKS.fixed[near], MARKS.moving[near]).mean() for t in (spoilt, mended))
    assert after < 1 and before > 6
    deep = far & (np.array(MARKS.groups) == "lung")
    assert errors(mended, MARKS.fixed[deep], spoilt(MARKS.fixed[deep])).mean() < 0.3


def test_our_own_transform_is_kept_exactly_far_from_a_correction():
    first, point = ka.register(*SCANS).transform, MARKS.fixed[:1]
    second = ka.register(*SCANS, initial=first, guide_landmarks=(point, MARKS.moving[:1] + 2)).transform
    far = MARKS.fixed[np.linalg.norm(MARKS.fixed - point, axis=1) > 100]
    assert errors(second, far, first(far)).max() < 0.01


def test_another_tools_transform_is_continued(tmp_path):
    matrix = rigid(2, 25, 300)
    rough = sitk.AffineTransform(matrix[:2, :2].ravel().tolist(), (matrix[:2, 2] + 4).tolist())
    sitk.WriteTransform(rough, tmp_path / "rough.tfm")
    smooth = ka.Phantom(PHANTOM.shape, sliding=False, descent=8)
    marks = smooth.landmarks()
    result = ka.register(smooth.image(), moved(smooth.image(0.5), matrix), initial=tmp_path / "rough.tfm")
    assert errors(result.transform, marks.fixed, ka.Affine(matrix)(marks.moving)).mean() < 0.6
    assert result.verdict == "ok"


def test_guide_labels_align_a_structure_that_the_images_do_not_show():
    points = PHANTOM.grid.points()
    discs = [ka.Image(np.linalg.norm(points - at, axis=-1) < 18, PHANTOM.grid) for at in ([80, -34], [88, -24])]
    scans = blank(PHANTOM, 0), blank(PHANTOM, 0)
    quality = ka.assess(ka.register(*scans, guide_labels=discs), labels=discs)
    (score,) = quality.measured.labels
    assert score.guided and score.dice_before < 0.6 and score.dice > 0.93
    assert quality.measured.jacobian.folded_share == 0
    assert "dice" not in [check.name for check in quality.checks]


@pytest.mark.parametrize("shape", [(144, 112), (48, 36, 38)])
def test_each_part_kept_rigid_moves_as_one_body(shape):
    phantom = ka.Phantom(shape, sliding=False, descent=30)
    points, scans = phantom.grid.points(), (phantom.image(), phantom.image(0.5))
    parts = [np.linalg.norm(points - x * np.eye(len(shape))[0], axis=-1) < 25 for x in (-80, 80)]
    kept = ka.register(*scans, keep_rigid=parts[0] | parts[1]).transform
    for inside in (points[part] for part in parts):
        truth = phantom.move(inside)
        assert errors(ka.Affine(rigid_fit(inside, truth)), inside, truth).max() > 2
        assert errors(ka.Affine(rigid_fit(inside, kept(inside))), inside, kept(inside)).max() < 0.01
        assert errors(kept, inside, truth).mean() < 3


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"guide_landmarks": ([[0, 900]], [[0, 0]])}, "outside their scan"),
        ({"guide_landmarks": ([[0, 0, 0]], [[0, 0, 0]])}, "3-D"),
        ({"keep_rigid": np.zeros(PHANTOM.shape)}, "empty"),
        ({"guide_labels": (np.ones(PHANTOM.shape), np.full(PHANTOM.shape, 2))}, "no label in common"),
        ({"guide_landmarks": MARKS, "preset": "rigid"}, "rigid registration takes no"),
    ],
)
def test_unfit_guides_are_refused(options, words):
    with pytest.raises(ka.InputError, match=words):
        ka.register(*SCANS, **options)
