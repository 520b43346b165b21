import numpy as np
import pytest

from kernatomy import Grid, Image
from kernatomy.shape.descriptors.protocol import HeatOptions, Protocol
from kernatomy.shape.masks import as_mask, clean, resample_mask


def test_specks_are_dropped_and_counted_and_real_pieces_kept():
    mask = np.zeros((60, 40, 40), bool)
    mask[:20, :20, :20], mask[22:30, :10, :10] = True, True
    mask[40:60:2, 0:20:2, 0:6:2] = True
    shape = clean([as_mask(mask)])
    assert (shape.speck_voxels, shape.pieces, shape.volume) == (300, 2, 8800)


def test_a_small_structure_in_a_union_is_no_speck():
    labels = np.zeros((20, 10, 10), int)
    labels[:10], labels[15, :2, :2] = 1, 2
    shape = clean([as_mask(labels == 1), as_mask(labels == 2)])
    assert (shape.speck_voxels, shape.pieces) == (0, 2)


@pytest.mark.parametrize("spacing", [(0.6, 0.6, 0.6), (1.5, 1, 2)])
def test_resampling_keeps_volume_and_place(body, spacing):
    def centroid(image):
        return image.grid.points()[image.data].mean(0)

    mask = body(np.random.default_rng(0), (6, 9, 5), (1, 0.8, 1.2))
    new = resample_mask(mask, np.array(spacing), np.array(spacing))
    assert clean([new]).volume == pytest.approx(clean([mask]).volume, rel=0.005)
    np.testing.assert_allclose(centroid(new), centroid(mask), atol=0.2)


def test_a_cohort_takes_its_coarsest_voxels_and_huge_shapes_get_larger_ones():
    def fit(side, *spacings):
        grids = [Grid((side,) * 3, spacing) for spacing in spacings]
        return Protocol.fit([clean([Image(np.ones(grid.shape, bool), grid)]) for grid in grids], HeatOptions())

    assert not fit(5, 1.0, 0.99999).resampled
    assert fit(5, (1, 1, 2), (1.2, 0.8, 1)).spacing == (1.2, 1, 2)
    assert 100_000 < 70**3 / np.prod(fit(70, 1.0).spacing) <= 150_000
