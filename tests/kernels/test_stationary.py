import numpy as np
import pytest

from kernatomy.errors import InputError
from kernatomy.kernels.formula import parse_kernel, write_kernel
from kernatomy.kernels.gaussians import GaussianSum
from kernatomy.kernels.stationary import Gaussian, WendlandC0, WendlandC2, WendlandC4

R = np.linspace(0, 1.5, 301)


def test_the_product_kernel_is_that_of_equations_18_and_19():
    c4 = 560 * np.maximum(1 - R / 1.2, 0) ** 6 * (3 + 18 * R / 1.2 + 35 * (R / 1.2) ** 2) / 1680
    kernel = WendlandC4(1.2) * WendlandC0(0.9)
    found = kernel([[0, 0]], R[:, None] * [0.6, 0.8])[0]
    np.testing.assert_allclose(found, c4 * np.maximum(1 - R / 0.9, 0) ** 2, atol=1e-12)
    assert (found[0], kernel.support) == (1, 0.9)


def test_stretching_scales_every_radius():
    kernel = 0.5 * WendlandC2(1) * Gaussian(0.7) + WendlandC0(0.4)
    np.testing.assert_allclose(kernel.stretched(3).profile(3 * R), kernel.profile(R), atol=1e-12)


@pytest.mark.parametrize(
    "text",
    [
        "Gaussian(2.5)",
        "0.9 * WendlandC2(160) + 0.1 * WendlandC0(80)",
        "2 * (Gaussian(1) + WendlandC0(3)) * WendlandC4(9)",
    ],
)
def test_a_formula_is_written_as_it_was_read(text):
    assert write_kernel(parse_kernel(text)) == text


@pytest.mark.parametrize(
    "text",
    [
        "",
        "3",
        "Matern(3)",
        "Gaussian(0)",
        "Gaussian(1) - Gaussian(2)",
        "0 * Gaussian(1)",
        "Gaussian(1) + 1",
        "open('f')",
    ],
)
def test_what_is_no_kernel_is_refused(text):
    with pytest.raises(InputError):
        parse_kernel(text)


@pytest.mark.parametrize(
    "kernel",
    [
        Gaussian(0.3),
        WendlandC0(1),
        WendlandC2(1),
        WendlandC4(1),
        WendlandC4(1.6) * WendlandC0(1),
        Gaussian(0.1) + 2 * WendlandC0(1),
    ],
)
def test_a_sum_of_gaussians_is_near_each_profile(kernel):
    fit, peak = GaussianSum.nearest(kernel), kernel.profile(R)[0]
    assert min(fit.heights) > 0 and sum(fit.heights) == pytest.approx(peak)
    assert abs(fit.of_square(R**2) - kernel.profile(R)).max() < 0.015 * peak
