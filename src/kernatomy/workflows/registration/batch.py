"""Many pairs, each run by itself so that none can stop another."""

from __future__ import annotations

import errno
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

import kernatomy
from kernatomy.compute.cluster import workers
from kernatomy.compute.progress import Progress, part_of
from kernatomy.compute.threads import thread_count, use_threads
from kernatomy.errors import InputError
from kernatomy.io.files.atomic import atomic_folder, clear_leftovers, refuse_overwrite
from kernatomy.io.tables.pairs import REQUIRED, read_pairs
from kernatomy.io.tables.table import write_table
from kernatomy.records import plain
from kernatomy.workflows.choices import USUAL, chosen_outputs
from kernatomy.workflows.inputs import PathLike
from kernatomy.workflows.registration.outputs import file_names
from kernatomy.workflows.registration.pair import PAIRED, Job, run_job
from kernatomy.workflows.registration.recipe import Recipe
from kernatomy.workflows.registration.run_file import hashed


@dataclass(frozen=True)
class BatchRow:
    """A row of summary.csv. `status` is "done", "kept" from an earlier run, or "error"."""

    name: str = ""
    folder: str = ""
    fixed: str = ""
    moving: str = ""
    status: str = "error"
    verdict: str | None = None
    message: str = ""
    agreement: float | None = None
    folded_share: float | None = None
    regions: int | None = None
    landmark_error: float | None = None
    dice: float | None = None
    seconds: float | None = None


@dataclass(frozen=True, repr=False)
class BatchRun:
    output: Path
    rows: list[BatchRow]

    def __repr__(self) -> str:
        counts = ", ".join(f"{n} {word}" for word, n in Counter(row.verdict or "error" for row in self.rows).items())
        kept = sum(row.status == "kept" for row in self.rows)
        summary = f"{len(self.rows)} pairs: {counts}" + f"; {kept} kept from before" * bool(kept)
        return f"{summary}. See {self.output / 'summary.csv'}"

    def __str__(self) -> str:
        lines = [f"{row.name}: {row.verdict or 'error'}. {row.message}" for row in self.rows if row.message]
        return "\n".join([*lines, repr(self)])


