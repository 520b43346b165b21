import numpy as np
import pytest
from scipy import ndimage
from scipy.stats import ortho_group

import kernatomy as ka
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.transform import Deformation

pytestmark = [pytest.mark.parametrize("ndim", [2, 3]), pytest.mark.parametrize("seed", range(3))]


def oblique(rng, ndim):
    return ka.Grid(rng.integers(5, 9, ndim), 2 + rng.random(ndim), 0, ortho_group.rvs(ndim, random_state=rng))


def scene(ndim, seed):
    rng = np.random.default_rng(seed)
    lattice, matrix = oblique(rng, ndim), np.eye(ndim + 1)
    matrix[:-1] += 0.1 * rng.normal(size=(ndim, ndim + 1))
    regions = Partition.from_labels(ka.Image(rng.integers(0, 3, lattice.shape), lattice))
    transform = Deformation(matrix, lattice, rng.normal(size=(3, ndim, *lattice.shape)).astype("f"), regions)
    return rng, transform, lattice.to_world(rng.uniform(-1, lattice.shape, (200, ndim)))


def interpolate(array, grid, points):
    return ndimage.map_coordinates(
        array.astype(float), np.moveaxis(grid.to_index(points), -1, 0), order=1, mode="nearest"
    )


def test_a_point_takes_the_field_of_the_region_that_surrounds_it_most(ndim, seed):
    _, transform, points = scene(ndim, seed)
    lattice, matrix = transform.lattice, transform.matrix
    region = np.argmax([interpolate(transform.regions.labels == p, lattice, points) for p in range(3)], 0)
    fields = np.array([[interpolate(part, lattice, points) for part in field] for field in transform.fields])
    np.testing.assert_array_equal(transform.regions(points), region)
    expected = points @ matrix[:-1, :-1].T + matrix[:-1, -1] + fields[region, :, range(200)]
    np.testing.assert_allclose(transform(points), expected, atol=1e-5)


def test_a_chain_composes_and_its_jacobian_is_the_finite_difference(ndim, seed):
    (_, first, points), (_, second, _) = scene(ndim, seed), scene(ndim, seed + 9)
    chain = ka.Chain((first, second))
    np.testing.assert_allclose(chain(points), second(first(points)))
    differences = np.stack([chain(points + step) - chain(points - step) for step in 2e-3 * np.eye(ndim)], -1) / 4e-3
    assert np.quantile(abs(chain.jacobian(points) - differences).max((1, 2)), 0.9) < 1e-3  # the rest straddle an edge
    grid = first.lattice.with_spacing(1.7)
    expected = np.linalg.det(chain.jacobian(grid.points()))
    np.testing.assert_allclose(chain.jacobian_determinant(grid).data, expected, atol=1e-5)


def test_resampling_interpolates_and_fills(ndim, seed):
    rng, transform, _ = scene(ndim, seed)
    image, onto = ka.Image(rng.random(transform.lattice.shape), transform.lattice), transform.lattice.with_spacing(1.37)
    mapped = transform(onto.points())
    expected = np.where(image.grid.contains(mapped), interpolate(image.data, image.grid, mapped), -5)
    np.testing.assert_allclose(ka.resample(image, transform, onto, fill=-5).data, expected, atol=1e-5)


def test_views_leave_each_voxel_in_its_place(ndim, seed):
    rng = np.random.default_rng(seed)
    grid = oblique(rng, ndim)
    view = ka.Image(grid.points(), grid).transposed(rng.permutation(ndim))[np.s_[::-1, 1::2, 3:0:-1][:ndim]]
    np.testing.assert_allclose(view.data, view.grid.points(), atol=1e-9)
    np.testing.assert_allclose(grid.with_spacing(4.1).centre, grid.centre)


def test_a_point_that_is_nan_stays_so(ndim, seed):
    assert np.isnan(scene(ndim, seed)[1](np.full((1, ndim), np.nan))).all()
