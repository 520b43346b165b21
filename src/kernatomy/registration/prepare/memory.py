"""Refuse a registration that cannot fit in memory, before anything is allocated."""

import math
import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from kernatomy.errors import InputError
from kernatomy.geometry.grid import MAX_VOXELS
from kernatomy.geometry.image import Image
from kernatomy.registration.settings import Settings

# Bytes, from measured peaks.
_BASE = 250e6
_PER_VOXEL = 8  # the float32 copies of a scan
_PER_SAMPLE = 65  # the features of both scans, and the sorted samples
_PER_MIND_SAMPLE = 185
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
    per_sample = _PER_MIND_SAMPLE if settings.loss == "mind" else _PER_SAMPLE
    return _BASE + voxels + per_sample * samples + _PER_CENTRE * centres


def memory_size() -> float:
    """The machine's bytes, or its container's if fewer. Where the system does not say, there is no limit."""
    sizes = [math.inf]
    with suppress(AttributeError, ValueError, OSError):
        sizes.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(ValueError, OSError):
        sizes.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(sizes)
