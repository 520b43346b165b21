"""The heat kernel's diagonal in a voxel mask."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from kernatomy.compute.threads import use_threads
from kernatomy.errors import InputError
from kernatomy.geometry.image import Image
from kernatomy.shape.heat.laplacian import Laplacian, Walls, coarsen, laplacian
from kernatomy.shape.heat.long_times import eigen_sum, long_times, long_times_cost
from kernatomy.shape.heat.short_times import short_times, short_times_cost
from kernatomy.shape.masks import as_mask

HeatMethod = Literal["exact", "truncated"]
DENSE_VOXELS = 100  # up to here, all the modes cost less than a plan
EXACT_VOXELS = 150_000
MAX_VOXELS = 1_200_000


def autodiffusion(
    mask: Image | np.ndarray,
    times: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    *,
    walls: Walls = "insulating",
    tolerance: float = 1e-3,
    method: HeatMethod = "exact",
    modes: int = 300,
) -> np.ndarray:
    """`h_t(x, x)`, the diagonal of `exp(−tL)` over the voxel volume, in 1/mm³.

    Returns (voxels, times), with voxels in the order of `mask[mask]`. `times` are in mm², and default to
    `default_times`. `spacing` is an array's voxel size in mm, 1 by default; an Image has its own.

    The "exact" method keeps each value's relative error under `tolerance`; with absorbing walls the error is relative
    to the largest value at that time. Past EXACT_VOXELS, long times come from a coarser mask, to a few percent.
    The "truncated" method is the classic sum over the lowest `modes` eigenpairs, which is too low at short times.
    """
    image = as_mask(mask, spacing)
    count, step = int(image.data.sum()), np.array(image.grid.spacing)
    times = default_times(count * step.prod(), step) if times is None else checked_times(times)
    check_options(walls, tolerance, method, modes)
    limit = MAX_VOXELS if walls == "insulating" and method == "exact" else EXACT_VOXELS
    if count > limit:
        raise InputError(f"{image.name} has {count:,} voxels and the limit is {limit:,}; use larger voxels")
    with use_threads(None):
        if method == "truncated":
            return eigen_sum(laplacian(image.data, step, walls), times, modes) / step.prod()
        # No heat passes between pieces, and each would add a mode that never cools.
        pieces, _ = ndimage.label(image.data)
        owners = pieces[image.data]
        rows = np.split(np.argsort(owners, kind="stable"), np.bincount(owners).cumsum()[:-1])
        values = np.empty((count, len(times)))
        for label, box in enumerate(ndimage.find_objects(pieces), 1):
            operator = laplacian(pieces[box] == label, step, walls)
            solve = _diagonal if len(operator) <= EXACT_VOXELS else _two_levels
            values[rows[label]] = solve(operator, times, tolerance)
    return np.maximum(values, 0) / step.prod()


def default_times(volume: float, spacing: np.ndarray | tuple[float, ...], count: int = 11) -> np.ndarray:
    """Times in mm², evenly spaced in log, from about a voxel's scale to that at which a ball of `volume` is even.

    The ends are rounded to powers of two voxel areas, so that a few subjects more or less leave them as they are.
    """
    area = np.prod(spacing) ** (2 / 3)
    longest = max(2 ** np.rint(np.log2(volume ** (2 / 3) / area)), 4)
    return area * np.geomspace(max(longest / 512, 0.25), longest, count)


def checked_times(times: ArrayLike) -> np.ndarray:
    array = np.atleast_1d(np.asarray(times, float))
    if array.ndim != 1 or not array.size or not np.all(np.isfinite(array) & (array > 0)):
        raise InputError(f"the times {array.tolist()} must be a list of positive numbers, in mm²")
    return array


def check_options(walls: str, tolerance: float, method: str, modes: int) -> None:
    if walls not in get_args(Walls):
        raise InputError(f"walls is {walls!r}; it must be one of {get_args(Walls)}")
    if method not in get_args(HeatMethod):
        raise InputError(f"method is {method!r}; it must be one of {get_args(HeatMethod)}")
    if not 1e-4 <= tolerance <= 0.1:
        raise InputError(f"tolerance is {tolerance}; it must be from 0.0001 to 0.1")
    if modes < 1:
        raise InputError(f"modes is {modes}; it must be 1 or more")


def _diagonal(operator: Laplacian, times: np.ndarray, tolerance: float) -> np.ndarray:
    """Share the times between the two solvers in the way that costs least."""
    unique, inverse = np.unique(times, return_inverse=True)
    split = 0
    if len(operator) > DENSE_VOXELS:
        short = [0.0] + [short_times_cost(operator, time, tolerance) for time in unique]
        long = [long_times_cost(operator, time, tolerance) for time in unique] + [0.0]
        split = int(np.add(short, long).argmin())
    shares = (short_times, unique[:split]), (long_times, unique[split:])
    return np.hstack([solve(operator, share, tolerance) for solve, share in shares if share.size])[:, inverse]


def _two_levels(fine: Laplacian, times: np.ndarray, tolerance: float) -> np.ndarray:
    """Solve on blocks of voxels the times at which heat has crossed several blocks.

    Both levels solve the time at which they meet. Their ratio there holds the detail that the blocks lack, and its
    logarithm fades about as 1/t.
    """
    factors = np.ones(3, int)
    for axis in np.argsort(fine.spacing, kind="stable"):
        if len(fine) > EXACT_VOXELS * factors.prod() and fine.cells[:, axis].any():
            factors[axis] = 2
    meeting = 16 * fine.spacing[factors > 1].max() ** 2
    long = times > meeting
    if not long.any():
        return _diagonal(fine, times, tolerance)
    exact = _diagonal(fine, np.append(times[~long], meeting), tolerance)
    coarse, block, counts = coarsen(fine, factors)
    means = np.log(_diagonal(coarse, np.append(times[long], meeting), tolerance) / counts[:, None])
    smooth = means[block]
    for column, mean in zip(smooth.T, means.T, strict=True):
        for _ in range(4):  # even out the steps between blocks, and keep each block's mean
            column -= fine.matrix @ column / fine.highest
            column += (mean - np.bincount(block, column) / counts)[block]
    values = np.empty((len(fine), len(times)))
    values[:, ~long] = exact[:, :-1]
    values[:, long] = np.exp(smooth[:, :-1] + np.outer(np.log(exact[:, -1]) - smooth[:, -1], meeting / times[long]))
    return values
