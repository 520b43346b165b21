"""Register every phase of a breathing cycle to one reference, with shared sliding regions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kernatomy.compute.progress import Progress, part_of
from kernatomy.compute.separable import smooth
from kernatomy.errors import InputError
from kernatomy.geometry.cloud import Cloud
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.resample import resample
from kernatomy.geometry.rescale import shrink
from kernatomy.geometry.transform import Registered
from kernatomy.registration.cycle.cycle import Cycle
from kernatomy.registration.quality.assessment import Quality
from kernatomy.registration.register import judged, register
from kernatomy.registration.result import Registration
from kernatomy.registration.settings import Settings

_SURVEY_VOXELS = 48  # along the longest side of the copies on which phases are compared


def register_phases(
    reference: Image,
    phases: Sequence[Image],
    done: Callable[[int, Registration, Quality], None] | None = None,
    *,
    settings: Settings,
    progress: Progress | None = None,
    **options: Any,
) -> Cycle:
    """The motion from `reference` to each of `phases`. `done` gets each phase's index and result as it is found.

    The most deformed phase comes first, as it shows best where tissue slides. The others take its regions, and nothing
    else: each finds its own start, so one in which the patient moved spoils no other.
    """
    if not phases:
        raise InputError(f"{reference.name} is the only phase; a series needs at least two")
    for phase in phases:
        if phase.grid.ndim != reference.grid.ndim:
            raise InputError(f"{reference.name} is {reference.grid.ndim}-D and {phase.name} is {phase.grid.ndim}-D")
    target, *surveys = (_survey(image) for image in (reference, *phases))
    order = np.argsort([_likeness(target, survey) for survey in surveys], kind="stable").tolist()
    found: dict[int, tuple[Registered, Quality]] = {}
    for count, index in enumerate(order):
        stage = part_of(progress, count / len(order), (count + 1) / len(order), f"phase {count + 1} of {len(order)}: ")
        result, quality = judged(register(reference, phases[index], settings, progress=stage, **options))
        if quality.verdict != "failed" and result.regions.count > 1:
            options.setdefault("regions", result.regions)
        found[index] = result.transform, quality
        if done:
            done(index, result, quality)
    transforms, qualities = zip(*(found[index] for index in range(len(phases))), strict=True)
    return Cycle(reference, tuple(phases), transforms, qualities)


def _survey(image: Image) -> Image:
    image = image.in_memory_order()
    grid = image.grid.with_spacing(np.maximum(image.grid.extent.max() / _SURVEY_VOXELS, image.grid.spacing))
    values = resample(image, None, image.grid).data if not np.isfinite(image.data).all() else image.data
    return Image(shrink(values, image.grid, grid), grid)


def _likeness(target: Image, survey: Image) -> float:
    """The correlation of two coarse copies' detail at their best shift, so that a moved patient is no deep breath."""
    grid = target.grid
    centred = Grid(grid.shape, grid.spacing, grid.origin + survey.grid.centre - grid.centre, grid.direction)
    first, second = (
        v - smooth(v, [2.0] * grid.ndim) for v in (target.data, Cloud.of_grid(centred).read_linear(survey))
    )
    products = np.fft.ifftn(np.fft.fftn(first).conj() * np.fft.fftn(second)).real
    return float(products.max() / (np.linalg.norm(first) * np.linalg.norm(second) or 1))
