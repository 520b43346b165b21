"""Images as users really have them give the motion that clean ones do."""

import tracemalloc

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation

import kernatomy as ka
from kernatomy.registration.memory import memory_needed
from kernatomy.registration.prepare.filling import fill
from kernatomy.registration.settings import Settings
from kernatomy.synthetic.phantom import Phantom


class Case:
    def __init__(self, shape):
        self.phantom = Phantom(shape, descent=10, sliding=False)
        self.fixed, self.moving, self.marks = self.phantom.image(), self.phantom.image(0.5), self.phantom.landmarks()
        self.grid, self.voxel = self.phantom.grid, self.phantom.grid.spacing.min()
        self.clean = self.found(self.fixed, self.moving)

    def found(self, fixed, moving, **keywords):
        return ka.register(fixed, moving, **keywords).transform(self.marks.fixed)

    def changed(self, where, value):
        return [ka.Image(np.where(where, value, image.data), self.grid) for image in (self.fixed, self.moving)]


def distance(a, b):
    return np.linalg.norm(a - b, axis=1).mean()


@pytest.fixture(scope="module")
def flat():
    return Case((144, 112))


@pytest.fixture(scope="module")
def solid():
    return Case((48, 36, 38))


@pytest.fixture(params=["flat", "solid"])
def case(request):
    return request.getfixturevalue(request.param)


def test_flipped_and_permuted_storage_gives_the_same_motion(case):
    ndim = case.grid.ndim
    fixed = case.fixed[(slice(None, None, -1),) * ndim].transposed(np.roll(range(ndim), 1))
    moving = case.moving[(slice(None, None, -1),) + (slice(None),) * (ndim - 1)].reversed()
    assert distance(case.found(fixed, moving), case.clean) < 0.01 * case.voxel


def test_an_oblique_pair_at_a_tenth_of_the_size_moves_a_tenth(case):
    ndim, matrix = case.grid.ndim, np.eye(case.grid.ndim + 1)
    matrix[:-1, :-1] = 0.1 * Rotation.from_rotvec([20 * (ndim - 2), 0, 25], True).as_matrix()[:ndim, :ndim]
    grid, placed = ka.Grid.from_affine(case.grid.shape, matrix @ case.grid.affine), ka.Affine(matrix)
    result = ka.register(ka.Image(case.fixed.data, grid), ka.Image(case.moving.data, grid))
    assert distance(result.transform(placed(case.marks.fixed)), placed(case.clean)) < 0.1 * 0.05 * case.voxel


def test_oblique_anisotropic_voxels_give_the_same_motion(flat):
    axes = Rotation.from_euler("z", 30, True).as_matrix()[:2, :2]
    grid = ka.Grid((1, 1), direction=axes).centred(np.array([300, 150]), (1.5, 3))
    for pair in (ka.resample(flat.fixed, None, grid), flat.moving), (flat.fixed, ka.resample(flat.moving, None, grid)):
        assert distance(flat.found(*pair), flat.clean) < 0.2 * flat.voxel


def test_one_thread_and_four_agree_and_a_run_repeats(solid):
    one, four, again = (solid.found(solid.fixed, solid.moving, threads=count) for count in (1, 4, 4))
    assert np.array_equal(four, again)
    assert distance(one, four) < 0.02


@pytest.mark.parametrize("value", [-2048, -3024, 600, np.nan])
def test_padding_that_cuts_the_body_does_not_hold_it_still(flat, value):
    radii = np.linalg.norm(flat.grid.points(), axis=-1)
    near = abs(np.linalg.norm(flat.marks.fixed, axis=1) - 115) < 10
    assert distance(flat.found(*flat.changed(radii > 135, value))[near], flat.marks.moving[near]) < 0.4 * flat.voxel


def test_a_frame_of_padding_changes_nothing(flat):
    grid = flat.grid.centred(np.add(flat.grid.shape, 10), flat.grid.spacing)
    pair = [ka.Image(np.pad(image.data, 5, constant_values=-2048), grid) for image in (flat.fixed, flat.moving)]
    assert distance(flat.found(*pair), flat.clean) < 0.01 * flat.voxel


def test_values_that_are_not_finite_are_left_out(case):
    random = np.random.default_rng(0)
    bad = random.random(case.grid.shape) < 0.02
    bad[:3] = True
    result = ka.register(*case.changed(bad, random.choice([np.nan, np.inf, -np.inf], bad.shape)))
    assert np.isfinite(result.transform.displacement(case.grid).data).all()
    assert distance(result.transform(case.marks.fixed), case.clean) < 0.15 * case.voxel


def test_hot_voxels_and_the_units_of_values_do_not_matter(flat):
    fixed, moving = flat.fixed.data * 1e-12, flat.moving.data + 1e9
    fixed[70, 30] = 1e30
    assert distance(flat.found(ka.Image(fixed, flat.grid), ka.Image(moving, flat.grid)), flat.clean) < 0.1 * flat.voxel


