"""What the runner starts in a size's folder: `prepare CASE...`, or `work CASE` or `peer CASE` to time one call."""

import contextlib
import sys
import time

from benchmarks import inputs
from benchmarks.cases import CASES, Work


def prepare(work: Work | None) -> None:
    if callable(work):
        work(inputs)
    elif work:
        for word in work.split():
            inputs.need(word)


def seconds(work: Work) -> float:
    """The time of a call, after one on tiny inputs has paid for imports and for loading compiled code."""
    assert callable(work)
    with contextlib.chdir("../tiny"):
        work(inputs)()
    call = work(inputs)
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


if __name__ == "__main__":
    action, *names = sys.argv[1:]
    for case in (case for case in CASES if case.name in names):
        if action == "prepare":
            prepare(case.work)
            prepare(case.peer)
        else:
            print(seconds(getattr(case, action)))
