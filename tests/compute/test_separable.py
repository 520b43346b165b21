import numpy as np
import pytest
from scipy import ndimage, signal

from kernatomy.compute.diagonal import even_convolution
from kernatomy.compute.separable import apply_matrices, line_matrix, smooth


@pytest.mark.parametrize("shape", [(9, 30), (1, 7, 5), (70, 60, 55)])
def test_smoothing_is_a_normalised_gaussian(shape):
    array, sigmas = np.random.default_rng(0).random(shape), [1.3, 2.1, 0.7][: len(shape)]
    blur = [ndimage.gaussian_filter(a, sigmas, mode="constant", truncate=6) for a in (array, np.ones(shape))]
    np.testing.assert_allclose(smooth(array, sigmas), blur[0] / blur[1], atol=1e-3)


def test_resampling_is_linear_interpolation_that_continues_the_ends():
    line, places = np.random.default_rng(0).random(12), np.linspace(-2, 14, 33)
    np.testing.assert_allclose(
        apply_matrices(line, [line_matrix(12, places)]), np.interp(places, range(12), line), 1e-5
    )


@pytest.mark.parametrize("seed", range(6))
def test_large_arrays_in_slabs_give_the_plain_products(seed):
    rng = np.random.default_rng(seed)
    array = rng.random((1 + seed % 2, 70, 50, 60)) > 0.5
    places = [np.linspace(-1, n, rng.integers(1, 2 * n)) for n in array.shape[1:]]
    matrices = [line_matrix(n, at, rng.uniform(0, 3)) for n, at in zip(array.shape[1:], places, strict=True)]
    matrices[seed % 3] = np.eye(array.shape[1 + seed % 3], dtype=np.float32)
    expected = np.einsum("nabc,ia,jb,kc->nijk", array.astype(float), *matrices, optimize=True)
    np.testing.assert_allclose(apply_matrices(array, matrices), expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_even_convolution_is_the_direct_one(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 9, 2 + seed % 2)
    array, orthant = rng.normal(size=shape).astype("f"), rng.normal(size=rng.integers(1, shape + 1)).astype("f")
    whole = np.pad(orthant, [(n - 1, 0) for n in orthant.shape], "reflect")
    expected = signal.convolve(array, whole, "same", "direct")
    np.testing.assert_allclose(even_convolution(orthant, shape.tolist())(array), expected, atol=1e-4)
