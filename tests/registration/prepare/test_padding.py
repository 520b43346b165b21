import numpy as np
import pytest

import kernatomy as ka
from kernatomy.registration.prepare.padding import without_padding

SHAPES = [(80, 80), (12, 80, 80)]


def radii(shape, axes=2):
    return np.sqrt(sum((x - (n - 1) / 2) ** 2 for x, n in list(zip(np.indices(shape), shape, strict=True))[-axes:]))


def scanned(values):
    """Which voxels are left, on the whole grid."""
    grid = ka.Grid(values.shape)
    part, known = without_padding(ka.Image(values, grid))
    left = np.zeros(values.shape, bool)
    box = tuple(slice(int(a), int(a) + n) for a, n in zip(part.grid.origin, part.grid.shape, strict=True))
    left[box] = True if known is None else known
    return left


def chest(shape, noise=10):
    return np.where(radii(shape) < 22, 40, -1000) + np.random.default_rng(0).normal(0, noise, shape).astype(np.int16)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("value", [-2048, -3024, -32768, 500, 3071])
def test_a_ring_around_the_field_of_view_is_padding(shape, value):
    inside = radii(shape) < 39
    assert np.array_equal(scanned(np.where(inside, chest(shape), value).astype(np.int16)), inside)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("noise", [0, 10])
def test_a_value_below_air_is_padding_in_any_shape(shape, noise):
    inside = np.indices(shape).sum(0) > 25
    assert np.array_equal(scanned(np.where(inside, chest(shape, noise), -2048)), inside)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("value", [-2048, -1200, 500])
def test_a_frame_is_padding(shape, value):
    margins = [(3, 5)] * len(shape)
    assert np.array_equal(
        scanned(np.pad(chest(shape), margins, constant_values=value)), np.pad(np.ones(shape, bool), margins)
    )


@pytest.mark.parametrize("shape", [(60, 60), (40, 40, 40)])
@pytest.mark.parametrize("outside", [0, -1000, 255])
def test_the_background_of_a_stripped_brain_is_kept(shape, outside):
    texture = np.random.default_rng(0).uniform(60, 200, shape)
    assert scanned(np.where(radii(shape, 3) < 0.38 * shape[0], texture, outside)).all()


@pytest.mark.parametrize("shape", SHAPES)
def test_the_background_of_a_plain_phantom_is_kept(shape):
    spot = 50 * (radii(shape) < 8)
    assert scanned(100 * (radii(shape) < 37) + spot).all()
    assert scanned(np.pad(100 + spot, 6)).all()
