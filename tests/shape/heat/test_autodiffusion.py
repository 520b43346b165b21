import numpy as np
import pytest
from scipy import ndimage

import kernatomy as ka
from kernatomy.compute.threads import use_threads
from kernatomy.shape.heat import autodiffusion as module
from kernatomy.shape.heat.laplacian import laplacian
from kernatomy.shape.heat.long_times import long_times
from kernatomy.shape.heat.short_times import short_times

TIMES = np.array([0.05, 0.5, 3, 12, 60, 1000])


def box_heat(shape, spacing, times, walls="insulating"):
    """The modes of a box are products of cosines, or with absorbing walls of sines."""
    heat = np.ones((1, len(times)))
    for size, step in zip(shape, spacing, strict=True):
        waves = np.pi * (np.arange(size) + (walls == "absorbing")) / size
        modes = (np.sin if walls == "absorbing" else np.cos)(np.outer(np.arange(size) + 0.5, waves)) ** 2
        line = modes / modes.sum(0) @ np.exp(-np.outer((2 * np.sin(waves / 2) / step) ** 2, times)) / step
        heat = (heat[:, None] * line).reshape(-1, len(times))
    return heat


def plain_modes(mask, spacing):
    """Eigenpairs of a Laplacian built from the voxels' distances."""
    offsets = abs(np.argwhere(mask)[:, None] - np.argwhere(mask))
    links = (offsets.sum(-1) == 1) * (offsets @ np.power(spacing, -2.0))
    return np.linalg.eigh(np.diag(links.sum(1)) - links)


def rough_mask(seed, side=13):
    """A body with spikes, holes and loose pieces."""
    random = np.random.default_rng(seed)
    radius = np.linalg.norm(np.indices((side,) * 3) - (side - 1) / 2, axis=0)
    return radius < side * (0.37 + 0.09 * random.normal(size=radius.shape))


@pytest.mark.parametrize("walls", ["insulating", "absorbing"])
@pytest.mark.parametrize(
    ("shape", "spacing"),
    [((1, 1, 1), (1, 2, 3)), ((2, 3, 1), (1, 1, 1)), ((40, 30, 1), (1, 1, 1)), ((20, 14, 9), (0.7, 1, 2.5))],
)
def test_a_box_matches_its_closed_form(shape, spacing, walls):
    times = TIMES[: -1 if walls == "absorbing" else None]
    exact = box_heat(shape, spacing, times, walls)
    heat = ka.autodiffusion(np.ones(shape, bool), times, spacing, walls=walls)
    assert np.all(abs(heat - exact) <= 1e-3 * (exact.max(0) if walls == "absorbing" else exact))


def test_deep_inside_heat_is_that_of_free_space():
    heat = ka.autodiffusion(np.ones((23, 23, 23)), [3.0], (0.5, 0.5, 0.5))
    assert heat[len(heat) // 2, 0] == pytest.approx((4 * np.pi * 3) ** -1.5, rel=0.02)


@pytest.mark.parametrize(("seed", "tolerance"), [(0, 1e-2), (1, 1e-3), (2, 1e-3), (3, 1e-4)])
def test_rough_masks_meet_the_tolerance_with_each_solver(seed, tolerance):
    mask, spacing = rough_mask(seed), np.random.default_rng(seed).uniform(0.7, 1.5, 3)
    rates, modes = plain_modes(mask, spacing)
    exact, operator = modes**2 @ np.exp(-np.outer(rates, TIMES)), laplacian(mask, spacing)
    heat = ka.autodiffusion(mask, TIMES[::-1], spacing, tolerance=tolerance)
    np.testing.assert_allclose(heat[:, ::-1] * spacing.prod(), exact, rtol=tolerance)
    np.testing.assert_allclose(short_times(operator, TIMES[:-1], tolerance), exact[:, :-1], rtol=tolerance)
    np.testing.assert_allclose(long_times(operator, TIMES[-2:], tolerance), exact[:, -2:], rtol=tolerance)


def test_heat_through_a_long_thin_neck_meets_the_tightest_tolerance():
    mask, times = np.zeros((100, 7, 7), bool), np.geomspace(30, 3e5, 5)
    mask[:8] = mask[-8:] = mask[:, 3, 3] = True
    rates, modes = plain_modes(mask, (0.4, 0.5, 3))
    heat = ka.autodiffusion(mask, times, (0.4, 0.5, 3), tolerance=1e-4)
    np.testing.assert_allclose(0.6 * heat, modes**2 @ np.exp(-np.outer(rates, times)), rtol=1e-4)


def test_in_the_end_heat_fills_each_piece_evenly():
    mask = np.zeros((12, 12, 12), bool)
    mask[:9], mask[11, :2, 0] = True, True
    expected = [1 / (9 * 144)] * (9 * 144) + [0.5] * 2
    np.testing.assert_allclose(ka.autodiffusion(mask, [1e12])[:, 0], expected, rtol=1e-3)


@pytest.mark.parametrize("count", [20, 200])
def test_the_truncated_sum_has_just_the_lowest_modes(count):
    pieces, _ = ndimage.label(rough_mask(4, 10))
    mask = pieces == np.bincount(pieces[pieces > 0]).argmax()
    rates, modes = plain_modes(mask, (1, 1, 1))
    heat = ka.autodiffusion(mask, TIMES, method="truncated", modes=count)
    np.testing.assert_allclose(heat, modes[:, :count] ** 2 @ np.exp(-np.outer(rates[:count], TIMES)), rtol=1e-6)


def test_a_large_mask_is_exact_at_short_times_and_close_at_long_ones(monkeypatch):
    monkeypatch.setattr(module, "EXACT_VOXELS", 500)
    shape, times = (21, 14, 11), [2, 16, 40, 300]
    error = abs(ka.autodiffusion(np.ones(shape), times) / box_heat(shape, (1, 1, 1), times) - 1).max(0)
    assert np.all(error < [1e-3, 1e-3, 0.03, 0.01])
    assert error[2] > 1e-3


def test_threads_do_not_change_a_bit():
    results = []
    for threads in 1, 3:
        with use_threads(threads):
            results.append(ka.autodiffusion(rough_mask(5, 18), TIMES))
    np.testing.assert_array_equal(*results)


def test_default_times_follow_the_size_and_units_scale():
    mask = rough_mask(6)
    np.testing.assert_allclose(ka.autodiffusion(mask, spacing=10) * 1000, ka.autodiffusion(mask), rtol=2e-3)


@pytest.mark.parametrize(
    ("mask", "options", "words"),
    [
        (np.zeros((3, 3, 3)), {}, "empty"),
        (np.ones((3, 3)), {}, "3-D"),
        (np.arange(8).reshape(2, 2, 2), {}, "labels 1, 2, 3"),
        (np.linspace(0, 1, 8).reshape(2, 2, 2), {}, "threshold"),
        (np.ones((3, 3, 3)), {"times": [1, 0]}, "positive"),
        (np.ones((3, 3, 3)), {"spacing": (1, 1)}, "spacing"),
        (np.ones((3, 3, 3)), {"walls": "open"}, "insulating"),
        (np.ones((3, 3, 3)), {"tolerance": 1e-9}, "tolerance"),
        (np.ones((110, 110, 110), bool), {}, "limit is 1,200,000"),
        (np.ones((60, 60, 60), bool), {"walls": "absorbing"}, "limit is 150,000"),
    ],
)
def test_bad_input_is_refused(mask, options, words):
    with pytest.raises(ka.InputError, match=words):
        ka.autodiffusion(mask, **options)
