"""How the masks of one structure become heat maps: one voxel size and one set of times for all of them."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from numpy.typing import ArrayLike

from kernatomy.compute.threads import use_threads
from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.shape.heat import cache
from kernatomy.shape.heat.autodiffusion import (
    EXACT_VOXELS,
    MAX_VOXELS,
    HeatMethod,
    autodiffusion,
    check_options,
    checked_times,
    default_times,
)
from kernatomy.shape.heat.laplacian import Walls
from kernatomy.shape.masks import Shape, resample_mask, same_spacing

ALGORITHM = 1  # raise this when the values change, so that old cache entries go unused


@dataclass(frozen=True)
class HeatOptions:
    """What a user may set. `times` (mm²) and `voxel_size` (mm) come from the training shapes unless given."""

    times: ArrayLike | None = None
    scales: int = 11
    voxel_size: ArrayLike | None = None
    normalise_size: bool = False
    walls: Walls = "insulating"
    tolerance: float = 1e-3
    method: HeatMethod = "exact"
    modes: int = 300

    def __post_init__(self) -> None:
        check_options(self.walls, self.tolerance, self.method, self.modes)
        if not 1 <= (self.scales if self.times is None else len(checked_times(self.times))) <= 100:
            raise InputError("the number of scales must be from 1 to 100")
        if self.voxel_size is not None:
            Grid((1, 1, 1), self.voxel_size)


@dataclass(frozen=True)
class Protocol:
    """Heat is solved on voxels of `spacing`. The training masks' own voxel sizes run from `finest` to `coarsest`.

    With `resampled`, every mask is resampled, even one that has `spacing`, so that all bear the same marks of it.
    With a `volume` in mm³, every mask is zoomed to that size.
    """

    times: tuple[float, ...]
    spacing: tuple[float, ...]
    finest: tuple[float, ...]
    coarsest: tuple[float, ...]
    resampled: bool
    volume: float | None
    walls: Walls
    tolerance: float
    method: HeatMethod
    modes: int

    @classmethod
    def fit(cls, shapes: Sequence[Shape], options: HeatOptions) -> Protocol:
        """Take the coarsest voxel size along each axis, or a larger one if the shapes need it to be solved exactly."""
        volumes, spacings = [shape.volume for shape in shapes], [shape.mask.grid.spacing for shape in shapes]
        typical = float(np.median(volumes))
        if options.voxel_size is None:
            spacing = np.max(spacings, 0)
            largest = typical if options.normalise_size else max(volumes)
            while largest / spacing.prod() > EXACT_VOXELS:
                spacing = np.maximum(spacing, 1.1 * spacing.min())
        else:
            spacing = np.broadcast_to(np.asarray(options.voxel_size, float), 3)
        times = default_times(typical, _rounded(spacing), options.scales) if options.times is None else options.times
        return cls(
            tuple(np.unique(checked_times(times)).tolist()),
            _rounded(spacing),
            _rounded(np.min(spacings, 0)),
            _rounded(np.max(spacings, 0)),
            options.normalise_size or not same_spacing(spacings, spacing),
            typical if options.normalise_size else None,
            options.walls,
            options.tolerance,
            options.method,
            options.modes,
        )

    def prepare(self, shape: Shape) -> Image:
        """The mask in which heat is solved. Its grid lies over the shape itself, whatever the zoom."""
        mask, spacing = shape.mask, np.array(self.spacing)
        own, finest, coarsest = mask.grid.spacing, np.array(self.finest), np.array(self.coarsest)
        if not self.resampled:
            return mask if same_spacing(own, spacing) else resample_mask(mask, spacing, own / 2)
        if not same_spacing(finest, coarsest):
            # Voxels of size h leave ripples of power h⁴, which no blur removes. Passing each mask through voxels
            # of the complementary size gives all of them the same total.
            complement = (finest**4 + coarsest**4 - own.clip(finest, coarsest) ** 4) ** 0.25
            mask = resample_mask(mask, complement, coarsest / 2)
        zoom = 1.0 if self.volume is None else (self.volume / shape.volume) ** (1 / 3)
        return resample_mask(mask, spacing / zoom, np.maximum(spacing, coarsest) / zoom)

    def is_foreign(self, shape: Shape) -> bool:
        """Whether the shape's voxels are finer or coarser than any in training."""
        own = shape.mask.grid.spacing
        return not same_spacing(own, own.clip(self.finest, self.coarsest))

    def log_heat(self, shape: Shape, threads: int | None = None) -> np.ndarray:
        """`log h_t`, (voxels of the prepared mask, times), in single precision."""
        with use_threads(threads):
            heat = autodiffusion(
                self.prepare(shape).data,
                self.times,
                self.spacing,
                walls=self.walls,
                tolerance=self.tolerance,
                method=self.method,
                modes=self.modes,
            )
        floor = self.tolerance * heat.max(0) if self.walls == "absorbing" else 0  # smaller values are not resolved
        return np.log(np.maximum(heat, floor + 1e-300)).astype(np.float32)

    def key(self, shape: Shape) -> str:
        text = json.dumps([ALGORITHM, asdict(self), fingerprint(shape)])
        return hashlib.sha256(text.encode()).hexdigest()


def _rounded(spacing: np.ndarray) -> tuple[float, ...]:
    """Without the noise of a header's single precision."""
    return tuple(float(f"{step:.5g}") for step in spacing)


def fingerprint(shape: Shape) -> str:
    """Equal for the same voxels of the same size, wherever they lie and however a file stored them."""
    size = " ".join(f"{value:.5g}" for value in (*shape.mask.grid.shape, *shape.mask.grid.spacing))
    return hashlib.sha256(size.encode() + np.packbits(shape.mask.data).tobytes()).hexdigest()


def log_heats(
    shapes: Sequence[Shape], protocol: Protocol, folder: Path | None = None, jobs: int | None = None
) -> Iterator[np.ndarray]:
    """Each shape's `log_heat`, from the cache in `folder` or else from joblib's workers, which need no files."""
    for shape in shapes:
        if (voxels := (protocol.volume or shape.volume) / np.prod(protocol.spacing)) > MAX_VOXELS:
            raise InputError(f"{shape.mask.name} would have {voxels:,.0f} voxels; the limit is {MAX_VOXELS:,}")
    paths = [folder / f"{protocol.key(shape)}.npy" if folder else None for shape in shapes]
    missing = [path is None or not path.is_file() for path in paths]
    todo = [shape for shape, absent in zip(shapes, missing, strict=True) if absent]
    if len(todo) > 1 and effective_n_jobs(jobs) > 1:
        solved = Parallel(jobs, return_as="generator")(delayed(protocol.log_heat)(shape, 1) for shape in todo)
    else:
        solved = map(protocol.log_heat, todo)
    for shape, path, absent in zip(shapes, paths, missing, strict=True):
        heat = None if path is None or absent else cache.read(path)
        if heat is None:
            heat = next(solved) if absent else protocol.log_heat(shape)
            if path:
                cache.write(heat, path)
        yield heat
    next(solved, None)  # lets joblib see the end
