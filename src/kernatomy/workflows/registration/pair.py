"""One pair, from its files to a folder of results."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from kernatomy.compute.progress import Progress, part_of
from kernatomy.compute.threads import thread_count, thread_map, use_threads
from kernatomy.errors import InputError
from kernatomy.io.dicom.kinds import dicom_kind
from kernatomy.io.files.atomic import refuse_overwrite, write_json
from kernatomy.records import plain
from kernatomy.registration.quality.assessment import Quality
from kernatomy.registration.quality.verdict import Verdict
from kernatomy.registration.register import judged, register
from kernatomy.registration.result import Registration
from kernatomy.workflows.choices import USUAL, chosen_outputs
from kernatomy.workflows.inputs import ImageLike, PathLike, as_image, as_list, as_path, as_phases
from kernatomy.workflows.provenance import versions
from kernatomy.workflows.registration.images import STEERING, Landmarks, Paths, drawings_of, scoring_inputs, steering
from kernatomy.workflows.registration.outputs import file_names, write_outputs
from kernatomy.workflows.registration.recipe import Recipe
from kernatomy.workflows.registration.run_file import RunFile, hashed, replacing_run, still_true

PAIRED = "landmarks", "labels", "guide_landmarks", "guide_labels"
"""The inputs that come as one for the fixed scan and one for the moving scan."""


@dataclass(frozen=True, repr=False)
class PairRun:
    """`record` is what run.json holds."""

    output: Path
    result: Registration
    quality: Quality
    record: RunFile

    @property
    def verdict(self) -> Verdict:
        return self.quality.verdict

    def __repr__(self) -> str:
        return f"PairRun({str(self.output)!r}, verdict={self.verdict!r}, {self.result!r})"

    def __str__(self) -> str:
        figures = self.quality.measured
        lines = [f"Verdict: {self.verdict}", *(f"  {reason}" for reason in self.quality.reasons)]
        if (seen := figures.agreement.seen) < 0.8 and self.verdict != "failed":
            lines.append(f"Only {seen:.0%} of the fixed body lands in the moving image; the rest is not measured.")
        if (marks := figures.landmarks) and marks.before and marks.after:
            each = [f"{name} {part.after.mean:.2f}" for name, part in (marks.groups or {}).items() if part.after]
            means = f"{marks.before.mean:.2f} mm before, {marks.after.mean:.2f} mm after"
            lines.append(f"Mean landmark error: {means}" + f" ({', '.join(each)})" * (len(each) > 1))
            if marks.outside:
                lines.append(
                    f"  {marks.outside} pairs have a point outside its image; check their units and axes (LPS)"
                )
        if figures.radius and self.verdict != "failed":
            median, high = figures.radius.median, figures.radius.percentile_99
            lines.append(f"Error radius: {median:.1f} mm in the median, and under {high:.1f} mm in 99% of the body")
        if self.result.settings.model != "deformable":
            lines.append(str(figures.rigid))
        if (guides := figures.guides) and guides.landmarks and guides.landmarks.after:
            count, gap = guides.landmarks.count, guides.landmarks.after.mean
            lines.append(f"The {count} guide landmarks end {gap:.2f} mm apart; they do not score.")
        lines += [f"{check.title}: {check.shown}" for check in self.quality.checks if check.name == "dice"]
        shown = self.output / "report.html" if "report.html" in self.record.outputs else self.output
        return "\n".join([*lines, f"Done in {self.record.seconds['total']:.1f} s. See {shown}"])


@dataclass(frozen=True)
class Job:
    """`given` holds "fixed", "moving", and any of `STEERING` and `PAIRED`. `write` has keys of `FILES`."""

    given: dict[str, Any]
    recipe: Recipe
    write: tuple[str, ...]
    units: str | None = None  # of the landmarks
    phases: Sequence[ImageLike] = field(default=())  # further ones, for automatic weights
    structures: Sequence[PathLike] = ()  # these and the doses are drawn in the report
    doses: Sequence[PathLike] = ()

    @property
    def inputs(self) -> dict[str, Path]:
        """The files among them, by role."""
        listed = {"phase": self.phases, "structures": self.structures, "dose": self.doses}
        roles = {f"{role}_{number}": one for role in listed for number, one in enumerate(listed[role], 1)}
        for role, value in self.given.items():
            paired = role in PAIRED and isinstance(value, Sequence)
            roles |= {f"fixed_{role}": value[0], f"moving_{role}": value[1]} if paired else {role: value}
        roles |= (
            {"initial": initial / "transform.npz"}
            if (initial := as_path(roles.get("initial"))) and initial.is_dir()
            else {}
        )
        paths = {role: as_path(value) for role, value in roles.items()} | {"weights": self.recipe.weights_file}
        return {role: path for role, path in paths.items() if path}


def run_registration(
    fixed: ImageLike,
    moving: ImageLike,
    output: PathLike,
    *,
    write: str | Iterable[str] = USUAL,
    landmarks: Landmarks | None = None,
    labels: tuple[ImageLike, ImageLike] | None = None,
    units: str | None = None,
    phases: Sequence[ImageLike] = (),
    structures: Paths = (),
    dose: Paths = (),
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> PairRun:
    """Register two scans, check the result, and write all of its files into the folder `output`, or none.

    This is `kernatomy register`, and the keywords are its options. `landmarks` and `labels` only score the result.
    `structures` and `dose` are RTSTRUCT and RTDOSE files of either scan, for the report to draw.
    """
    given = {"fixed": fixed, "moving": moving, "landmarks": landmarks, "labels": labels}
    given |= {role: options.pop(role, None) for role in STEERING}
    job = Job(
        given,
        Recipe.of(**options),
        chosen_outputs(write),
        units,
        phases,
        as_list(structures or ()),
        as_list(dose or ()),
    )
    return run_job(job, Path(output), threads, part_of(progress))


def run_job(job: Job, output: Path, threads: int | None, progress: Progress) -> PairRun:
    """Inputs are checked before the long work."""
    started, inputs, given = time.perf_counter(), job.inputs, job.given
    if job.phases and not job.recipe.finds_weights:
        raise InputError("--phase serves --weights auto; `kernatomy series` registers several phases")
    if "uncertainty" in job.write and not job.recipe.check:
        raise InputError("--write uncertainty needs the check; leave out --no-check")
    if (job.structures or job.doses) and "report" not in job.write:
        raise InputError("--structures and --dose are drawn in the report; add report to --write")
    refuse_overwrite([output / name for name in file_names(job.write)], [*inputs.values(), job.recipe.config])
    with use_threads(threads):
        progress("reading", 0)
        fixed, moving = thread_map(as_image, [given["fixed"], given["moving"]])
        scoring = scoring_inputs(fixed, moving, given.get("landmarks"), given.get("labels"), job.units)
        phases = [moving, *(phase for scan in job.phases for phase in as_phases(scan))]
        maps = steering(fixed, moving, job.units, **{role: given.get(role) for role in STEERING})
        keywords, headers, hashes = job.recipe.keywords(maps, fixed, phases), _headers(job), hashed(inputs)
        drawings = drawings_of(fixed, moving, job.structures, job.doses)
        reading = time.perf_counter() - started
        with replacing_run(output, inputs.values()) as folder:
            result = register(fixed, moving, progress=part_of(progress, 0.03, 0.85), **keywords)
            judge, writing = partial(judged, result, scoring), part_of(progress, 0.85, 1)
            run, result, quality = write_outputs(result, judge, job.write, folder, output, writing, headers, drawings)
            run = replace(
                run,
                outputs=still_true(output, run),
                seconds={"read": reading} | run.seconds | {"total": time.perf_counter() - started},
                threads=thread_count(),
                inputs=hashes,
                asked=job.recipe.asked(job.units),
                versions=versions(),
            )
            write_json(plain(run), folder / "run.json")
    return PairRun(output, result, quality, run)


def _headers(job: Job) -> tuple[Any, ...]:
    if "dicom" not in job.write:
        return ()
    from kernatomy.io.dicom.objects import read_scan

    for role in ("fixed", "moving"):
        if not ((path := job.inputs.get(role)) and (path.is_dir() or dicom_kind(path))):
            raise InputError(f"{path or role} is not DICOM, and --write dicom must refer to two DICOM series")
    return read_scan(job.inputs["fixed"]), read_scan(job.inputs["moving"])
