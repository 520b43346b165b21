"""Settings of the whole process. The command may choose them, and a library must leave them to its caller."""

import ctypes
import gc
import io
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # of glibc's mallopt


@contextmanager
def own_process() -> Iterator[None]:
    # Imports make a few hundred thousand objects that live to the end. Searching them for cycles, again and again
    # and once more at exit, would take a fifth of a small registration's time.
    gc.set_threshold(500_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # work is split above BLAS, whose own threads would only spin
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal cannot show must not end a finished job
        sys.stdout.reconfigure(errors="backslashreplace")
    if platform.libc_ver()[0] == "glibc":
        # One heap that keeps what is freed. Otherwise each large array is new pages, which the system must clear.
        for option, value in (_M_ARENA_MAX, 1), (_M_MMAP_MAX, 0), (_M_TRIM_THRESHOLD, 2**30):
            ctypes.CDLL(None).mallopt(option, value)
    try:
        yield
    finally:
        gc.freeze()
