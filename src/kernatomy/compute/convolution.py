"""Convolution on a lattice, by zero-padded FFT."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kernatomy.compute.device import namespace


def padded_shape(shape: Sequence[int], reach: Sequence[float]) -> tuple[int, ...]:
    """The least size, with no prime factor over 5, at which a kernel that is zero from `reach` steps does not wrap."""
    from scipy.fft import next_fast_len

    lengths = [n + int(min(np.ceil(steps) - 1, n - 1)) for n, steps in zip(shape, reach, strict=True)]
    return tuple(next_fast_len(int(length), real=True) for length in lengths)


def wrapped_offsets(padded: Sequence[int], xp: Any = np) -> list[np.ndarray]:
    """The signed steps from element 0 of a periodic array to each element, as one broadcasting array an axis."""
    return list(xp.ix_(*[(xp.arange(n, dtype=np.float32) + n // 2) % n - n // 2 for n in padded]))


def forward(array: np.ndarray, padded: Sequence[int]) -> np.ndarray:
    """The real FFT over the last axes, padded with zeros. Lines that are all padding are never transformed."""
    fft = namespace(array).fft
    spectrum = fft.rfft(array, padded[-1])
    for axis in range(-2, -len(padded) - 1, -1):
        spectrum = fft.fft(spectrum, padded[axis], axis)
    return spectrum


def backward(spectrum: np.ndarray, padded: Sequence[int], shape: Sequence[int]) -> np.ndarray:
    """The inverse of `forward`, cropped to `shape` axis by axis."""
    fft = namespace(spectrum).fft
    for axis in range(-len(padded), -1):
        kept = (..., slice(shape[axis]), *[slice(None)] * (-1 - axis))
        spectrum = fft.ifft(spectrum, axis=axis)[kept]
    return fft.irfft(spectrum, padded[-1])[..., : shape[-1]]
