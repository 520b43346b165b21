from functools import cache

import numpy as np
import pytest
from scipy import ndimage

import kernatomy as ka
from kernatomy.registration.quality.coverage import gap_and_overlap
from kernatomy.synthetic.phantom import Phantom


@cache
def breathing(shape=(180, 140), sliding=True, **options):
    phantom = Phantom(shape, sliding=sliding)
    return phantom, ka.register(phantom.image(0), phantom.image(0.5), **options)


def errors(phantom, result):
    """Deep in the lung, at the pleura and in the wall."""
    marks = phantom.landmarks()
    return np.linalg.norm(result.transform(marks.fixed) - marks.moving, axis=1).reshape(3, -1).mean(1)


def textured_pair(motion, size=160, seed=0):
    """A square of texture, and the image from which `motion` leads to it."""
    grid = ka.Grid((size, size), 2.0)
    texture = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(size + 40,) * 2), 1.2)
    texture += 3 * ndimage.gaussian_filter(np.random.default_rng(seed + 1).normal(size=texture.shape), 4)

    def at(points):
        return ka.Image(ndimage.map_coordinates(texture, np.moveaxis(grid.to_index(points) + 20, -1, 0)), grid)

    return at(motion(grid.points())), at(grid.points())


@pytest.mark.parametrize("shape", [(180, 140), (72, 54, 56)])
def test_finds_the_tear_and_beats_a_smooth_kernel_beside_it(shape):
    phantom, torn = breathing(shape)
    whole = ka.register(phantom.image(0), phantom.image(0.5), sliding=False)
    assert (torn.regions.count, whole.regions.count) == (2, 1)
    assert errors(phantom, torn).max() < 0.35 * phantom.grid.spacing.max()
    assert errors(phantom, torn)[1] < 0.6 * errors(phantom, whole)[1]


def test_a_smooth_motion_stays_one_region_and_is_the_stationary_result():
    phantom, result = breathing(sliding=False)
    stationary = ka.register(phantom.image(0), phantom.image(0.5), sliding=False)
    assert result.regions.count == 1
    points = phantom.landmarks().fixed
    np.testing.assert_array_equal(result.transform(points), stationary.transform(points))


def test_an_image_against_itself_gives_zero():
    image = Phantom((48, 36, 38)).image()
    result = ka.register(image, image)
    assert result.regions.count == 1
    assert not result.transform.displacement(image.grid).data.any()


@pytest.mark.parametrize("seed", range(3))
def test_three_strips_that_slide_become_three_regions(seed):
    def motion(points):
        return points + np.array([-8.0, 0, 8])[np.digitize(points[..., 0], [105, 213])][..., None] * [0, 1]

    fixed, moving = textured_pair(motion, seed=seed)
    result = ka.register(fixed, moving)
    points = fixed.grid.points()[10:-10, 10:-10]
    assert result.regions.count == 3
    assert np.linalg.norm(result.transform(points) - motion(points), axis=-1).mean() < 0.3


def test_a_disc_that_turns_is_one_region():
    def motion(points):
        z = (points - 159) @ [1, 1j]
        z = z * np.exp(np.where(abs(z) < 90, 0.06j, -0.03j))
        return np.stack([z.real, z.imag], -1) + 159

    fixed, moving = textured_pair(motion)
    result = ka.register(fixed, moving)
    points = fixed.grid.points()[10:-10, 10:-10]
    assert result.regions.count == 2
    assert np.linalg.norm(result.transform(points) - motion(points), axis=-1).mean() < 0.3


def test_given_regions_are_kept():
    phantom = Phantom((180, 140))
    result = ka.register(phantom.image(0), phantom.image(0.5), regions=phantom.regions())
    np.testing.assert_array_equal(result.regions.on(phantom.grid).data, phantom.regions().data)
    assert errors(phantom, result).max() < 0.6


def test_contact_closes_gaps():
    phantom, result = breathing()
    loose = [vars(level) | {"contact": 0} for level in result.settings.levels]
    free = ka.register(phantom.image(0), phantom.image(0.5), levels=loose)
    untiled = [sum(gap_and_overlap(r.transform, r.pair.fixed.body)) for r in (result, free)]
    assert untiled[0] < 0.9 * untiled[1]


@pytest.mark.parametrize("tolerance", [0.1, 0.4])
def test_sparsity_keeps_the_motion_within_its_tolerance(tolerance):
    (_, dense), (_, sparse) = breathing(sparsity=0), breathing(sparsity=tolerance)
    body = dense.pair.fixed.body
    points = body.grid.points()[ndimage.binary_erosion(body.data > 0.5)]
    assert abs(sparse.transform(points) - dense.transform(points)).max() <= 1.001 * tolerance
    assert dense.zero_share < 0.1 < 0.7 < sparse.zero_share


def test_points_field_and_warped_image_agree_at_the_tear():
    phantom, result = breathing()
    grid, moving = phantom.grid, phantom.image(0.5)
    mapped = result.transform(grid.points())
    np.testing.assert_allclose(result.transform.displacement(grid).data, mapped - grid.points(), atol=1e-4)
    warped = ka.resample(ka.Image(moving.data.astype(float), grid), result.transform, onto=grid).data
    expected = ndimage.map_coordinates(moving.data.astype(float), grid.to_index(mapped).T, order=1, mode="nearest").T
    np.testing.assert_allclose(warped[grid.contains(mapped)], expected[grid.contains(mapped)], atol=0.1)


@pytest.mark.parametrize("seed", range(8))
def test_any_phantom_ends_near_the_truth_and_sparse(seed):
    rng = np.random.default_rng(seed)
    phantom = Phantom(tuple(rng.integers(70, 150, 2).tolist()), seed=seed, sliding=seed % 4 > 0)
    result = ka.register(phantom.image(0), phantom.image(0.5))
    assert errors(phantom, result).max() < 0.6 * phantom.grid.spacing.max()
    assert result.zero_share > 0.7
