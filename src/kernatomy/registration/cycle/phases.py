"""Register every phase of a breathing cycle to one reference, with shared regions and warm starts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kernatomy.compute.device import to_host
from kernatomy.compute.progress import Progress, part_of
from kernatomy.errors import InputError
from kernatomy.geometry.cloud import Cloud
from kernatomy.geometry.image import Image
from kernatomy.geometry.resample import resample
from kernatomy.geometry.rescale import shrink
from kernatomy.geometry.transform import Registered, Transform
from kernatomy.kernels.expansion import KernelTransform
from kernatomy.registration.cycle.cycle import Cycle
from kernatomy.registration.quality.assessment import Quality, Scoring, assess
from kernatomy.registration.register import Registration, register

_SURVEY_VOXELS = 48  # along the longest side of the copies on which phases are compared
_DEPTHS = np.linspace(-1, 1.2, 23)  # of a breath, as shares of the deepest: the starts that are tried


def register_phases(
    reference: Image,
    phases: Sequence[Image],
    done: Callable[[int, Registration, Quality], None] | None = None,
    *,
    progress: Progress | None = None,
    **options: Any,
) -> Cycle:
    """The motion from `reference` to each of `phases`. `done` gets each phase's index and result as it is found.

    The phase least like the reference comes first, as it shows best where tissue slides. Each other phase starts from
    the multiple of that motion which fits it best. If the result is not ok, the phase is also solved from nothing.
    """
    if not phases:
        raise InputError(f"{reference.name} is the only phase; a series needs at least two")
    for phase in phases:
        if phase.grid.ndim != reference.grid.ndim:
            raise InputError(f"{reference.name} is {reference.grid.ndim}-D and {phase.name} is {phase.grid.ndim}-D")
    target, *surveys = (_survey(image) for image in (reference, *phases))
    order = np.argsort([_likeness(target, survey, None) for survey in surveys], kind="stable").tolist()
    first: Registration | None = None
    found: dict[int, tuple[Registered, Quality]] = {}
    for count, index in enumerate(order):
        stage = part_of(progress, count / len(order), (count + 1) / len(order), f"phase {count + 1} of {len(order)}: ")
        start = first and _start(first, target, surveys[index])
        result, quality = _assessed(register(reference, phases[index], initial=start, progress=stage, **options))
        if start and quality.verdict != "ok":
            shared: dict[str, Any] = options | {"regions": start.regions}
            afresh = _assessed(register(reference, phases[index], progress=stage, **shared))
            result, quality = max((result, quality), afresh, key=_agreement)
        if first is None and quality.verdict != "failed":
            first = result
        found[index] = result.transform, quality
        if done:
            done(index, result, quality)
    transforms, qualities = zip(*(found[index] for index in range(len(phases))), strict=True)
    return Cycle(reference, tuple(phases), transforms, qualities)


def _assessed(result: Registration) -> tuple[Registration, Quality]:
    transform, pair = result.transform, result.pair
    return result, assess(transform, pair.fixed, pair.moving, (transform.fixed, transform.moving), Scoring())


def _start(first: Registration, target: Image, survey: Image) -> Registration | None:
    """`first`, with its motion scaled to fit another phase. A composed motion cannot be scaled."""
    motion = first.transform.transform
    if not isinstance(motion, KernelTransform):
        return None
    whole, identity = motion.deformation, np.eye(motion.ndim + 1)

    def matrix(depth: float) -> np.ndarray:
        return identity + depth * (motion.matrix - identity)

    def fit(depth: float) -> float:
        return _likeness(target, survey, replace(whole, matrix=matrix(depth), fields=depth * to_host(whole.fields)))

    depth = max(_DEPTHS.round(2).tolist(), key=fit)
    levels = tuple(replace(level, coefficients=depth * level.coefficients) for level in motion.levels)
    scaled = KernelTransform(matrix(depth), levels, motion.regions)
    return replace(first, transform=replace(first.transform, transform=scaled))


def _survey(image: Image) -> Image:
    image = image.in_memory_order()
    grid = image.grid.with_spacing(np.maximum(image.grid.extent.max() / _SURVEY_VOXELS, image.grid.spacing))
    values = resample(image, None, image.grid).data if not np.isfinite(image.data).all() else image.data
    return Image(shrink(values, image.grid, grid), grid)


def _likeness(target: Image, survey: Image, transform: Transform | None) -> float:
    """The correlation of two coarse copies, with the second continued beyond its edge."""
    cloud = transform.moved(target.grid) if transform else Cloud.of_grid(target.grid)
    first, second = (values - values.mean() for values in (target.data, cloud.read_linear(survey)))
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) or 1))


def _agreement(attempt: tuple[Registration, Quality]) -> float:
    return attempt[1].measured.agreement.after
