"""One breathing cycle, from its files to a folder of results."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from kernatomy.compute.progress import Progress, part_of
from kernatomy.compute.threads import thread_count, thread_map, use_threads
from kernatomy.errors import InputError
from kernatomy.geometry.image import Image
from kernatomy.io.files.atomic import refuse_overwrite, write_json
from kernatomy.io.images.formats import write_image
from kernatomy.io.points.formats import read_points
from kernatomy.io.tables.table import write_table
from kernatomy.io.transforms.saved import write_transform
from kernatomy.records import plain
from kernatomy.registration.cycle.cycle import Cycle
from kernatomy.registration.cycle.phases import register_phases
from kernatomy.registration.quality.agreement import subject
from kernatomy.registration.quality.assessment import Quality
from kernatomy.registration.quality.verdict import Verdict
from kernatomy.registration.result import Registration
from kernatomy.workflows.choices import chosen_outputs
from kernatomy.workflows.inputs import ImageLike, PathLike, as_list, as_path, as_phases
from kernatomy.workflows.provenance import versions
from kernatomy.workflows.registration.images import steering
from kernatomy.workflows.registration.outputs import file_names, write_outputs
from kernatomy.workflows.registration.recipe import Asked, Recipe
from kernatomy.workflows.registration.run_file import VERSION, HashedInput, hashed, replacing_run

OUTPUTS = "trajectories.csv", "mid_position.nii.gz", "mid_position.npz", "ventilation.nii.gz", "run.json"
_POINTS_A_SIDE = 16  # of the lattice that is followed if no points are given


@dataclass(frozen=True)
class PhaseEntry:
    phase: int
    image: str
    folder: str | None = None
    verdict: Verdict | None = None
    reasons: list[str] | None = None


@dataclass(frozen=True)
class Breath:
    from_phase: int
    to_phase: int


@dataclass(frozen=True, kw_only=True)
class SeriesFile:
    """The run.json of a series; docs/series-and-batch.md explains each field."""

    version: int = VERSION
    verdict: Verdict
    reference: PhaseEntry
    phases: list[PhaseEntry]
    ventilation: Breath
    outputs: list[str]
    seconds: dict[str, float]
    threads: int
    inputs: dict[str, HashedInput]
    asked: Asked
    versions: dict[str, str]


@dataclass(frozen=True, repr=False)
class SeriesRun:
    output: Path
    cycle: Cycle
    record: SeriesFile

    @property
    def verdict(self) -> Verdict:
        return self.cycle.verdict

    def __repr__(self) -> str:
        return f"SeriesRun({str(self.output)!r}, {self.cycle!r})"

    def __str__(self) -> str:
        lines = [f"Verdict: {self.verdict}"]
        for phase in self.record.phases:
            if phase.reasons:
                left_out = " It is left out of the maps and trajectories." * (phase.verdict == "failed")
                lines.append(f"  {phase.image}: {phase.verdict}. {phase.reasons[0]}{left_out}")
        return "\n".join([*lines, f"Done in {self.record.seconds['total']:.1f} s. See {self.output}"])


def run_series(
    scans: Sequence[ImageLike],
    output: PathLike,
    *,
    reference: int = 0,
    points: PathLike | None = None,
    units: str | None = None,
    write: str | Iterable[str] = (),
    fixed_mask: ImageLike | None = None,
    regions: ImageLike | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> SeriesRun:
    """Register the phases of a breathing cycle, and write all of its files into the folder `output`, or none.

    This is `kernatomy series`, and the keywords are its options. `write` names the outputs of each phase.
    """
    started, output, progress = time.perf_counter(), Path(output), part_of(progress)
    recipe, names, scans = Recipe.of(**options), chosen_outputs(write), as_list(scans)
    if "dicom" in names:
        raise InputError("--write dicom serves one pair; `kernatomy export` makes it from a phase's transform.npz")
    given = {f"scan_{number}": scan for number, scan in enumerate(scans)}
    given |= {"fixed_mask": fixed_mask, "regions": regions, "weights": recipe.weights_file, "points": points}
    inputs = {role: path for role, value in given.items() if (path := as_path(value))}
    with use_threads(threads):
        progress("reading", 0)
        phases = [phase for found in thread_map(as_phases, scans) for phase in found]
        if not 0 <= reference < len(phases):
            raise InputError(f"--reference is {reference}, and the phases run from 0 to {len(phases) - 1}")
        numbers = [number for number in range(len(phases)) if number != reference]
        folders = [f"phase_{number:02}" for number in numbers]
        outputs = [*OUTPUTS, *(f"{folder}/{name}" for folder in folders for name in file_names(names))]
        refuse_overwrite([output / name for name in outputs], [*inputs.values(), recipe.config])
        fixed = phases.pop(reference)
        if not phases:
            raise InputError(f"{fixed.name} is the only phase; give the others too, or one 4-D scan")
        followed = read_points(Path(points), fixed.grid, units) if points else None
        keywords = recipe.keywords(steering(fixed, fixed, fixed_mask=fixed_mask, regions=regions), fixed, phases)
        hashes, bodies = hashed(inputs), []

        with replacing_run(output, inputs.values()) as scratch:

            def write_phase(k: int, result: Registration, quality: Quality) -> None:
                folder = scratch / folders[k]
                run, *_ = write_outputs(
                    result, lambda: (result, quality), names, folder, output / folders[k], part_of(None)
                )
                write_json(plain(replace(run, fixed=fixed.name, moving=phases[k].name)), folder / "run.json")
                bodies.append(subject(result.pair.fixed))

            cycle = register_phases(fixed, phases, write_phase, progress=part_of(progress, 0, 0.85), **keywords)
            order, registered = [reference, *numbers], time.perf_counter()
            progress("mid-position", 0.85)
            write_transform(cycle.mean_motion, scratch / "mid_position.npz")
            write_image(cycle.mid_position(), scratch / "mid_position.nii.gz")
            progress("ventilation", 0.95)
            write_image(cycle.ventilation(), scratch / "ventilation.nii.gz")
            starts, labels = (
                (followed.points, followed.column("label", "name")) if followed else (_lattice(bodies[0]), [])
            )
            _write_trajectories(cycle.trajectories(starts)[np.argsort(order)], labels, scratch / "trajectories.csv")
            record = SeriesFile(
                verdict=cycle.verdict,
                reference=PhaseEntry(reference, fixed.name),
                phases=[
                    PhaseEntry(number, phase.name, folder, quality.verdict, quality.reasons)
                    for number, phase, folder, quality in zip(numbers, phases, folders, cycle.qualities, strict=True)
                ],
                ventilation=Breath(*(order[end] for end in cycle.extremes)),
                outputs=outputs,
                seconds={"phases": registered - started, "total": time.perf_counter() - started},
                threads=thread_count(),
                inputs=hashes,
                asked=recipe.asked(units),
                versions=versions(),
            )
            write_json(plain(record), scratch / "run.json")
    return SeriesRun(output, cycle, record)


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
