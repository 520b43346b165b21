import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import kernatomy as ka
from kernatomy import assess
from kernatomy.geometry.transform import Deformation
from kernatomy.registration.prepare.scans import prepare
from kernatomy.synthetic.phantom import Phantom

PHANTOM = Phantom((120, 96))


@pytest.fixture(scope="module")
def result():
    return ka.register(PHANTOM.image(), PHANTOM.image(0.5), regions=PHANTOM.regions())


def noise(shape, width, seed):
    return ka.Image(ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), width), ka.Grid(shape, 3))


def with_motion(result, transform):
    return replace(result, transform=replace(result.transform, transform=transform))


def verdicts(quality):
    return {check.name: check.verdict for check in quality.checks}


def test_a_good_registration_passes_every_check(result):
    quality = assess(result, landmarks=PHANTOM.landmarks(), labels=(PHANTOM.labels(), PHANTOM.labels(0.5)))
    assert (quality.verdict, quality.reasons) == ("ok", [])
    assert {"landmarks", "dice", "surface", "consistency"} <= verdicts(quality).keys()
    assert quality.figures["agreement"]["after"] > quality.figures["agreement"]["before"] + 0.1
    assert 0.01 < quality.figures["inverse"]["median"] < PHANTOM.grid.spacing.max()  # an independent way back
    assert json.loads(json.dumps(quality.figures, allow_nan=False)) == quality.figures


@pytest.mark.parametrize(
    ("fixed", "moving"),
    [
        (noise((96, 96), 0, 0), noise((96, 96), 0, 1)),
        (noise((96, 96), 2, 0), noise((96, 96), 2, 1)),
        (noise((32, 32, 32), 2, 0), noise((32, 32, 32), 2, 1)),
        (PHANTOM.image(), noise((120, 96), 2, 0)),
    ],
    ids=["white noise", "smooth noise", "smooth noise in 3-D", "chest and noise"],
)
def test_unrelated_images_fail(fixed, moving):
    quality = assess(ka.register(fixed, moving))
    assert quality.verdict == "failed"
    assert quality.reasons


@pytest.mark.parametrize("part", ["fixed", "moving", "fixed_mask"])
def test_a_small_part_of_the_body_is_judged_by_itself(part):
    phantom, box = Phantom((240, 192), descent=6), np.s_[45:95, 60:120]
    mask = np.zeros(phantom.shape, bool)
    mask[box] = True
    images = {"fixed": phantom.image(), "moving": phantom.image(0.5)}
    images[part] = images[part][box] if part in images else ka.Image(mask, phantom.grid)
    quality = assess(ka.register(**images, start="none", sliding=False))
    assert quality.verdict == "ok"
    assert (quality.figures["agreement"]["seen"] < 0.2) == (part == "moving")


def test_an_image_agrees_with_itself_and_with_its_negative():
    image = PHANTOM.image()
    result = ka.register(image, image)
    negative = prepare(ka.Image(-image.data, image.grid))
    for pair in (result.pair, replace(result.pair, moving=negative)):
        assert assess(replace(result, pair=pair)).figures["agreement"]["after"] > 0.97


def test_the_jacobian_and_folds_have_their_true_values(result):
    grid = PHANTOM.grid
    field = np.zeros((*grid.shape, 2), np.float32)
    field[..., 1] = -1.5 * np.clip(grid.points()[..., 1], 0, 28)  # turns over a tenth of the height
    quality = assess(with_motion(result, Deformation.from_field(ka.Image(field, grid))))
    jacobian = quality.figures["jacobian"]
    assert (jacobian["minimum"], jacobian["median"]) == pytest.approx((-0.5, 1), abs=1e-4)
    assert jacobian["folded_share"] == pytest.approx(0.1, abs=0.012)
    assert verdicts(quality)["folded"] == "failed"


def test_a_motion_that_leaves_the_moving_image_fails(result):
    quality = assess(with_motion(result, ka.Affine(np.array([[1, 0, 900.0], [0, 1, 0], [0, 0, 1]]))))
    assert (quality.figures["agreement"]["seen"], verdicts(quality)["overlap"]) == (0, "failed")
    json.dumps(quality.figures, allow_nan=False)


@pytest.mark.parametrize(("error", "verdict"), [(0, "ok"), (5, "doubtful"), (40, "failed")])
def test_landmarks_are_held_to_the_voxel_size(result, error, verdict):
    marks = PHANTOM.landmarks()
    assert assess(result, landmarks=replace(marks, moving=marks.moving + np.array([error, 0]))).verdict == verdict
