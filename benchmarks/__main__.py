"""Time each case in a fresh process, and print a Markdown table. Needs Linux, and the extra `dicom`.

A command is timed from start to exit, and a function (`ka.register`) from call to return. Peak memory is
that of the whole process. A run that compiles anything is only the warm-up, and is repeated.
greedy runs if this Python, or the one that GREEDY_PYTHON names, has the package picsl-greedy.
"""

# This process imports nothing heavy, because a child's peak memory starts at its parent's.
import argparse
import fnmatch
import importlib.util
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import kernatomy
from benchmarks import peers
from benchmarks.cases import CASES, Case
from benchmarks.sizes import SIZES

_GREEDY = os.environ.get("GREEDY_PYTHON") or (importlib.util.find_spec("picsl_greedy") and sys.executable)
_WORKER = [sys.executable, "-m", "benchmarks.worker"]
_COLUMNS = (
    "case",
    "size",
    "input",
    "seconds",
    "CPU s",
    "peak MB",
    "gain of core 2",
    "peer",
    "its seconds",
    "its MB",
    "speed-up",
)


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu: float
    megabytes: float
    output: str


def launch(words: list[str], folder: Path, cores: int) -> Run:
    """Run a process on this many cores, with an empty `out` in its folder."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    (folder / "out").mkdir(parents=True)
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    path = os.pathsep.join(filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path, "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": str(len(allowed))}
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            words,
            cwd=folder,
            env=environment,
            stdout=output,
            stderr=errors,
            preexec_fn=lambda: os.sched_setaffinity(0, allowed),
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        output.seek(0), errors.seek(0)
        if process.returncode:
            raise ChildProcessError(f"{' '.join(words)} ended with {process.returncode}:\n{errors.read()}")
        return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, output.read())


def measure(case: Case, side: str, folder: Path, cores: int, repeats: int) -> Run:
    """The fastest run of the case's "work" or "peer"."""
    work = getattr(case, side)
    if callable(work):
        words = [*_WORKER, side, case.name]
    elif side == "peer":
        words = [_GREEDY if case.peer_name == "greedy" else sys.executable, peers.__file__, *work.split()]
    else:
        words = [sys.executable, "-m", "kernatomy", *work.split()]
    before = _last_compiled()
    runs = [launch(words, folder, cores) for _ in range(repeats)]
    if _last_compiled() != before:
        runs[0] = launch(words, folder, cores)
    if callable(work):
        runs = [replace(run, **json.loads(run.output)) for run in runs]
    return min(runs, key=lambda run: run.seconds)


def _last_compiled() -> float:
    cache = Path(os.environ.get("NUMBA_CACHE_DIR") or Path(kernatomy.__file__).parent)
    return max((path.stat().st_mtime for path in cache.rglob("*.nbi")), default=0)


def row(case: Case, folder: Path, cores: int, repeats: int) -> list[str]:
    size, ours = folder.name, measure(case, "work", folder, cores, repeats)
    cells = [f"{ours.seconds:.3g}", f"{ours.cpu:.3g}", f"{ours.megabytes:.0f}", ""]
    if case.scaling and size == "usual" and cores == 2:
        cells[-1] = f"{measure(case, 'work', folder, 1, repeats).seconds / ours.seconds:.2f}"
    if case.peer and size in ("tiny", *case.peer_sizes) and (_GREEDY or case.peer_name != "greedy"):
        peer = measure(case, "peer", folder, cores, repeats)
        cells += [case.peer_name, f"{peer.seconds:.3g}", f"{peer.megabytes:.0f}", f"{peer.seconds / ours.seconds:.1f}"]
    return cells


def hardware(cores: int) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9
    versions = ", ".join(f"{name} {version(name)}" for name in ("kernatomy", "numpy", "numba", "SimpleITK"))
    processor = model[1] if model else platform.machine()
    return f"{cores} cores of {processor}, {memory:.0f} GB; Python {platform.python_version()}, {versions}"


def _print_row(*cells: str) -> None:
    print("|", " | ".join([*cells, *[""] * len(_COLUMNS)][: len(_COLUMNS)]), "|", flush=True)


def main() -> int:
    names = ", ".join(case.name for case in CASES)
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__, epilog=f"The cases: {names}.")
    parser.add_argument("cases", nargs="*", default=["*"], help="names, or patterns such as 'apply*' (default: all)")
    parser.add_argument("--size", action="append", choices=SIZES, help="repeatable (default: small and usual)")
    parser.add_argument("--cores", type=int, default=2, help="(default: 2)")
    parser.add_argument("--repeats", type=int, default=1, help="report the fastest of this many runs (default: 1)")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the inputs in this folder, for the next run")
    options = parser.parse_args()
    if min(options.cores, options.repeats) < 1:
        parser.error("--cores and --repeats must be 1 or more")
    for pattern in options.cases:
        if not fnmatch.filter([case.name for case in CASES], pattern):
            parser.error(f"no case matches {pattern!r}; the cases are {names}")
    chosen = [case for case in CASES if any(fnmatch.fnmatch(case.name, pattern) for pattern in options.cases)]
    sizes, cores = options.size or ["small", "usual"], min(options.cores, len(os.sched_getaffinity(0)))
    # A case that is asked for by its full name runs at any size.
    plan = [
        (case, size) for case in chosen for size in sizes if size in ("tiny", *case.sizes) or case.name in options.cases
    ]

    print(hardware(cores), end="\n\n")
    _print_row(*_COLUMNS)
    _print_row(*["---"] * len(_COLUMNS))
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        root = (options.keep or Path(scratch)).resolve()
        warm_ups = [(case, "tiny") for case, _ in plan if callable(case.work)]
        for size in SIZES:
            if wanted := [case.name for case, at in plan + warm_ups if at == size]:
                launch([*_WORKER, "prepare", *wanted], root / size, cores)
        for case, size in plan:
            try:
                cells = row(case, root / size, cores, options.repeats)
            except ChildProcessError as error:
                print(error, file=sys.stderr)
                cells, failed = ["failed"], True
            _print_row(f"`{case.name}`", size, SIZES[size].describe(case.measure), *cells)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
