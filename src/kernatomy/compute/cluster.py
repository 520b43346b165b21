"""Where joblib runs its tasks: on this machine, or on an existing Dask cluster."""

from collections.abc import Iterator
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
        with parallel_config("loky", n_jobs=jobs or thread_count()):
            yield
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
