import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import kernatomy as ka
from kernatomy.shape.descriptors.protocol import Protocol

TIMES = [0.5, 4, 30]


@pytest.fixture(scope="module")
def masks(body):
    random = np.random.default_rng(0)
    return [body(random, bumps=0.15 * (index % 2)).data for index in range(16)]


def test_quantiles_are_those_of_log_heat(masks):
    values = ka.HeatDescriptor(times=TIMES, size=5, spacing=2).fit_transform(masks[:1])
    levels = np.sin(np.radians([9, 27, 45, 63, 81])) ** 2
    expected = np.quantile(np.log(ka.autodiffusion(masks[0], TIMES, 2)), levels, axis=0).T
    np.testing.assert_allclose(values[0], expected, atol=1e-4)


def test_histogram_bins_come_from_the_training_masks_alone(masks):
    descriptor = ka.HeatDescriptor("histogram", times=[4]).fit(masks[0:4:2])
    training = np.concatenate([ka.autodiffusion(mask, [4]) for mask in masks[0:4:2]])
    heat, ends = ka.autodiffusion(masks[4], [4]), (training.min(), training.max())
    expected = np.histogram(heat.clip(*ends), 100, ends)[0] / len(heat)
    np.testing.assert_allclose(descriptor.transform([masks[4], np.ones((9, 1, 1))])[:, 0], [expected, np.eye(100)[-1]])


def test_the_pipeline_learns_and_clones(masks):
    groups = np.array(["smooth", "rough"] * 8)
    model = clone(make_pipeline(ka.HeatDescriptor(scales=4), ka.MultipleKernelClassifier()))
    assert model.fit(masks[:12], groups[:12]).score(masks[12:], groups[12:]) == 1
    assert model[1].weights_.shape == model[0].times_.shape == (4,)
    assert ka.HeatDescriptor(scales=2, flatten=True).fit_transform(masks[:3]).shape == (3, 66)


def test_the_cache_goes_by_content_and_settings_and_survives_damage(masks, tmp_path, monkeypatch):
    solved, solve = [], Protocol.log_heat
    monkeypatch.setattr(Protocol, "log_heat", lambda *arguments: solved.append(1) or solve(*arguments))
    descriptor = ka.HeatDescriptor(times=TIMES, cache=tmp_path)
    first = descriptor.fit_transform(masks[:2])
    np.testing.assert_array_equal(descriptor.transform([255 * np.pad(mask, 3) for mask in masks[:2]]), first)
    assert len(solved) == 2
    next(tmp_path.iterdir()).write_bytes(b"cut")
    np.testing.assert_array_equal(descriptor.transform(masks[:2]), first)
    assert len(solved) == 3
    absorbing = descriptor.set_params(walls="absorbing").fit_transform(masks[:2])
    assert len(solved) == 5
    assert np.all(np.isfinite(absorbing) & (absorbing <= first))


def test_normalising_removes_size_and_keeps_shape(body):
    radii = np.array([[5, 7, 4], [7.5, 10.5, 6], [3.7, 12.5, 3]])
    masks = [body(np.random.default_rng(0), row) for row in radii]

    def distances(normalise):
        values = ka.HeatDescriptor(times=[8, 30], normalise_size=normalise).fit_transform(masks)
        return abs(values[1:] - values[0]).mean((1, 2))

    (larger, longer), (plain_larger, _) = distances(True), distances(False)
    assert larger < 0.03 and longer > 0.1 and plain_larger > 0.5


def test_a_sheet_one_voxel_thick_gives_finite_values_even_when_resampled():
    sheets = [ka.Image(np.ones((14, 12, 1)), ka.Grid((14, 12, 1), step)) for step in (1.0, 0.7)]
    assert np.isfinite(ka.HeatDescriptor().fit_transform(sheets[:1])).all()
    assert np.isfinite(ka.HeatDescriptor().fit_transform(sheets)).all()


def test_a_bad_mask_is_named(masks):
    with pytest.raises(ka.InputError, match=r"X\[1\].*empty"):
        ka.HeatDescriptor().fit([masks[0], 0 * masks[0]])
