"""Many pairs, each run by itself so that none can stop another."""

from __future__ import annotations

import json
import shutil
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

import kernatomy
from kernatomy.compute.cluster import workers
from kernatomy.compute.threads import thread_count, use_threads
from kernatomy.errors import InputError
from kernatomy.io.files.atomic import refuse_overwrite
from kernatomy.io.tables.pairs import REQUIRED, read_pairs
from kernatomy.io.tables.table import write_table
from kernatomy.registration.solve.level import Progress
from kernatomy.workflows.registration.outputs import earlier_record, file_names, hashed
from kernatomy.workflows.registration.pair import Job, run_job
from kernatomy.workflows.registration.recipe import Method

Row = dict[str, Any]
_FIGURES = "agreement", "folded_share", "regions", "landmark_error", "dice", "seconds"
_COLUMNS = "name", "folder", "fixed", "moving", "status", "verdict", "message", *_FIGURES


def run_batch(
    table: Path,
    output: Path,
    method: Method,
    write: tuple[str, ...],
    units: str | None,
    jobs: int | None,
    scheduler: str | None,
    threads: int | None,
    progress: Progress,
) -> list[Row]:
    """Register the pairs that are not done yet, write summary.csv, and return its rows."""
    pairs = read_pairs(table)
    if method.weights_file:  # workers have other working folders
        method = replace(method, weights=str(method.weights_file.absolute()))
    tasks = {
        index: (Job(pair.files, method, write, units), output.absolute() / pair.folder)
        for index, pair in enumerate(pairs)
    }
    _refuse_overwrite(list(tasks.values()), output / "summary.csv", [table, method.config])
    rows = [
        {"name": pair.name, "folder": pair.folder} | {role: str(pair.files.get(role, "")) for role in REQUIRED}
        for pair in pairs
    ]
    jobs = 1 if jobs is None and not scheduler else jobs
    with workers(jobs, scheduler), use_threads(threads):
        threads = threads or (1 if scheduler else max(1, thread_count() // (jobs or 1)))
        progress(f"0 of {len(rows)} pairs", 0)
        for count, (index, found) in enumerate(_run_all(tasks, threads), 1):
            rows[index] |= found
            progress(f"{count} of {len(rows)} pairs", count / len(rows))
    for _, folder in tasks.values():
        for left_by_a_lost_worker in folder.glob(".partial-*"):
            shutil.rmtree(left_by_a_lost_worker, ignore_errors=True)
    write_table({name: [row.get(name) for row in rows] for name in _COLUMNS}, output / "summary.csv")
    return rows


def summary_lines(rows: list[Row], output: Path) -> list[str]:
    lines = [f"{row['name']}: {row.get('verdict', 'error')}. {row['message']}" for row in rows if row["message"]]
    counts = ", ".join(
        f"{count} {word}" for word, count in Counter(row.get("verdict", "error") for row in rows).items()
    )
    kept = sum(row["status"] == "kept" for row in rows)
    return [
        *lines,
        f"{len(rows)} pairs: {counts}" + f"; {kept} kept from before" * bool(kept) + f". See {output / 'summary.csv'}",
    ]


def _refuse_overwrite(tasks: list[tuple[Job, Path]], summary: Path, others: list[Path | None]) -> None:
    """One pair's output may not be another's input."""
    inputs = {path.resolve() for job, _ in tasks for path in job.inputs.values()} | {p.resolve() for p in others if p}
    outputs = [summary, *(folder / name for job, folder in tasks for name in file_names(job.write))]
    for path in outputs:
        if path.resolve() in inputs:
            refuse_overwrite([path], [path])


def _run_all(tasks: dict[int, tuple[Job, Path]], threads: int) -> Iterator[tuple[int, Row]]:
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
                yield chosen[0], {"status": "error", "message": "its worker died, perhaps for want of memory"}
            alone = not alone


def _run_one(index: int, job: Job, folder: Path, threads: int) -> tuple[int, Row]:
    try:
        for role in REQUIRED:
            if role not in job.files:
                raise InputError(f"the cell in column {role} is empty")
        record = earlier_record(folder)
        if _is_done(job, folder, record):
            return index, _figures(record) | {"status": "kept"}
        return index, _figures(run_job(job, folder, threads, None)) | {"status": "done"}
    except Exception as error:  # whatever it is, it is this pair's alone
        expected = isinstance(error, InputError | OSError)
        return index, {"status": "error", "message": " ".join((str(error) if expected else repr(error)).split())}


def _is_done(job: Job, folder: Path, record: dict[str, Any]) -> bool:
    """Whether the folder holds every output, made by this release with these settings from inputs with these bytes."""

    def contents(inputs: dict[str, dict[str, str]]) -> dict[str, str]:
        return {role: found["sha256"] for role, found in inputs.items()}

    return (
        record.get("asked") == json.loads(json.dumps(job.asked()))
        and record["versions"]["kernatomy"] == kernatomy.__version__
        and all(name in record["outputs"] and (folder / name).is_file() for name in file_names(job.write))
        and all(path.exists() for path in job.inputs.values())
        and contents(record["inputs"]) == contents(hashed(job.inputs))
    )


def _figures(record: dict[str, Any]) -> Row:
    checks = {check["name"]: round(check["value"], 5) for check in record["checks"]}
    return {
        "verdict": record["verdict"],
        "message": " ".join(record["reasons"]),
        "agreement": checks["agreement"],
        "folded_share": checks["folded"],
        "regions": record["quality"]["sliding"]["regions"],
        "landmark_error": checks.get("landmarks"),
        "dice": checks.get("dice"),
        "seconds": round(record["seconds"]["total"], 2),
    }
