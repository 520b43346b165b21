"""Register and assess images in memory."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from kernatomy.compute.progress import Progress
from kernatomy.compute.threads import use_threads
from kernatomy.errors import InputError
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.transform import Registered
from kernatomy.io.transforms.saved import write_transform
from kernatomy.kernels.base import Kernel
from kernatomy.registration import register as core
from kernatomy.registration.guides import Guides
from kernatomy.registration.objective.problem import Term
from kernatomy.registration.prepare.scans import prepare
from kernatomy.registration.quality import assessment
from kernatomy.registration.quality.assessment import Quality
from kernatomy.registration.quality.uncertainty import estimate
from kernatomy.registration.result import Registration
from kernatomy.registration.settings import Settings
from kernatomy.registration.start.search import Search, stored_turn
from kernatomy.workflows.inputs import ImageLike, PathLike, TransformLike, as_image, as_list, as_phases, as_transform
from kernatomy.workflows.provenance import sha256
from kernatomy.workflows.registration.images import STEERING, Landmarks, Paths, drawings_of, scoring_inputs, steering
from kernatomy.workflows.registration.recipe import Recipe

if TYPE_CHECKING:
    from kernatomy.registration.cycle.cycle import Cycle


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
    box: Sequence[float] | None = None,
    initial: TransformLike | None = None,
    guide_landmarks: Landmarks | None = None,
    guide_labels: tuple[ImageLike, ImageLike] | None = None,
    keep_rigid: ImageLike | None = None,
    check: bool = True,
    terms: Sequence[Term] = (),
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress | None = None,
    **changes: Any,
) -> Registration:
    """Find the motion that maps each point of `fixed` to the same tissue in `moving`.

    Each image is a path, an `Image`, a SimpleITK, nibabel or ANTsPy image, or an array.

    Args:
        preset: "default", "fast", "smooth", "rigid", "affine", "paper", or `Settings`. Other keywords change a setting.
        kernel: the finest level's kernel in millimetres, which coarser levels stretch; or one kernel a level.
        regions: a label map of the fixed image's sliding regions, in place of the automatic ones.
        fixed_mask, moving_mask: only voxels where these are positive are compared.
        weights: an image that makes the kernel wider where it is greater, or "auto" for one that stiffens bone in CT.
        box: two opposite corners, in LPS millimetres, in place of `fixed_mask`.
        initial: any transform to continue from. With `guide_landmarks`, only their surroundings change.
        guide_landmarks, guide_labels: points and structures that must land on each other, in each of the two scans.
        keep_rigid: a mask of the fixed image, each part of which moves as a rigid body.
        check: whether to register backwards too, for the error radius and the verdict that rests on it.
        terms: further terms of the objective.
        threads: the most to use; by default, one a core.
        device: "cpu", or "cuda" for an NVIDIA GPU. The transform comes back on the host.
        progress: called with the present stage and the fraction of the work done.
    """
    recipe = Recipe.of(preset, device=device, weights=weights, check=check, **changes)
    with use_threads(threads):
        fixed, moving = as_image(fixed), as_image(moving)
        given = fixed_mask, moving_mask, regions, box, initial, guide_landmarks, guide_labels, keep_rigid
        keywords = recipe.keywords(
            steering(fixed, moving, None, **dict(zip(STEERING, given, strict=True))), fixed, [moving]
        )
        result = core.register(fixed, moving, kernel=kernel, terms=terms, progress=progress, **keywords)
        return core.judged(result)[0] if check else result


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
            return core.judged(result, scoring_inputs(result.fixed, result.moving, landmarks, labels, units))[1]
        if fixed is None or moving is None:
            raise InputError("a transform is assessed against its two images; give both fixed= and moving=")
        transform, fixed, moving = as_transform(result), as_image(fixed), as_image(moving)
        if not transform.ndim == fixed.grid.ndim == moving.grid.ndim:
            raise InputError(f"the transform is {transform.ndim}-D, and {fixed.name} or {moving.name} is not")
        scoring, scans = scoring_inputs(fixed, moving, landmarks, labels, units), (prepare(fixed), prepare(moving))
        motion = transform.transform if isinstance(transform, Registered) else transform
        uncertainty = estimate(motion, Search(*scans), stored_turn(fixed.grid, moving.grid), Guides())
        return assessment.assess(Registered(motion, fixed.grid, moving.grid), *scans, uncertainty, Guides(), scoring)


def write_report(
    result: Registration, quality: Quality, path: PathLike, *, structures: Paths = (), dose: Paths = ()
) -> None:
    """Write one HTML file that needs no other. It holds both scans and the patient's name, so treat it as patient data.

    `structures` and `dose` are RTSTRUCT and RTDOSE files of either scan, which it draws.
    """
    from kernatomy.report.registration import report

    drawings = drawings_of(result.fixed, result.moving, structures, dose)
    with TemporaryDirectory() as folder:  # the report names the run by the hash of its saved transform
        write_transform(result.transform, saved := Path(folder, "transform.npz"))
        report.write_report(result, quality, Path(path), sha256(saved), drawings)
