"""Time each case in a fresh process, and print a Markdown table. Needs Linux, and the extra `dicom`.

A command is timed from start to exit, and a function (`ka.register`) from call to return. Peak memory is
that of the whole process. A run that compiles anything is only the warm-up, and is repeated.
greedy runs if this Python, or the one that GREEDY_PYTHON names, has the package picsl-greedy.
"""

# This process imports nothing heavy, because a child's peak memory starts at its parent's.
import argparse
import fnmatch
import importlib.util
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
_SHOWN = "small", "usual", "large"


@dataclass(frozen=True)
class Run:
    seconds: float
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
        return Run(seconds, usage.ru_maxrss * 1024 / 1e6, output.read())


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
        runs = [replace(run, seconds=float(run.output)) for run in runs]
    return min(runs, key=lambda run: run.seconds)


def _last_compiled() -> float:
    cache = Path(os.environ.get("NUMBA_CACHE_DIR") or Path(kernatomy.__file__).parent)
    return max((path.stat().st_mtime for path in cache.rglob("*.nbi")), default=0)


def row(case: Case, folders: list[Path], cores: int, repeats: int) -> list[str]:
    """The table's line for a case, and one for its peer. A case that grows with nothing runs once."""
    ours, peer, gain = [""] * len(folders), [""] * len(folders), ""
    for column, folder in enumerate(folders):
        if case.measure or column == 0:
            ours[column] = _cell(run := measure(case, "work", folder, cores, repeats))
        if case.peer and folder.name in case.peer_sizes and (_GREEDY or case.peer_name != "greedy"):
            peer[column] = _cell(measure(case, "peer", folder, cores, repeats))
        if case.scaling and folder.name == "usual" and cores > 1:
            gain = f"{measure(case, 'work', folder, 1, repeats).seconds / run.seconds:.2f}"
    own = _line([f"`{case.name}`", case.measure, *ours, gain])
    return [own, _line([f"· {case.peer_name}", "", *peer, ""])] if any(peer) else [own]


def _cell(run: Run) -> str:
    return f"{float(f'{run.seconds:.3g}' if run.seconds >= 1 else f'{run.seconds:.2g}'):g} s, {run.megabytes:,.0f} MB"


def _line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def hardware(cores: int) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9
    versions = ", ".join(f"{name} {version(name)}" for name in ("kernatomy", "numpy", "numba", "SimpleITK"))
    processor = model[1] if model else platform.machine()
    return f"{cores} cores of {processor}, {memory:.0f} GB; Python {platform.python_version()}, {versions}"


def main() -> int:
    names = ", ".join(case.name for case in CASES)
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__, epilog=f"The cases: {names}.")
    parser.add_argument("cases", nargs="*", default=["*"], help="names, or patterns such as 'apply*' (default: all)")
    parser.add_argument("--size", action="append", choices=SIZES, help="repeatable (default: small, usual and large)")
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
    sizes, cores = options.size or _SHOWN, min(options.cores, len(os.sched_getaffinity(0)))

    columns = ["case", "grows with", *sizes, "against one core"]
    print(hardware(cores), "", _line(columns), _line(["---"] * len(columns)), sep="\n", flush=True)
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        root = (options.keep or Path(scratch)).resolve()
        for size in dict.fromkeys(["tiny", *sizes]):
            launch([*_WORKER, "prepare", *(case.name for case in chosen)], root / size, cores)
        for case in chosen:
            try:
                print(*row(case, [root / size for size in sizes], cores, options.repeats), sep="\n", flush=True)
            except ChildProcessError as error:
                print(error, file=sys.stderr)
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
