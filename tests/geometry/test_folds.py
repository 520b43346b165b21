from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import kernatomy as ka
from kernatomy.geometry.folds import least_determinants, own_cells, unfolded
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.transform import Deformation


def crumpled(shape, seed):
    """A motion that folds in its first half, and is zero in the last quarter."""
    fields = ndimage.gaussian_filter(
        np.random.default_rng(seed).normal(size=(1, len(shape), *shape)), (0, 0) + (1,) * len(shape)
    )
    fields[:, :, shape[0] // 2 :] = 0
    fields *= 4 / fields.std()
    return Deformation(np.eye(len(shape) + 1), ka.Grid(shape, 5), np.float32(fields), Partition.whole(len(shape)))


@pytest.mark.parametrize("shape", [(48, 20), (48, 9, 10)])
@pytest.mark.parametrize("seed", range(2))
def test_unfolding_leaves_no_fold_and_changes_nothing_far_away(shape, seed):
    motion = crumpled(shape, seed)
    points = np.random.default_rng(seed).random((20_000, len(shape))) * 5 * (np.array(shape) - 1)
    smoothed = replace(motion, fields=unfolded(motion))
    before, after = (np.linalg.det(m.jacobian(points)).min() for m in (motion, smoothed))
    assert before < 0 < after
    assert not smoothed.fields[:, :, 36:].any()


def test_the_least_determinant_of_a_linear_motion_is_its_own():
    lattice, slopes = ka.Grid((4, 5, 6), (2, 3, 4)), np.array([[0.2, 0.1, 0], [0, -0.3, 0.2], [0.1, 0, 0.1]])
    fields = np.moveaxis(lattice.points() @ slopes.T, -1, 0)[None].astype(np.float32, order="C")
    motion = Deformation(np.eye(4), lattice, fields, Partition.whole(3))
    np.testing.assert_allclose(least_determinants(motion, own_cells(motion)), np.linalg.det(np.eye(3) + slopes), 1e-4)
