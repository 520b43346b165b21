import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import kernatomy as ka
from kernatomy.registration.prepare.scans import prepare
from kernatomy.registration.start.alignment import align
from kernatomy.synthetic.phantom import Phantom

PHANTOMS = {2: Phantom((144, 112)), 3: Phantom((72, 54, 56))}
SCANS = {ndim: phantom.image() for ndim, phantom in PHANTOMS.items()}


def rigid(ndim, degrees, shift, seed=0):
    random = np.random.default_rng(seed)
    axis, way = random.normal(size=3) if ndim == 3 else np.array([0, 0, 1]), random.normal(size=ndim)
    matrix = np.eye(ndim + 1)
    matrix[:-1, :-1] = Rotation.from_rotvec(degrees * axis / np.linalg.norm(axis), True).as_matrix()[:ndim, :ndim]
    matrix[:-1, -1] = shift * way / np.linalg.norm(way)
    return matrix


def moved(image, matrix):
    return ka.Image(image.data, ka.Grid.from_affine(image.grid.shape, matrix @ image.grid.affine))


def start(fixed, moving, model="rigid"):
    return align(prepare(fixed), prepare(moving), "auto", model)[2]


def error(found, true, grid):
    return np.linalg.norm(ka.Affine(found)(grid.points()) - ka.Affine(true)(grid.points()), axis=-1).mean()


@pytest.mark.parametrize("model", ["rigid", "affine"])
@pytest.mark.parametrize("ndim", [2, 3])
def test_an_image_against_itself_gives_exactly_the_identity(ndim, model):
    assert np.array_equal(start(SCANS[ndim], SCANS[ndim], model), np.eye(ndim + 1))


@pytest.mark.parametrize("ndim", [2, 3])
def test_breathing_leaves_the_headers_alone(ndim):
    assert np.array_equal(start(SCANS[ndim], PHANTOMS[ndim].image(0.5)), np.eye(ndim + 1))


def test_breathing_with_a_far_origin_keeps_the_wall_still():
    matrix = rigid(3, 0, 300)
    assert np.allclose(start(SCANS[3], moved(PHANTOMS[3].image(0.5), matrix)), matrix)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("ndim", "degrees"), [(2, 20), (2, -30), (2, 140), (3, 20), (3, 30)])
def test_finds_a_rotation_and_a_far_origin(ndim, degrees, seed):
    matrix = rigid(ndim, degrees, 300, seed)
    found = start(SCANS[ndim], moved(SCANS[ndim], matrix))
    assert error(found, matrix, SCANS[ndim].grid) < 1
    assert np.allclose(found[:-1, :-1].T @ found[:-1, :-1], np.eye(ndim))


@pytest.mark.parametrize("degrees", [0, 20])
@pytest.mark.parametrize("ndim", [2, 3])
def test_finds_a_small_field_of_view_in_a_large_one_and_the_reverse(ndim, degrees):
    whole, matrix = SCANS[ndim], rigid(ndim, degrees, 300)
    part = whole[tuple(slice(n // 8, n // 8 + int(0.45 * n)) for n in whole.grid.shape)]
    assert error(start(part, moved(whole, matrix)), matrix, part.grid) < 2.5
    assert error(np.linalg.inv(start(moved(whole, matrix), part)), matrix, part.grid) < 2.5


@pytest.mark.parametrize("ndim", [2, 3])
def test_the_affine_start_finds_scale_and_shear(ndim):
    matrix = rigid(ndim, 10, 40)
    matrix[:2, :2] = matrix[:2, :2] @ [[1.15, 0.06], [0, 0.9]]
    assert error(start(SCANS[ndim], moved(SCANS[ndim], matrix), "affine"), matrix, SCANS[ndim].grid) < 1.5


def test_none_keeps_the_headers_and_a_matrix_is_kept_as_given():
    matrix = rigid(2, 20, 30)
    assert np.array_equal(start(SCANS[2], moved(SCANS[2], matrix), "none"), np.eye(3))
    assert np.array_equal(start(SCANS[2], SCANS[2], matrix), matrix)


@pytest.mark.parametrize("shape", [(20, 20), (90, 90), (24, 24, 24)])
def test_a_chance_match_does_not_move_the_headers(shape):
    noise = [ka.Image(np.random.default_rng(seed).normal(size=shape), ka.Grid(shape)) for seed in (1, 2)]
    assert np.array_equal(start(*noise), np.eye(len(shape) + 1))


def test_the_whole_registration_follows_the_start():
    phantom, matrix = PHANTOMS[2], rigid(2, 30, 300)
    points = phantom.landmarks().fixed
    result = ka.register(SCANS[2], moved(phantom.image(0.1), matrix))
    assert np.linalg.norm(result.transform(points) - ka.Affine(matrix)(phantom.move(points, 0.1)), axis=1).mean() < 0.8
