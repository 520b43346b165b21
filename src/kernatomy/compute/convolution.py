"""Convolution on a lattice, by zero-padded FFT."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.fft

from kernatomy.compute.device import namespace


def padded_shape(shape: Sequence[int], reach: Sequence[float]) -> tuple[int, ...]:
    """The least quick FFT size at which a kernel that vanishes from `reach` steps on does not wrap around."""
    lengths = [n + int(min(np.ceil(steps) - 1, n - 1)) for n, steps in zip(shape, reach, strict=True)]
    return (*map(scipy.fft.next_fast_len, lengths[:-1]), scipy.fft.next_fast_len(lengths[-1], real=True))


def wrapped_offsets(padded: Sequence[int], xp: Any = np) -> list[np.ndarray]:
    """The signed steps from element 0 of a periodic array to each element, as one broadcasting array an axis."""
    return list(xp.ix_(*[(xp.arange(n, dtype=np.float32) + n // 2) % n - n // 2 for n in padded]))


def forward(array: np.ndarray, padded: Sequence[int]) -> np.ndarray:
    """The real FFT over the last axes, padded with zeros. Lines that are all padding are never transformed."""
    fft = _library(array)
    spectrum = fft.rfft(array, padded[-1])
    for axis in range(-2, -len(padded) - 1, -1):
        spectrum = fft.fft(spectrum, padded[axis], axis, overwrite_x=True)
    return spectrum


def backward(spectrum: np.ndarray, padded: Sequence[int], shape: Sequence[int]) -> np.ndarray:
    """The inverse of `forward`, cropped to `shape` axis by axis. It overwrites `spectrum`."""
    fft = _library(spectrum)
    for axis in range(-len(padded), -1):
        kept = (..., slice(shape[axis]), *[slice(None)] * (-1 - axis))
        spectrum = fft.ifft(spectrum, axis=axis, overwrite_x=True)[kept]
    return fft.irfft(spectrum, padded[-1])[..., : shape[-1]]


def convolver(spectrum: np.ndarray, padded: Sequence[int]) -> Callable[[np.ndarray], np.ndarray]:
    """The function that multiplies an array's last axes by `spectrum` in Fourier space."""

    def convolve(array: np.ndarray) -> np.ndarray:
        product = forward(array, padded)
        product *= spectrum
        return backward(product, padded, array.shape[-len(padded) :])

    return convolve


def _library(array: np.ndarray) -> Any:
    if namespace(array) is np:
        return scipy.fft
    import cupyx.scipy.fft

    return cupyx.scipy.fft
