"""One breathing cycle, from its files to a folder of results."""

from __future__ import annotations

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kernatomy.compute.progress import part_of
from kernatomy.compute.threads import thread_count, thread_map, use_threads
from kernatomy.errors import InputError
from kernatomy.geometry.image import Image
from kernatomy.io.files.atomic import refuse_overwrite, write_json
from kernatomy.io.images.formats import read_image, read_phases, write_image
from kernatomy.io.points.formats import read_points
from kernatomy.io.tables.table import write_table
from kernatomy.io.transforms.saved import write_transform
from kernatomy.registration.cycle.cycle import Cycle
from kernatomy.registration.cycle.phases import each_phase
from kernatomy.registration.quality.agreement import subject
from kernatomy.registration.solve.level import Progress
from kernatomy.workflows.provenance import versions
from kernatomy.workflows.registration.outputs import Outcome, file_names, hashed, replacing_run
from kernatomy.workflows.registration.pair import STEERING
from kernatomy.workflows.registration.recipe import Method

OUTPUTS = "trajectories.csv", "mid_position.nii.gz", "mid_position.npz", "ventilation.nii.gz", "run.json"
_POINTS_A_SIDE = 16  # of the lattice that is followed if no points are given


@dataclass(frozen=True)
class SeriesJob:
    """`files` holds any of "points" and the roles of `STEERING`. `write` names each phase's outputs."""

    scans: tuple[Path, ...]
    reference: int
    files: dict[str, Path]
    method: Method
    write: tuple[str, ...]
    units: str | None = None


def run_series(job: SeriesJob, output: Path, threads: int | None, progress: Progress) -> dict[str, Any]:
    """Write the job's files, all or none, and return what run.json holds."""
    started = time.perf_counter()
    if "dicom" in job.write:
        raise InputError("--write dicom serves one pair; `kernatomy export` makes it from a phase's transform.npz")
    inputs = {f"scan_{number}": path for number, path in enumerate(job.scans)} | job.files
    with use_threads(threads):
        progress("reading", 0)
        phases = [phase for found in thread_map(read_phases, job.scans) for phase in found]
        if not 0 <= job.reference < len(phases):
            raise InputError(f"--reference is {job.reference}, and the phases run from 0 to {len(phases) - 1}")
        numbers = [number for number in range(len(phases)) if number != job.reference]
        folders = [f"phase_{number:02}" for number in numbers]
        outputs = [*OUTPUTS, *(f"{folder}/{name}" for folder in folders for name in file_names(job.write))]
        refuse_overwrite([output / name for name in outputs], [*inputs.values(), job.method.config])
        reference = phases.pop(job.reference)
        if not phases:
            raise InputError(f"{reference.name} is the only phase; give the others too, or one 4-D scan")
        given = read_points(job.files["points"], reference.grid, job.units) if "points" in job.files else None
        images = {role: read_image(path) for role, path in job.files.items() if role in STEERING}
        keywords, hashes = job.method.keywords(images, reference, phases), hashed(inputs)

        with replacing_run(output, inputs.values()) as scratch:
            done = {}
            for k, result, quality in each_phase(reference, phases, progress=part_of(progress, 0, 0.85), **keywords):
                folder, outcome = scratch / folders[k], Outcome(result, phases[k], quality=quality)
                record = outcome.write(job.write, folder, output / folders[k], None)
                write_json(record | {"fixed": reference.name, "moving": phases[k].name}, folder / "run.json")
                done[k], body = (result.transform, quality), subject(result.pair.fixed)
            transforms, qualities = zip(*(done[k] for k in range(len(phases))), strict=True)
            cycle, order = Cycle(reference, tuple(phases), transforms, qualities), [job.reference, *numbers]
            registered = time.perf_counter()
            progress("mid-position", 0.85)
            write_transform(cycle.mean_motion, scratch / "mid_position.npz")
            write_image(cycle.mid_position(), scratch / "mid_position.nii.gz")
            progress("ventilation", 0.95)
            write_image(cycle.ventilation(), scratch / "ventilation.nii.gz")
            points, names = (given.points, given.column("label", "name")) if given else (_lattice(body), [])
            _write_trajectories(cycle.trajectories(points)[np.argsort(order)], names, scratch / "trajectories.csv")
            record = {
                "verdict": cycle.verdict,
                "reference": {"phase": job.reference, "image": reference.name},
                "phases": [
                    {"phase": number, "image": phase.name, "folder": name, "verdict": q.verdict, "reasons": q.reasons}
                    for number, phase, name, q in zip(numbers, phases, folders, qualities, strict=True)
                ],
                "ventilation": {"from_phase": order[cycle.extremes[0]], "to_phase": order[cycle.extremes[1]]},
                "outputs": outputs,
                "seconds": {"phases": registered - started, "total": time.perf_counter() - started},
                "threads": thread_count(),
                "inputs": hashes,
                "asked": job.method.record(),
                "versions": versions(),
            }
            write_json(record, scratch / "run.json")
    return record


def summary_lines(record: dict[str, Any], output: Path) -> list[str]:
    lines = [f"Verdict: {record['verdict']}"]
    for phase in record["phases"]:
        if phase["reasons"]:
            left_out = " It is left out of the maps and trajectories." * (phase["verdict"] == "failed")
            lines.append(f"  {phase['image']}: {phase['verdict']}. {phase['reasons'][0]}{left_out}")
    return [*lines, f"Done in {record['seconds']['total']:.1f} s. See {output}"]


def _lattice(body: Image) -> np.ndarray:
    step = max(1, max(body.grid.shape) // _POINTS_A_SIDE)
    sparse = body[(slice(step // 2, None, step),) * body.grid.ndim] if min(body.grid.shape) > step else body
    return sparse.grid.points()[sparse.data]


def _write_trajectories(paths: np.ndarray, names: list[str], path: Path) -> None:
    """`paths` is (phases, points, d). A row is one point in one phase."""
    phases, count, ndim = paths.shape
    columns = {
        "point": [name for name in names or range(1, count + 1) for _ in range(phases)],
        "phase": np.tile(np.arange(phases), count),
    }
    write_table(columns | dict(zip("xyz", paths.swapaxes(0, 1).reshape(-1, ndim).T.round(4), strict=False)), path)
