import numpy as np
import pytest

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.registration.prepare.weights import automatic_weights

GRID = Grid((160, 40, 20), (1, 1, 2), (5, -7, 3))


def scan(rod=100):
    """Air, then flesh with a hollow bone at x = 40 and a dense rod, then lung with a dense speck."""
    values = np.full(GRID.shape, 40, np.int16)
    values[:10], values[130:] = -3024, -850
    values[36:45, 16:25], values[38:43, 18:23] = 700, 60
    values[rod - 4 : rod + 4, 16:24] = 700
    values[145, 20, 10] = 900
    return Image(values, GRID, "ct.nii")


def along(weights):
    places = np.rint(weights.grid.to_index(GRID.to_world([[x, 20, 10] for x in (3, 40, 70, 100, 145)]))).astype(int)
    return weights.data[*places.T].tolist()


def test_bone_and_its_marrow_get_the_weight_that_suits_the_solver():
    assert along(automatic_weights(scan())) == [1, 2, 1, 2, 1]
    assert along(automatic_weights(scan(), solver="subgradient")) == pytest.approx([1, 0.1, 1, 0.1, 1])


def test_what_moves_between_the_phases_is_no_bone():
    assert along(automatic_weights(scan(), [scan(115).reversed(), scan(85)])) == [1, 2, 1, 1, 1]


def test_the_order_of_storage_and_missing_values_do_not_matter():
    values = scan().data.astype(float)
    values[:5] = np.nan
    assert along(automatic_weights(Image(values, GRID)[::-1, :, ::-1].reversed())) == [1, 2, 1, 2, 1]


@pytest.mark.parametrize(("low", "high", "words"), [(0, 700, "Hounsfield units"), (-1000, 100, "no bone")])
def test_an_image_that_the_thresholds_do_not_suit_is_refused(low, high, words):
    with pytest.raises(InputError, match=words):
        automatic_weights(Image(scan().data.clip(low, high), GRID))
