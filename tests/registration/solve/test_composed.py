import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import kernatomy as ka
from kernatomy.geometry.transform import Deformation
from kernatomy.io.transforms.saved import read_transform, write_transform
from kernatomy.registration.solve.composed import steepest
from kernatomy.synthetic.phantom import Phantom


def least_determinants(transform, grid):
    """Of the transform itself at scattered points, and of its dense field by central differences."""
    points = grid.to_world(np.random.default_rng(0).uniform(-3, np.add(grid.shape, 2), (20_000, grid.ndim)))
    slopes = np.gradient(transform.displacement(grid).data, *grid.spacing, axis=range(grid.ndim))
    dense = np.stack(slopes, -1) + np.eye(grid.ndim)
    return np.linalg.det(transform.jacobian(points)).min(), np.linalg.det(dense).min()


@pytest.mark.parametrize("shape", [(6, 7), (4, 5, 6)])
def test_steepest_bounds_the_gradient_everywhere(shape):
    random, ndim = np.random.default_rng(1), len(shape)
    grid = ka.Grid(shape, random.uniform(1, 3, ndim), direction=np.linalg.qr(random.normal(size=(ndim, ndim))).Q)
    motion = Deformation.from_field(ka.Image(random.normal(size=(*shape, ndim)).astype(np.float32), grid))
    points = grid.to_world(random.uniform(-1, shape, (20_000, ndim)))
    greatest = np.linalg.norm(motion.jacobian(points) - np.eye(ndim), 2, (1, 2)).max()
    assert greatest <= steepest(motion) <= 2.5 * greatest


@pytest.mark.parametrize("shape", [(144, 112), (48, 36, 38)])
def test_recovers_a_smooth_motion_and_survives_saving(shape, tmp_path):
    phantom = Phantom(shape, sliding=False)
    marks, transform = phantom.landmarks(), ka.register(phantom.image(), phantom.image(0.5), preset="smooth").transform
    assert np.linalg.norm(transform(marks.fixed) - marks.moving, axis=1).mean() < phantom.grid.spacing.min() / 3
    assert min(least_determinants(transform, phantom.grid)) > 0
    write_transform(transform, tmp_path / "transform.npz")
    assert np.allclose(read_transform(tmp_path / "transform.npz")(marks.fixed), transform(marks.fixed), atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_never_folds_even_between_unrelated_images_without_a_penalty(seed):
    grid, random = ka.Grid((60, 70), (1, 1.5)), np.random.default_rng(seed)
    images = [ka.Image(gaussian_filter(random.normal(size=grid.shape), 2), grid) for _ in range(2)]
    levels = [{"kernel": "WendlandC0(6)", "centres": 1.5, "iterations": 30}] * 12
    result = ka.register(*images, preset="smooth", size=0, loss="squared", start="none", levels=levels)
    assert np.abs(result.transform.displacement(grid).data).max() > 1
    assert min(least_determinants(result.transform, grid)) > 0


def test_an_image_against_itself_does_not_move():
    image = Phantom((96, 72)).image()
    assert np.abs(ka.register(image, image, preset="smooth").transform.displacement(image.grid).data).max() < 0.01
