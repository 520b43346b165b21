"""Random admissible motions: samples of the Gaussian process whose covariance is a kernel."""

import math

import numpy as np

from kernatomy.compute.convolution import backward, forward, padded_shape
from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.kernels.base import Kernel
from kernatomy.kernels.mixture import Mixture, reach, world_offsets

MAX_ENTRIES = 2**26  # of the padded grid, times the square of the kernel's nodes


def sample_motions(kernel: Kernel, grid: Grid, count: int = 1, seed: int = 0) -> list[Image]:
    """Fields (*grid.shape, d) whose components are independent, with mean 0 and covariance `kernel`, in mm².

    The draw is exact: each of the kernel's mixtures is made periodic, and its spectrum's square root colours noise.
    """
    if count < 1:
        raise InputError(f"the count of samples is {count}; it must be 1 or more")
    rng, fields = np.random.default_rng(seed), np.zeros((count, grid.ndim, *grid.shape))
    for mixture in kernel.mixtures(grid):
        if not (members := [mixture.members[p] for p in mixture.present]):
            continue
        root, padded = _root(mixture)
        for field in fields.reshape(-1, *grid.shape):
            noise = forward(rng.standard_normal((len(members), *padded)), padded)
            parts = backward(np.einsum("...pq,q...->p...", root, noise), padded, grid.shape)
            field += sum(member * part for member, part in zip(members, parts, strict=True))
    return [Image(np.moveaxis(field, 0, -1), grid, "the sample") for field in fields]


def _root(mixture: Mixture) -> tuple[np.ndarray, list[int]]:
    """A square root of the members' matrix at each frequency, and a period in which the kernel does not meet itself."""
    grid, present = mixture.lattice, mixture.present
    steps = np.ceil(reach(grid, mixture.support))
    least = np.maximum(grid.shape + steps, 2 * steps)
    if math.prod(least) * len(present) ** 2 > MAX_ENTRIES:
        raise InputError(
            f"a kernel that reaches {mixture.support:.3g} mm is too large to sample on {grid.shape} points "
            f"{grid.spacing.min():.3g} mm apart; sample on a coarser grid"
        )
    padded = list(padded_shape(least, [1] * grid.ndim))
    spectra = mixture.spectra(world_offsets(grid, padded, dtype=float), padded)
    values, vectors = np.linalg.eigh(np.stack([np.stack([spectra[p, q] for q in present], -1) for p in present], -1))
    return vectors * np.sqrt(values.clip(0))[..., None, :], padded