def run_batch(
    pairs: PathLike,
    output: PathLike,
    *,
    write: str | Iterable[str] = USUAL,
    units: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> BatchRun:
    """Register the pairs of a table that are not done yet, and write summary.csv. This is `kernatomy batch`."""
    table, output, progress = Path(pairs), Path(output), part_of(progress)
    recipe, write, listed = Recipe.of(**options), chosen_outputs(write), read_pairs(table)
    if recipe.weights_file:  # workers have other working folders
        recipe = replace(recipe, weights=recipe.weights_file.absolute())
    tasks = {
        index: (Job(dict(pair.files), recipe, write, units), output.absolute() / pair.folder)
        for index, pair in enumerate(listed)
    }
    _refuse_overwrite(list(tasks.values()), output / "summary.csv", [table, recipe.config])
    found, jobs = {}, 1 if jobs is None and not scheduler else jobs
    with workers(jobs, scheduler), use_threads(threads), atomic_folder(output) as scratch:
        threads = threads or (1 if scheduler else max(1, thread_count() // (jobs or 1)))
        progress(f"0 of {len(listed)} pairs", 0)
        for index, row in _run_all(tasks, threads):
            pair = listed[index]
            fixed, moving = (str(pair.files.get(role, "")) for role in REQUIRED)
            found[index] = replace(row, name=pair.name, folder=pair.folder, fixed=fixed, moving=moving)
            progress(f"{len(found)} of {len(listed)} pairs", len(found) / len(listed))
        for folder in output.iterdir():
            clear_leftovers(folder)  # of workers that died, in this run or an earlier one
        rows = [found[index] for index in tasks]
        columns = {column.name: [getattr(row, column.name) for row in rows] for column in fields(BatchRow)}
        write_table(columns, scratch / "summary.csv")
    return BatchRun(output, rows)


def _refuse_overwrite(tasks: list[tuple[Job, Path]], summary: Path, others: list[Path | None]) -> None:
    """Raise if one pair's output is another's input."""
    inputs = {path.resolve() for job, _ in tasks for path in job.inputs.values()} | {p.resolve() for p in others if p}
    outputs = [summary, *(folder / name for job, folder in tasks for name in file_names(job.write))]
    for path in outputs:
        if path.resolve() in inputs:
            refuse_overwrite([path], [path])


def _run_all(tasks: dict[int, tuple[Job, Path]], threads: int) -> Iterator[tuple[int, BatchRow]]:
    """A worker that dies takes the others' tasks with it. The next pair then runs alone, to find the one at fault."""
    left, alone = dict(tasks), False
    while left:
        chosen = [min(left)] if alone else list(left)
        try:
            calls = (delayed(_run_one)(index, *left[index], threads) for index in chosen)
            for index, row in Parallel(return_as="generator_unordered", batch_size=1)(list(calls)):
                del left[index]
                yield index, row
            alone = False
        except Exception as error:
            if not isinstance(error, BrokenExecutor) and type(error).__name__ != "KilledWorker":  # Dask is optional
                raise
            if alone:
                del left[chosen[0]]
                yield chosen[0], BatchRow(message="its worker died, perhaps for want of memory")
            alone = not alone


def _run_one(index: int, job: Job, folder: Path, threads: int) -> tuple[int, BatchRow]:
    try:
        job = replace(job, given=_paired(job.given))
        if _is_done(job, folder):
            return index, _read_row(folder, "kept")
        run_job(job, folder, threads, part_of(None))
        return index, _read_row(folder, "done")
    except Exception as error:  # any fault but a full disk is this pair's alone
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise  # every later pair would be registered in vain
        expected = isinstance(error, InputError | OSError)
        return index, BatchRow(message=" ".join((str(error) if expected else repr(error)).split()))


def _paired(cells: dict[str, Any]) -> dict[str, Any]:
    """A row's files, with the columns fixed_X and moving_X joined as X."""
    given = dict(cells)
    for role in REQUIRED:
        if role not in given:
            raise InputError(f"the cell in column {role} is empty")
    for role in PAIRED:
        paths = given.pop(f"fixed_{role}", None), given.pop(f"moving_{role}", None)
        if any(paths) and not all(paths):
            raise InputError(f"only one of fixed_{role} and moving_{role} is given; scoring needs both")
        given[role] = paths if all(paths) else None
    return given


def _is_done(job: Job, folder: Path) -> bool:
    """Whether the folder holds every output, made by this release with these settings from inputs with these bytes."""
    try:
        earlier = json.loads((folder / "run.json").read_bytes())
        return (
            earlier["asked"] == plain(job.recipe.asked(job.units))
            and earlier["versions"]["kernatomy"] == kernatomy.__version__
            and all(name in earlier["outputs"] and (folder / name).is_file() for name in file_names(job.write))
            and {role: entry["sha256"] for role, entry in earlier["inputs"].items()}
            == {role: entry.sha256 for role, entry in hashed(job.inputs).items()}
        )
    except (OSError, ValueError, TypeError, LookupError):
        return False


def _read_row(folder: Path, status: str) -> BatchRow:
    run = json.loads((folder / "run.json").read_bytes())
    checks = {check["name"]: round(check["value"], 5) for check in run["checks"]}
    return BatchRow(
        status=status,
        verdict=run["verdict"],
        message=" ".join(run["reasons"]),
        agreement=checks["agreement"],
        folded_share=checks["folded"],
        regions=run["quality"]["sliding"]["regions"],
        landmark_error=checks.get("landmarks"),
        dice=checks.get("dice"),
        seconds=round(run["seconds"]["total"], 2),
    )
