import numpy as np
import pytest
from scipy import ndimage

from kernatomy.errors import InputError
from kernatomy.synthetic.phantom import Phantom


@pytest.mark.parametrize("shape", [(120, 96), (72, 54, 56)])
@pytest.mark.parametrize("sliding", [True, False])
def test_the_stated_motion_carries_the_images_and_labels(shape, sliding):
    phantom = Phantom(shape, seed=3, sliding=sliding, noise=0)
    marks = phantom.landmarks(0.4)

    def at(image, points, order=3):
        return ndimage.map_coordinates(image.data.astype(float), phantom.grid.to_index(points).T, order=order)

    start, end = at(phantom.image(), marks.fixed), phantom.image(0.4)
    assert np.median(abs(at(end, marks.moving) - start)) < np.median(abs(at(end, marks.fixed) - start)) / 4
    assert np.mean(at(phantom.labels(), marks.fixed, 0) == at(phantom.labels(0.4), marks.moving, 0)) > 0.98
    assert set(marks.groups) == {"lung", "pleura", "wall"}
    np.testing.assert_array_equal(at(phantom.regions(), marks.fixed, 0), np.array(marks.groups) != "wall")


def test_only_the_sliding_phantom_tears():
    beside_the_wall = [[129.9, 0, -40], [130.1, 0, -40]]
    jumps = [np.ptp(Phantom(sliding=sliding).move(beside_the_wall)[:, 2]) for sliding in (True, False)]
    assert jumps[0] > 12
    assert jumps[1] < 0.1


def test_the_seed_decides_the_image():
    first, again, other = (Phantom((40, 32), seed).image().data for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).mean() > 0.9


def test_a_bad_shape_is_refused():
    with pytest.raises(InputError, match="2 or 3 sides"):
        Phantom((40,))