@pytest.mark.parametrize("role", ["fixed", "moving"])
def test_what_a_mask_leaves_out_has_no_effect(flat, role):
    hidden = np.linalg.norm(flat.grid.points() - 40, axis=-1) < 35
    keywords = {"fixed": flat.fixed, "moving": flat.moving, f"{role}_mask": ka.Image(~hidden, flat.grid)}
    plain = flat.found(**keywords)
    metal = np.random.default_rng(0).integers(-1000, 20_000, hidden.shape, np.int16)
    keywords[role] = flat.changed(hidden, metal)[role == "moving"]
    assert np.array_equal(flat.found(**keywords), plain)
    assert distance(plain, flat.clean) < 0.15 * flat.voxel


def test_a_mask_selects_one_of_two_motions(flat):
    left = flat.grid.points()[..., 0] < 0
    moving = ka.Image(np.where(left, np.roll(flat.fixed.data, 3, 1), np.roll(flat.fixed.data, -3, 1)), flat.grid)
    result = ka.register(flat.fixed, moving, fixed_mask=ka.Image(left, flat.grid))
    points = np.array([[-60.0, 0], [-8, 0], [15, 0]])
    assert np.allclose(result.transform(points) - points, [0, 7.5], atol=1)


def test_a_mask_may_lie_on_another_grid(flat):
    def found(grid):
        return flat.found(flat.fixed, flat.moving, fixed_mask=ka.Image(255.0 * (grid.points()[..., 0] < 100), grid))

    exact = found(flat.grid)
    assert np.array_equal(found(ka.Grid(flat.grid.shape, flat.grid.spacing, flat.grid.origin + 1e-6)), exact)
    assert np.array_equal(found(flat.grid.with_spacing(5).reversed()), exact)


@pytest.mark.parametrize(
    ("role", "values", "message"),
    [
        ("fixed", 7, "bad.nii is constant"),
        ("moving", np.nan, "bad.nii has no finite value"),
        ("moving", 1j, "bad.nii has shape"),
        ("fixed_mask", 0, "bad.nii is empty"),
        ("moving_mask", np.nan, "bad.nii is empty"),
    ],
)
def test_an_image_with_nothing_in_it_is_named(flat, role, values, message):
    bad = ka.Image(np.full(flat.grid.shape, values), flat.grid, "bad.nii")
    with pytest.raises(ka.InputError, match=message):
        ka.register(**{"fixed": flat.fixed, "moving": flat.moving, role: bad})


@pytest.mark.parametrize("preset", ["default", "smooth"])
@pytest.mark.parametrize("shape", [(16, 16), (200, 6), (12, 12, 12), (48, 48, 3), (48, 2, 48), (48, 48, 1)])
def test_small_and_thin_images_recover_a_shift(shape, preset):
    values = gaussian_filter(np.random.default_rng(0).normal(size=(shape[0] + 1, *shape[1:])), 1.2)
    grid = ka.Grid(shape)
    result = ka.register(ka.Image(values[1:], grid), ka.Image(values[:-1], grid), preset=preset)
    errors = np.linalg.norm(result.transform.displacement(grid).data - np.eye(grid.ndim)[0], axis=-1)
    assert np.median(errors) < 0.3


@pytest.mark.parametrize("shape", [(2, 2), (3, 5), (1, 9), (2, 2, 2), (4, 3, 5)])
def test_a_tiny_image_against_itself_does_not_move(shape):
    image = ka.Image(np.random.default_rng(0).normal(size=shape), ka.Grid(shape))
    assert np.abs(ka.register(image, image).transform.displacement(image.grid).data).max() < 1e-3


def test_binary_masks_register():
    grid = ka.Grid((64, 64))
    fixed, moving = (np.linalg.norm((grid.points() - 31) / axes, axis=-1) < 1 for axes in ((18, 14), (15, 17)))
    result = ka.register(ka.Image(fixed, grid), ka.Image(moving, grid))
    warped = ka.resample(ka.Image(moving, grid), result.transform, grid).data
    assert (warped & fixed).sum() / (warped | fixed).sum() > 0.95


def test_filling_continues_a_ramp_and_keeps_the_rest():
    grid = ka.Grid((40, 50), (2, 1))
    ramp = grid.points()[..., 0].astype(np.float32)
    weights = (np.linalg.norm(grid.points() - [40, 25], axis=-1) > 8).astype(np.float32)
    values = np.where(weights, ramp, np.nan)
    fill(values, weights, grid)
    assert np.array_equal(values[weights > 0], ramp[weights > 0])
    assert np.abs(values - ramp).max() < 3


@pytest.mark.parametrize(
    ("shape", "changes", "message"),
    [
        ((2000, 2000, 2000), {}, "8,000,000,000 voxels, over the limit"),
        ((500, 500, 500), {"levels": [{"kernel": "WendlandC2(9)", "centres": 0.01, "iterations": 1}]}, "needs about"),
    ],
)
def test_a_job_too_large_is_refused_before_allocating(shape, changes, message):
    image = ka.Image(np.broadcast_to(np.int16(0), shape), ka.Grid(shape))
    register = ka.register
    tracemalloc.start()
    try:
        with pytest.raises(ka.InputError, match=message):
            register(image, image, **changes)
        assert tracemalloc.get_traced_memory()[1] < 1e6
    finally:
        tracemalloc.stop()


def test_the_estimate_admits_a_usual_scan():
    image = ka.Image(np.broadcast_to(np.int16(0), (512, 512, 150)), ka.Grid((512, 512, 150), (1, 1, 2)))
    assert 1e9 < memory_needed(image, image, Settings.preset()) < 4e9
