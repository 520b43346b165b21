"""Refuse a registration that cannot fit in memory, before anything is allocated."""

import numpy as np

from kernatomy.compute.machine import memory_size
from kernatomy.errors import InputError
from kernatomy.geometry.grid import MAX_VOXELS
from kernatomy.geometry.image import Image
from kernatomy.registration.objective.losses import loss_named
from kernatomy.registration.settings import Settings

# Bytes, from measured peaks.
_BASE = 250e6
_PER_VOXEL = 8  # the float32 copies of a scan
_PER_CENTRE = 500  # the solver's history and the padded FFTs


def require_memory(fixed: Image, moving: Image, settings: Settings) -> None:
    for image in (fixed, moving):
        if image.grid.size > MAX_VOXELS:
            raise InputError(f"{image.name} has {image.grid.size:,} voxels, over the limit of {MAX_VOXELS:,}; crop it")
    needed, there = memory_needed(fixed, moving, settings), memory_size()
    if needed > there:
        raise InputError(
            f"registering {moving.name} to {fixed.name} needs about {needed / 1e9:,.1f} GB of memory, and there are "
            f"{there / 1e9:,.1f} GB; crop or shrink the images, or choose coarser levels"
        )


def memory_needed(fixed: Image, moving: Image, settings: Settings) -> float:
    """Bytes at the peak, with the images themselves, if the subject fills the fixed image."""
    grid = fixed.grid
    unit = settings.unit(grid)
    samples = centres = 0.0
    for level in settings.levels:
        counts = [np.prod(g.extent / np.maximum(level.spacing * unit, g.spacing)) for g in (grid, moving.grid)]
        samples = max(samples, float(np.mean(counts)))
        centres = max(centres, float(np.prod(grid.extent / (level.centres * unit) + 1)))
    voxels = sum(image.grid.size * (image.data.itemsize + _PER_VOXEL) for image in (fixed, moving))
    per_sample = loss_named("normalised" if settings.loss == "auto" else settings.loss).sample_bytes
    return _BASE + voxels + per_sample * samples + _PER_CENTRE * centres
