import numpy as np
import pytest
from scipy import ndimage
from scipy.stats import special_ortho_group

import kernatomy as ka
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.transform import Deformation
from kernatomy.registration.objective.image_term import ImageTerm
from kernatomy.registration.objective.loss import Charbonnier
from kernatomy.registration.objective.losses import loss_named
from kernatomy.registration.objective.pair import Pair
from kernatomy.registration.objective.samples import UNUSED, Samples
from kernatomy.registration.objective.terms.contact import ContactTerm
from kernatomy.registration.prepare.scans import prepare


def problem(ndim, scale, seed=0):
    """Two channels, two regions and some unused voxels, on oblique grids; and the same loss by SciPy."""
    rng = np.random.default_rng(seed)
    grid = ka.Grid((13, 11, 9)[:ndim], (1, 1.5, 2)[:ndim], 5, special_ortho_group.rvs(ndim, random_state=seed))
    other = ka.Grid((14,) * ndim, 1.3, 0, special_ortho_group.rvs(ndim, random_state=seed + 1))
    other = other.centred(np.array(other.shape), 1.3)
    lattice = grid.centred(np.ceil(grid.extent / 4) + 1, np.full(ndim, 4.0))
    fixed = rng.normal(size=(2, *grid.shape)).astype(np.float32)
    moving = ndimage.gaussian_filter(9 * rng.normal(size=(2, *other.shape)), (0, *[2] * ndim)).astype(np.float32)
    owners = rng.choice(np.array([0, 1, UNUSED], np.uint8), grid.shape)
    samples = Samples.sort(ka.Image(owners, grid), 2, lattice)
    shift = other.centre - grid.centre
    term = ImageTerm(samples, fixed, moving, other, samples.centres.points() + shift[:, None], Charbonnier(scale), 0.7)

    def plain(u):
        total = 0
        for region, field in enumerate(samples.centres.unpack(u).astype(float)):
            points = grid.points()[owners == region]
            along = np.array([ndimage.map_coordinates(part, lattice.to_index(points).T, order=1) for part in field])
            index = other.to_index(points + shift + along.T @ lattice.direction.T).T
            for own, theirs in zip(fixed, moving.astype(float), strict=True):
                d = ndimage.map_coordinates(theirs, index, order=1, mode="nearest") - own[owners == region]
                total += np.sum(d**2 if scale == np.inf else 2 * scale * (np.hypot(d, scale) - scale))
        return 0.7 * total

    return term, plain, rng.normal(size=(ndim, samples.centres.count))


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("scale", [np.inf, 0.6])
@pytest.mark.parametrize("seed", range(2))
def test_value_is_the_plain_sum_and_gradient_its_finite_difference(ndim, scale, seed):
    term, plain, u = problem(ndim, scale, seed)
    value, gradient = term(u.astype(np.float32))
    assert value == pytest.approx(plain(u), rel=1e-5)
    for direction in np.random.default_rng(seed).normal(size=(4, *u.shape)):
        slope = (plain(u + 1e-6 * direction) - plain(u - 1e-6 * direction)) / 2e-6
        assert np.vdot(gradient, direction) == pytest.approx(slope, abs=2e-3 * float(np.linalg.norm(gradient)))


def disc_contact(angle, growth):
    grid = ka.Grid((121, 121), 1.0, -60)
    scan = prepare(ka.Image(np.random.default_rng(0).random(grid.shape), grid))
    pair = Pair(scan, scan, loss_named("squared"))
    regions = Partition.from_labels(ka.Image(np.linalg.norm(grid.points(), axis=-1) < 40, grid))
    lattice = pair.fixed.lattice(5)
    z = lattice.points() @ [1, 1j] * (growth * np.exp(1j * angle) - 1)
    motion = Deformation(np.eye(3), lattice, np.array([0 * np.stack([z.real] * 2), [z.real, z.imag]], "f"), regions)
    centres = pair.image_term(1, lattice, motion).samples.centres
    return ContactTerm(pair, motion, centres, 1.0, 1.0), np.zeros((2, centres.count), np.float32)


def test_sliding_along_a_curved_wall_is_free_and_leaving_it_is_not():
    # Turning by 0.4 has a normal motion of 40 (1 − cos 0.4) = 3.2 mm, as has shrinking by 8 %.
    (turning, zero), (shrinking, _) = disc_contact(0.4, 1), disc_contact(0, 0.92)
    expected = 2 * np.pi * 40 * (np.hypot(1, 3.2 / 0.5) - 1)
    assert shrinking(zero)[0] == pytest.approx(expected, rel=0.25)
    assert turning(zero)[0] < 0.01 * expected


def test_contact_gradient_is_its_finite_difference():
    term, zero = disc_contact(0.2, 0.98)
    u, direction = np.random.default_rng(1).normal(size=(2, *zero.shape))
    slope = (term(u + 1e-4 * direction)[0] - term(u - 1e-4 * direction)[0]) / 2e-4
    assert np.vdot(term(u)[1], direction) == pytest.approx(slope, rel=1e-3)
