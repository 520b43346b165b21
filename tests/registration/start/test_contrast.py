import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import kernatomy as ka
from kernatomy.registration.objective.losses.mind import self_similarity
from kernatomy.registration.prepare.scans import prepare
from kernatomy.registration.start.hypotheses import searched_start
from kernatomy.registration.start.search import Search
from kernatomy.synthetic.phantom import Phantom

PHANTOMS = {2: Phantom((180, 140), descent=10, sliding=False), 3: Phantom((60, 45, 47), descent=10, sliding=False)}


def biased(image, values):
    wave = sum(np.sin(x / 120 + n) for n, x in enumerate(np.moveaxis(image.grid.points(), -1, 0)))
    return ka.Image((values * np.exp(0.2 * wave)).astype(np.float32), image.grid)


def inverted(image):
    return biased(image, image.data.max() - image.data)


def like_mr(image):
    """Air and bone are both dark, and fat is brighter than muscle."""
    return biased(image, np.interp(image.data, [-1000, -500, -150, 150, 700], [0, 60, 220, 70, 5]))


def rescaled(image):
    return biased(image, 0.3 * (image.data + 1100))


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize(("contrast", "loss"), [(rescaled, "normalised"), (inverted, "mind"), (like_mr, "mind")])
def test_auto_chooses_by_contrast(ndim, contrast, loss):
    phantom = PHANTOMS[ndim]
    search = Search(prepare(phantom.image()), prepare(contrast(phantom.image(0.5))))
    assert searched_start(search, ka.Settings.preset(), np.eye(ndim)).loss == loss


@pytest.mark.parametrize(("ndim", "contrast", "degrees"), [(2, inverted, 0), (2, like_mr, 35), (3, inverted, 25)])
def test_the_default_recovers_a_known_motion_to_half_a_voxel(ndim, contrast, degrees):
    phantom, matrix = PHANTOMS[ndim], np.eye(ndim + 1)
    matrix[:2, :2] = Rotation.from_euler("z", degrees, True).as_matrix()[:2, :2]
    moving = contrast(phantom.image(0.5))
    moving = ka.Image(moving.data, ka.Grid.from_affine(phantom.shape, matrix @ phantom.grid.affine))
    marks = phantom.landmarks()
    found = ka.register(phantom.image(), moving).transform(marks.fixed)
    assert np.linalg.norm(found - ka.Affine(matrix)(marks.moving), axis=1).mean() < phantom.grid.spacing.min() / 2


@pytest.mark.parametrize("shape", [(30, 31), (14, 15, 16)])
def test_features_forget_the_sign_and_height_of_edges(shape):
    values, steps = np.random.default_rng(0).random(shape, np.float32), np.ones(len(shape))
    assert np.allclose(self_similarity(values, steps), self_similarity(5 - 2 * values, steps), atol=2e-3)


def test_features_of_a_ramp_are_the_square_of_its_direction():
    x, y = np.indices((20, 20), np.float32)
    features = self_similarity(0.6 * x + 0.8 * y, np.ones(2))
    assert np.allclose(features.reshape(3, -1).T, [0.36, 0.48 * 2**0.5, 0.64], atol=1e-4)


def test_mutual_information_recovers_a_deformation_between_contrasts():
    phantom = PHANTOMS[2]
    marks, result = phantom.landmarks(), ka.register(phantom.image(), like_mr(phantom.image(0.5)), loss="mi")
    assert np.linalg.norm(result.transform(marks.fixed) - marks.moving, axis=1).mean() < 1.5
