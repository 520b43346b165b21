"""Where joblib runs its tasks: on this machine, or on an existing Dask cluster."""

import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager

from joblib import parallel_config

from kernatomy.compute.threads import thread_count
from kernatomy.errors import InputError

CONNECT_SECONDS = 10


@contextmanager
def workers(jobs: int | None, scheduler: str | None) -> Iterator[None]:
    """Run every `joblib.Parallel()` of the block on `jobs` processes (None: one a core), or on a Dask cluster.

    A cluster's workers need kernatomy installed. Dask runs the tasks of a lost worker again on the others.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs is {jobs}; it must be 1 or more")
    if scheduler is None:
        watch = {"initializer": _end_with, "initargs": (os.getpid(),)}
        try:
            with parallel_config("loky", n_jobs=jobs or thread_count(), **watch):
                yield
        except BrokenExecutor as error:
            raise InputError("a worker process died, perhaps for want of memory; run fewer --jobs") from error
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("a scheduler needs Dask: pip install 'kernatomy[cluster]'") from error
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler}; give its address as tcp://HOST:PORT") from error
    with client, parallel_config("dask", n_jobs=jobs or -1):
        yield


def _end_with(parent: int) -> None:
    """End this worker when its parent does. A parent that is killed cannot stop its workers."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":  # where an orphan gets another parent
        threading.Thread(target=watch, daemon=True).start()
