"""A stationary kernel's Gram matrix on a lattice, in the basis that makes it diagonal."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from kernatomy.compute.convolution import backward, forward, padded_shape
from kernatomy.compute.diagonal import Diagonal, even_convolution
from kernatomy.geometry.grid import Grid
from kernatomy.kernels.mixture import length, reach, world_offsets

_LONGEST = 200  # points along an axis, beyond which the FFT is quicker than a matrix


def diagonalised(profile: Callable[[np.ndarray], np.ndarray], support: float, lattice: Grid, xp: Any) -> Diagonal:
    upright = np.allclose(lattice.direction.T @ lattice.direction, np.eye(lattice.ndim), atol=1e-5)
    # The whole support is kept, even beyond the lattice: cut short, the kernel would have negative eigenvalues.
    taps = np.ceil(support / lattice.spacing).astype(int).tolist()
    if upright and max(*lattice.shape, *taps) <= _LONGEST and math.prod(taps) <= max(8 * lattice.size, 2**15):
        steps = xp.ix_(*[xp.arange(n, dtype=np.float32) * float(s) for n, s in zip(taps, lattice.spacing, strict=True)])
        return even_convolution(profile(length(steps)), lattice.shape, xp)
    padded = padded_shape(lattice.shape, reach(lattice, support))
    eigenvalues = xp.ascontiguousarray(forward(profile(length(world_offsets(lattice, padded, xp))), padded).real)
    return Diagonal(partial(forward, padded=padded), partial(backward, padded=padded, shape=lattice.shape), eigenvalues)
