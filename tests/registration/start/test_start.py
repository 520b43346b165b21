import numpy as np
import pytest

import kernatomy as ka
from kernatomy.registration.prepare.scans import prepare
from kernatomy.registration.start.hypotheses import searched_start
from kernatomy.registration.start.search import Search, stored_turn
from kernatomy.synthetic.phantom import Phantom
from tests.registration.moves import errors, moved, rigid

PHANTOMS = {2: Phantom((144, 112)), 3: Phantom((72, 54, 56))}
SCANS = {ndim: phantom.image() for ndim, phantom in PHANTOMS.items()}


def start(fixed, moving, model="rigid"):
    search, settings = Search(prepare(fixed), prepare(moving)), ka.Settings.preset().changed(start=model)
    return searched_start(search, settings, stored_turn(fixed.grid, moving.grid)).matrix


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


def test_none_keeps_the_headers():
    assert np.array_equal(
        ka.register(SCANS[2], moved(PHANTOMS[2].image(0.5), rigid(2, 3, 9)), start="none").start, np.eye(3)
    )


@pytest.mark.parametrize("shape", [(20, 20), (90, 90), (24, 24, 24)])
def test_a_chance_match_does_not_move_the_headers(shape):
    noise = [ka.Image(np.random.default_rng(seed).normal(size=shape), ka.Grid(shape)) for seed in (1, 2)]
    assert np.array_equal(start(*noise), np.eye(len(shape) + 1))


def test_the_whole_registration_follows_the_start():
    phantom, matrix = PHANTOMS[2], rigid(2, 30, 300)
    points = phantom.landmarks().fixed
    result = ka.register(SCANS[2], moved(phantom.image(0.1), matrix))
    assert np.linalg.norm(result.transform(points) - ka.Affine(matrix)(phantom.move(points, 0.1)), axis=1).mean() < 0.8


@pytest.mark.parametrize(
    "turn",
    [np.diag([-1, -1, 1]), np.diag([-1, 1, -1]), [[0, -1, 0], [1, 0, 0], [0, 0, 1]]],
    ids=["prone", "feet", "side"],
)
def test_a_patient_who_lies_another_way_is_found(turn):
    matrix, marks = np.eye(4), PHANTOMS[3].landmarks(0.25)
    matrix[:3, :3] = turn
    result = ka.register(SCANS[3], moved(PHANTOMS[3].image(0.25), matrix).upright())
    assert errors(result.transform, marks.fixed, ka.Affine(matrix)(marks.moving)).mean() < 2
    assert result.verdict == "ok"


@pytest.mark.parametrize("axis", range(3))
def test_a_mirrored_header_is_named_and_fails(axis):
    mirror = np.diag(np.where(np.arange(4) == axis, -1.0, 1))
    quality = ka.assess(ka.register(SCANS[3], moved(PHANTOMS[3].image(0.25), mirror)))
    assert quality.verdict == "failed"
    assert f"mirror image in {'xyz'[axis]}" in quality.reasons[0]


def test_the_search_finds_a_breath_too_deep_for_descent():
    phantom = Phantom((72, 54, 56), descent=60, sliding=False)
    marks, scans = phantom.landmarks(), (phantom.image(), phantom.image(0.5))
    search = Search(prepare(scans[0]), prepare(scans[1]))
    found = searched_start(search, ka.Settings.preset(), np.eye(3))
    assert errors(found.searched, marks.fixed, marks.moving).mean() < found.cell / 2 < 10
    assert errors(ka.register(*scans).transform, marks.fixed, marks.moving).mean() < 1.5


@pytest.mark.parametrize("reverse", [False, True])
def test_a_cone_beam_ct_works_as_either_scan(reverse):
    phantom = Phantom((96, 72, 72), descent=6, sliding=False)
    marks, later = phantom.landmarks(), phantom.image(0.5)

    def depth(points):
        radius = np.hypot(points[..., 0], points[..., 1])
        return np.minimum(125 - radius, 90 - 0.25 * radius - abs(points[..., 2]))

    cone = ka.Image(np.where(depth(later.grid.points()) > 0, later.data, -1000), later.grid)
    way, seen = -1 if reverse else 1, depth(marks.moving) > 8
    result = ka.register(*(phantom.image(), cone)[::way])
    assert errors(result.transform, *(marks.fixed[seen], marks.moving[seen])[::way]).mean() < 1
    assert result.verdict == "ok"
