"""One pair, from its files to a folder of results."""

from __future__ import annotations

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kernatomy.compute.progress import part_of
from kernatomy.compute.threads import later, thread_count, thread_map, use_threads
from kernatomy.errors import InputError
from kernatomy.geometry.cloud import load_loops
from kernatomy.geometry.image import Image
from kernatomy.io.dicom.kinds import dicom_kind
from kernatomy.io.files.atomic import refuse_overwrite, write_json
from kernatomy.io.images.formats import read_image, read_phases
from kernatomy.registration.quality.labels import shared_labels
from kernatomy.registration.register import register
from kernatomy.registration.solve.level import Progress
from kernatomy.workflows.provenance import versions
from kernatomy.workflows.registration.outputs import Outcome, file_names, hashed, replacing_run, still_true
from kernatomy.workflows.registration.recipe import Method

STEERING = "fixed_mask", "moving_mask", "regions", "weights"
"""The roles of images that `register` takes by keyword."""
SCORING = ("fixed_landmarks", "moving_landmarks"), ("fixed_labels", "moving_labels")


@dataclass(frozen=True)
class Job:
    """`files` holds "fixed", "moving", and any roles of `STEERING` and `SCORING`. `write` has keys of `FILES`."""

    files: dict[str, Path]
    method: Method
    write: tuple[str, ...]
    units: str | None = None  # of the landmarks
    phases: tuple[Path, ...] = ()  # further ones, for automatic weights

    @property
    def inputs(self) -> dict[str, Path]:
        phases = {f"phase_{number}": path for number, path in enumerate(self.phases, 1)}
        return self.files | phases | ({"weights": self.method.weights_file} if self.method.weights_file else {})

    def asked(self) -> dict[str, Any]:
        """What decides the result, besides the inputs."""
        return self.method.record() | {"units": self.units}


def run_job(job: Job, output: Path, threads: int | None, progress: Progress | None) -> dict[str, Any]:
    """Write the job's files, all or none, and return what run.json holds. Inputs are checked before the long work."""
    started, inputs, progress = time.perf_counter(), job.inputs, part_of(progress, 0, 1)
    if job.phases and job.method.weights != "auto":
        raise InputError("--phase serves --weights auto; `kernatomy series` registers several phases")
    refuse_overwrite([output / name for name in file_names(job.write)], [*inputs.values(), job.method.config])
    with use_threads(threads):
        progress("reading", 0)
        roles = [role for role in ("fixed", "moving", *STEERING, *SCORING[1]) if role in inputs]
        images = dict(zip(roles, thread_map(read_image, [inputs[role] for role in roles]), strict=True))
        later(load_loops)
        fixed, moving = images["fixed"], images["moving"]
        scoring, headers = _scoring(job, images), _headers(job)
        phases = [moving, *(phase for path in job.phases for phase in read_phases(path))]
        keywords = job.method.keywords({role: images[role] for role in STEERING if role in images}, fixed, phases)
        hashes = hashed(inputs)
        seconds = {"read": time.perf_counter() - started}
        with replacing_run(output, inputs.values()) as folder:
            result = register(fixed, moving, progress=part_of(progress, 0.03, 0.85), **keywords)
            outcome = Outcome(result, moving, headers, scoring)
            record = outcome.write(job.write, folder, output, part_of(progress, 0.85, 1))
            record |= {
                "outputs": still_true(output, record),
                "seconds": seconds | record["seconds"] | {"total": time.perf_counter() - started},
                "threads": thread_count(),
                "inputs": hashes,
                "asked": job.asked(),
                "versions": versions(),
            }
            write_json(record, folder / "run.json")
    return record


def summary_lines(record: dict[str, Any], output: Path) -> list[str]:
    """What the terminal says of a run."""
    figures = record["quality"]
    lines = [f"Verdict: {record['verdict']}", *(f"  {reason}" for reason in record["reasons"])]
    if (seen := figures["agreement"]["seen"]) < 0.8 and record["verdict"] != "failed":
        lines.append(f"Only {seen:.0%} of the fixed body lands in the moving image; the rest is not measured.")
    if (landmarks := figures.get("landmarks")) and landmarks["after"]:
        groups = landmarks.get("groups", {})
        each = ", ".join(f"{name} {part['after']['mean']:.2f}" for name, part in groups.items() if part["after"])
        before, after = landmarks["before"]["mean"], landmarks["after"]["mean"]
        lines.append(
            f"Mean landmark error: {before:.2f} mm before, {after:.2f} mm after" + f" ({each})" * (len(groups) > 1)
        )
        if landmarks["outside"]:
            lines.append(
                f"  {landmarks['outside']} pairs have a point outside its image; check their units and axes (LPS)"
            )
    lines += [f"{check['title']}: {check['shown']}" for check in record["checks"] if check["name"] == "dice"]
    shown = output / "report.html" if "report.html" in record["outputs"] else output
    return [*lines, f"Done in {record['seconds']['total']:.1f} s. See {shown}"]


def _scoring(job: Job, images: dict[str, Image]) -> dict[str, Any]:
    """The keywords of `assess`."""
    for first, second in SCORING:
        if (first in job.files) != (second in job.files):
            raise InputError(f"only one of {first} and {second} is given; scoring needs both")
    scoring: dict[str, Any] = {}
    if "fixed_landmarks" in job.files:
        from kernatomy.io.points.formats import read_landmark_pair

        paths = job.files["fixed_landmarks"], job.files["moving_landmarks"]
        scoring["landmarks"] = read_landmark_pair(*paths, images["fixed"].grid, images["moving"].grid, job.units)
    if "fixed_labels" in job.files:
        scoring["labels"] = images["fixed_labels"], images["moving_labels"]
        for labels in scoring["labels"]:
            if labels.grid.ndim != images["fixed"].grid.ndim:
                raise InputError(f"{labels.name} is {labels.grid.ndim}-D, and the scans are not")
        shared_labels(*scoring["labels"])
    return scoring


def _headers(job: Job) -> tuple[Any, ...]:
    if "dicom" not in job.write:
        return ()
    from kernatomy.io.dicom.objects import read_scan

    paths = job.files["fixed"], job.files["moving"]
    for path in paths:
        if not (path.is_dir() or dicom_kind(path)):
            raise InputError(f"{path} is not DICOM, and --write dicom must refer to two DICOM series")
    return tuple(map(read_scan, paths))
