import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

import kernatomy as ka
from kernatomy.registration.quality.rigid_shift import RigidShift
from tests.registration.moves import errors, moved, rigid

PHANTOM = ka.Phantom((96, 72, 74), noise=0)
SCAN, POINTS = PHANTOM.image(), PHANTOM.landmarks().fixed


def rescanned(matrix, seed=0):
    """The phantom before and after a rigid move, each with its own noise."""
    index = SCAN.grid.to_index(ka.Affine(matrix)(SCAN.grid.points()))
    turned = ndimage.map_coordinates(np.float32(SCAN.data), np.moveaxis(index, -1, 0), order=3, mode="nearest")
    noise = np.random.default_rng(seed).normal(0, 12, (2, *turned.shape))
    return ka.Image(turned + noise[0], SCAN.grid), ka.Image(SCAN.data + noise[1], SCAN.grid)


@pytest.mark.parametrize(("preset", "degrees", "shift"), [("rigid", 4, 9), ("default", 2, 5), ("default", 0, 1.3)])
def test_a_rigid_move_comes_back_rigid(preset, degrees, shift):
    matrix = rigid(3, degrees, shift)
    result = ka.register(*rescanned(matrix), preset=preset)
    assert errors(result.transform, POINTS, ka.Affine(matrix)(POINTS)).mean() < 0.1
    jacobian = ka.assess(result).measured.jacobian
    assert (jacobian.minimum, jacobian.maximum) == pytest.approx((1, 1), abs=1e-3)
    assert (result.regions.count, result.verdict) == (1, "ok")


def test_the_affine_preset_finds_scale_and_shear():
    flat, matrix = ka.Phantom((144, 112)), rigid(2, 10, 40)
    matrix[:2, :2] = matrix[:2, :2] @ [[1.15, 0.06], [0, 0.9]]
    result, points = ka.register(flat.image(), moved(flat.image(), matrix), preset="affine"), flat.landmarks().fixed
    assert errors(result.transform, points, ka.Affine(matrix)(points)).max() < 0.2


def test_a_box_chooses_what_the_rigid_match_follows():
    flat = ka.Phantom((180, 140))
    left = flat.grid.points()[..., 0] < 0
    sheared = ka.Image(np.where(left, np.roll(flat.image().data, 3, 1), flat.image().data), flat.grid)
    for box, shift in (((-130, -60, -30, 60), 6), ((30, -60, 130, 60), 0)):
        middle = np.reshape(box, (2, 2)).mean(0)
        found = ka.register(flat.image(), sheared, preset="rigid", box=box).transform
        assert found(middle) - middle == pytest.approx([0, shift], abs=0.1)


def test_shifts_and_angles_are_stated_along_the_table():
    table = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])  # rows: left, head and front, in LPS
    turn = table.T @ Rotation.from_euler("yxz", [2, -3, 5], degrees=True).as_matrix() @ table
    centre = POINTS.mean(0)
    shift = RigidShift.of(POINTS, (POINTS - centre) @ turn.T + centre + [1, 2, 3])
    assert (shift.lateral, shift.longitudinal, shift.vertical) == pytest.approx((1, 3, -2))
    assert (shift.roll, shift.pitch, shift.yaw) == pytest.approx((2, -3, 5), abs=1e-5)
    assert "lateral +1.00 mm, longitudinal +3.00 mm, vertical -2.00 mm" in str(shift)
