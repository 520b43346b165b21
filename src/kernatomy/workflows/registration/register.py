"""Register and assess images in memory."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kernatomy.compute.progress import Progress
from kernatomy.compute.threads import use_threads
from kernatomy.errors import InputError
from kernatomy.geometry.image import Image
from kernatomy.geometry.partition import Partition
from kernatomy.kernels.base import Kernel
from kernatomy.registration import register as core
from kernatomy.registration.objective.problem import Term
from kernatomy.registration.prepare.scans import prepare
from kernatomy.registration.quality import assessment
from kernatomy.registration.quality.assessment import Quality
from kernatomy.registration.quality.labels import shared_labels
from kernatomy.registration.quality.landmarks import LandmarkPair
from kernatomy.registration.register import Registration
from kernatomy.registration.settings import Settings
from kernatomy.workflows.inputs import ImageLike, PathLike, TransformLike, as_image, as_list, as_phases, as_transform
from kernatomy.workflows.registration.recipe import Recipe

if TYPE_CHECKING:
    from kernatomy.registration.cycle.cycle import Cycle

Landmarks = LandmarkPair | tuple[PathLike, PathLike]


def register(
    fixed: ImageLike,
    moving: ImageLike,
    *,
    preset: str | Settings = "default",
    kernel: Kernel | Sequence[Kernel] | None = None,
    regions: ImageLike | Partition | None = None,
    fixed_mask: ImageLike | None = None,
    moving_mask: ImageLike | None = None,
    weights: ImageLike | None = None,
    initial: Registration | None = None,
    terms: Sequence[Term] = (),
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress | None = None,
    **changes: Any,
) -> Registration:
    """Find the motion that maps each point of `fixed` to the same tissue in `moving`.

    Each image is a path, an `Image`, a SimpleITK, nibabel or ANTsPy image, or an array.

    Args:
        preset: "default", "fast", "smooth", "paper", or whole `Settings`. Further keywords change single settings.
        kernel: the finest level's kernel in millimetres, which coarser levels stretch; or one kernel a level.
        regions: a label map of the fixed image's sliding regions, in place of the automatic ones.
        fixed_mask, moving_mask: only voxels where these are positive are compared.
        weights: an image that makes the kernel wider where it is greater, or "auto" for one that stiffens bone in CT.
        initial: a registration to continue from. Its regions are kept, and only the finer levels are solved.
        terms: further terms of the objective.
        threads: the most to use; by default, one a core.
        device: "cpu", or "cuda" for an NVIDIA GPU. The transform comes back on the host.
        progress: called with the present stage and the fraction of the work done.
    """
    recipe = Recipe.of(preset, device=device, weights=weights, **changes)
    with use_threads(threads):
        fixed, moving = as_image(fixed), as_image(moving)
        images = steering(fixed, moving, fixed_mask=fixed_mask, moving_mask=moving_mask, regions=regions)
        keywords = recipe.keywords(images, fixed, [moving])
        return core.register(fixed, moving, kernel=kernel, initial=initial, terms=terms, progress=progress, **keywords)


def register_series(
    reference: ImageLike,
    phases: Sequence[ImageLike],
    *,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Cycle:
    """The motion from `reference` to each of `phases`, in any order. `options` are those of `register`."""
    from kernatomy.registration.cycle.phases import register_phases

    passed = {name: options.pop(name) for name in ("kernel", "terms") if name in options}
    maps = {role: options.pop(role, None) for role in STEERING}
    recipe = Recipe.of(**options)
    with use_threads(threads):
        reference, phases = as_image(reference), [phase for scan in as_list(phases) for phase in as_phases(scan)]
        keywords = recipe.keywords(steering(reference, reference, **maps), reference, phases)
        return register_phases(reference, phases, progress=progress, **keywords, **passed)


def assess(
    result: Registration | TransformLike,
    *,
    fixed: ImageLike | None = None,
    moving: ImageLike | None = None,
    landmarks: Landmarks | None = None,
    labels: tuple[ImageLike, ImageLike] | None = None,
    units: str | None = None,
) -> Quality:
    """Measure a registration, and call it ok, doubtful or failed.

    Any other transform, saved or another tool's, needs its `fixed` and `moving` images. `landmarks` and `labels` score
    it: a `LandmarkPair` or two landmark files, and the fixed and the moving label map.
    """
    with use_threads(None):
        if isinstance(result, Registration) and fixed is None and moving is None:
            fixed, moving, scans = result.fixed, result.moving, (result.pair.fixed, result.pair.moving)
        elif fixed is None or moving is None:
            raise InputError("a transform is assessed against its two images; give both fixed= and moving=")
        else:
            fixed, moving = as_image(fixed), as_image(moving)
            scans = prepare(fixed), prepare(moving)
        transform = as_transform(result)
        if not transform.ndim == fixed.grid.ndim == moving.grid.ndim:
            raise InputError(f"the transform is {transform.ndim}-D, and {fixed.name} or {moving.name} is not")
        scoring = scoring_inputs(fixed, moving, landmarks, labels, units)
        return assessment.assess(transform, *scans, (fixed.grid, moving.grid), scoring)


def write_report(result: Registration, quality: Quality, path: PathLike) -> None:
    """Write one HTML file that needs no other. It holds slices of both scans, so treat it as patient data."""
    from kernatomy.report.registration import report

    report.write_report(result, quality, Path(path))


STEERING = "fixed_mask", "moving_mask", "regions"
"""The roles of the images that steer a registration."""


def steering(fixed: Image, moving: Image, **given: Any) -> dict[str, Any]:
    """Those of `STEERING` that are given, as images. An array lies on the grid of its scan."""
    return {
        role: image if isinstance(image, Partition) else as_image(image, like=moving if "moving" in role else fixed)
        for role, image in given.items()
        if image is not None
    }


def scoring_inputs(
    fixed: Image, moving: Image, landmarks: Landmarks | None, labels: Sequence[ImageLike] | None, units: str | None
) -> assessment.Scoring:
    if landmarks is not None and not isinstance(landmarks, LandmarkPair):
        from kernatomy.io.points.formats import read_landmark_pair

        landmarks = read_landmark_pair(Path(landmarks[0]), Path(landmarks[1]), fixed.grid, moving.grid, units)
    if labels is None:
        return assessment.Scoring(landmarks)
    maps = as_image(labels[0], like=fixed), as_image(labels[1], like=moving)
    for image in maps:
        if image.grid.ndim != fixed.grid.ndim:
            raise InputError(f"{image.name} is {image.grid.ndim}-D, and the scans are not")
    shared_labels(*maps)
    return assessment.Scoring(landmarks, maps)
