"""One budget of threads for compiled loops, FFTs and BLAS.

Work runs on a plain thread pool, which survives `fork` and several calling threads, as numba's own do not.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, lru_cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from kernatomy.compute.machine import core_count
from kernatomy.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_budget: ContextVar[int | None] = ContextVar("threads", default=None)
_blas_owner = threading.RLock()


def thread_count() -> int:
    """The threads that the caller may use: every core that this process has, unless `use_threads` says otherwise."""
    return _budget.get() or core_count()


@contextmanager
def use_threads(count: int | None) -> Iterator[None]:
    """Run the block on `count` threads (None keeps the budget). BLAS gets one, as the work is split above it."""
    if count is not None and count < 1:
        raise InputError(f"threads is {count}; it must be 1 or more")
    token = _budget.set(count or _budget.get())
    try:
        with _one_blas_thread():
            yield
    finally:
        _budget.reset(token)


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`map` on the budget's threads, the caller's among them. Each call has a budget of one, so maps can nest."""
    work = list(items)
    count = min(thread_count(), len(work))
    if count <= 1:
        return [function(item) for item in work]
    results: dict[int, Result] = {}
    queue = enumerate(work)

    def drain() -> None:
        _budget.set(1)
        try:
            for index, item in queue:
                results[index] = function(item)
        finally:
            for _ in queue:  # after an error or Ctrl-C, the other threads find nothing left to do
                pass

    others = [_pool(os.getpid(), thread_count()).submit(copy_context().run, drain) for _ in range(count - 1)]
    copy_context().run(drain)
    for other in others:
        if not other.cancel():  # a thread that was busy, or slow to wake, is not waited for
            other.result()
    return [results[index] for index in range(len(work))]


def shares(count: int, least: int) -> list[tuple[int, int]]:
    """Ranges that cover `count` items, for `thread_map`. They shrink towards `least`, so that threads end together."""
    threads, first, ranges = thread_count(), 0, []
    least = max(least, count // (64 * threads))
    while threads > 1 and (rest := count - first) >= 2 * least:
        ranges.append((first, first := first + max(rest // (2 * threads), least)))
    return [*ranges, (first, count)]


def later(function: Callable[[], Result]) -> Callable[[], Result]:
    """Start `function` on a spare thread, if there is one. Calling the result gives its value, once it is there."""
    if (threads := thread_count()) == 1:
        return cache(function)

    def run() -> Result:
        _budget.set(max(1, threads // 4))
        return function()

    # Whichever thread runs it, it has the same budget, so that how its work is split does not depend on timing.
    future = _pool(os.getpid(), threads).submit(copy_context().run, run)
    return cache(lambda: copy_context().run(run) if future.cancel() else future.result())


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """BLAS's limit is the whole process's. One calling thread at a time sets it, or one would restore another's."""
    with ExitStack() as stack:
        if _blas_owner.acquire(blocking=False):
            stack.callback(_blas_owner.release)
            stack.enter_context(_controller(len(sys.modules)).limit(limits=1, user_api="blas"))
        yield


@lru_cache(1)
def _controller(modules: int) -> ThreadpoolController:
    """Finding the loaded libraries takes milliseconds, and only an import can add one."""
    return ThreadpoolController()


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(threads - 1, "kernatomy")
