import numpy as np
import pytest
from scipy import ndimage

from kernatomy.compute.components import connected_pieces


@pytest.mark.parametrize("shape", [(1, 9), (40, 1), (30, 41), (12, 15, 17)])
@pytest.mark.parametrize("share", [0, 0.3, 0.6, 1])
def test_finds_the_pieces_that_scipy_does(shape, share):
    mask = np.random.default_rng(0).random(shape) < share
    ours, (theirs, count) = connected_pieces(mask), ndimage.label(mask)
    np.testing.assert_array_equal(ours > 0, mask)
    assert len(set(ours[mask])) == len(set(zip(ours[mask], theirs[mask], strict=True))) == count
