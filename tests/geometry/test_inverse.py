import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import kernatomy as ka
from kernatomy.geometry.inverse import invert
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.transform import Deformation, Registered
from kernatomy.registration.quality.coverage import gap_and_overlap


def lattice(ndim, oblique=False):
    """Over 100 mm around the origin. The oblique one is also left-handed."""
    axes = Rotation.from_euler("z", 0.4).as_matrix()[:ndim, :ndim] * [-1, 1, 1][:ndim] if oblique else None
    return ka.Grid((1,) * ndim, direction=axes).centred(np.full(ndim, 41), 2.5)


def deformation(grid, *motions, regions=None, matrix=None):
    fields = np.stack([np.moveaxis(motion(grid.points()) + 0 * grid.points(), -1, 0) for motion in motions])
    matrix = np.eye(grid.ndim + 1) if matrix is None else matrix
    return Deformation(matrix, grid, fields.astype(np.float32), regions or Partition.whole(grid.ndim))


def waves(points):
    return 4 * np.sin(np.roll(points, 1, -1) / 12) + 2 * np.cos(points / 9)


def tear(ndim, separation):
    """The half x > 0 slides 20 mm along y, and moves away from the other by `separation`."""
    grid = ka.Grid((1,) * ndim).centred(np.full(ndim, 40), 2.5)
    regions = Partition.from_labels(ka.Image(grid.points()[..., 0] > 0, grid))
    return deformation(lattice(ndim), lambda x: 0, lambda x: np.array([separation, 20, 0][:ndim]), regions=regions)


def scattered(ndim, reach=35):
    return np.random.default_rng(0).uniform(-reach, reach, (2000, ndim))


@pytest.mark.parametrize("ndim", [2, 3])
def test_a_scaling_is_undone_and_not_negated(ndim):
    points, grid = scattered(ndim), lattice(ndim)
    dense = Deformation.from_field(ka.Image(0.2 * grid.points(), grid))
    for scaling in (dense, ka.Affine(np.diag([1.2] * ndim + [1]))):
        np.testing.assert_allclose(invert(scaling)(points), points / 1.2, atol=1e-4)


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("mirror", [1, -1])
def test_round_trips_hold_on_and_off_an_oblique_lattice(ndim, mirror):
    matrix = np.diag([0.9 * mirror] + [1.0] * ndim)
    matrix[0, 1], matrix[1, -1] = 0.2, 30
    forward, points = deformation(lattice(ndim, True), waves, matrix=matrix), scattered(ndim, 80)
    inverse = invert(forward)
    np.testing.assert_allclose(inverse(forward(points)), points, atol=1e-3)
    np.testing.assert_allclose(forward(inverse(points)), points, atol=1e-3)
    product = inverse.jacobian(forward(points)) @ forward.jacobian(points)
    assert np.median(abs(product - np.eye(ndim))) < 1e-6
    assert invert(inverse) is forward


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("separation", [0, 3, -3])
def test_a_tear_is_exact_beside_it_and_nan_in_its_gap_or_overlap(ndim, separation):
    points = scattered(ndim)
    expected = points - np.outer(points[:, 0] > 0, [separation, 20, 0][:ndim])
    expected[(points[:, 0] > min(separation, 0)) & (points[:, 0] < max(separation, 0))] = np.nan
    np.testing.assert_allclose(invert(tear(ndim, separation))(points), expected, atol=1e-4)


def fold(ndim):
    """Along x, the piece from 0 to 10 is turned over, so that −5 to 0 is covered three times."""
    return deformation(lattice(ndim), lambda x: -1.5 * np.clip(x, 0, 10) * np.eye(ndim)[0])


@pytest.mark.parametrize("ndim", [2, 3])
def test_all_that_a_fold_covers_is_nan(ndim):
    points = scattered(ndim)
    flagged = np.isnan(invert(fold(ndim))(points)).any(1)
    np.testing.assert_array_equal(flagged, (points[:, 0] > -5) & (points[:, 0] < 0))


def test_a_chain_is_undone_backwards_and_its_grids_swap():
    first, second = ka.Grid((4, 4)), ka.Grid((5, 5))
    chain = ka.Chain(
        (tear(2, 0), ka.Affine(np.array([[0, -1, 5], [1, 0, 0], [0, 0, 1.0]])), deformation(lattice(2), waves))
    )
    inverse, points = invert(Registered(chain, first, second)), scattered(2)
    assert (inverse.fixed, inverse.moving) == (second, first)
    np.testing.assert_allclose(inverse(chain(points)), points, atol=1e-3)
    assert np.isnan(inverse([[np.nan, 0.0]])).all()


def test_a_field_of_the_inverse_agrees_with_its_points():
    inverse, grid = invert(tear(3, 3)), ka.Grid((9, 8, 7), 2.1, -8)
    np.testing.assert_allclose(inverse.displacement(grid).data, inverse(grid.points()) - grid.points(), atol=1e-4)


def test_a_flat_matrix_is_refused():
    with pytest.raises(ka.InputError, match="no inverse"):
        invert(ka.Affine(np.diag([1.0, 0, 1])))


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize(
    ("motion", "shares"),
    [
        (lambda ndim: tear(ndim, 0), (0, 0)),
        (lambda ndim: tear(ndim, 1), (1 / 61, 0)),
        (lambda ndim: tear(ndim, -1), (0, 1 / 59)),
        (fold, (0, 5 / 45)),
    ],
)
def test_gaps_and_overlaps_have_their_true_volume(ndim, motion, shares):
    grid = ka.Grid((1,) * ndim).centred(np.full(ndim, 2), [30, 2000, 30][:ndim])  # long, so that its ends count little
    transform = motion(ndim)
    if shares[1] > 0.1:  # folds are known only on the lattice
        grid = grid.centred(np.full(ndim, 2), 30)
    found = gap_and_overlap(Registered(ka.Chain((transform,)), grid, grid), ka.Image(np.ones(grid.shape), grid))
    np.testing.assert_allclose(found, shares, atol=0.002)


def test_an_inverse_can_be_saved(tmp_path):
    inverse, points = invert(Registered(tear(2, 3), lattice(2), lattice(2))), scattered(2)
    ka.write_transform(inverse, tmp_path / "inverse.npz")
    np.testing.assert_array_equal(ka.read_transform(tmp_path / "inverse.npz")(points), inverse(points))
