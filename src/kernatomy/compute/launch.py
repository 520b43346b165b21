"""Run a function of one output element over a box of indices, on threads or on the device of its arrays.

A loop is written once, as `body(i, j, k, *arguments)`, and gathers: it writes its own element only. It needs no
atomics, and its result does not depend on how the box is split. Loops are 3-D; a 2-D array gets a first axis of one.
"""

import inspect
import math
import zlib
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable

from kernatomy.compute.device import on_device
from kernatomy.compute.threads import thread_count, thread_map

# Without reference counts, which threads would fight over, and with every fast-math flag that keeps NaN intact.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp", "nsz"}}
_WORK_PER_TASK = 20_000  # elements; fewer are done sooner than a thread wakes
_TASKS_PER_THREAD = 4

inlined = register_jitable(forceinline=True, **_OPTIONS)
"""Marks a helper that loops call. It belongs in its loop's file, or in `interpolation.py`."""


class Loop:
    """Decorates a body. Call the result with the box's shape and the arguments."""

    def __init__(self, body: Callable[..., None]) -> None:
        self.body = inlined(body)

    def __call__(self, shape: Sequence[int], *arguments: Any, cost: float = 1.0) -> None:
        """`cost` is the work of one element, in interpolations."""
        count, rows, columns = (*shape, 1, 1)[:3]
        if any(map(on_device, arguments)):
            from kernatomy.compute import gpu

            return gpu.launch(self.body, (count, rows, columns), arguments)
        worth = math.ceil(count * rows * columns * cost / _WORK_PER_TASK)
        tasks = 1 if thread_count() == 1 else max(1, min(worth, _TASKS_PER_THREAD * thread_count()))
        cuts = [count * rows * task // tasks for task in range(tasks + 1)]
        driver = self._driver
        thread_map(lambda task: driver(cuts[task], cuts[task + 1], rows, columns, arguments), range(tasks))

    @cached_property
    def _driver(self) -> Callable[..., None]:
        body = self.body
        # numba watches only this file for changes. The stamp joins its cache key, and covers the others.
        sources = Path(inspect.getfile(body)), Path(__file__).with_name("interpolation.py")
        stamp = zlib.crc32(b"".join(path.read_bytes() for path in sources))

        def driver(first: int, last: int, rows: int, columns: int, arguments: tuple[Any, ...]) -> int:
            for line in range(first, last):
                i, j = line // rows, line % rows
                for k in range(columns):
                    body(i, j, k, *arguments)
            return stamp

        driver.__qualname__ = body.__name__
        compiled: Any = njit(nogil=True, cache=True, **_OPTIONS)(driver)
        # Before reading its cache, numba would import all that it can compile: 0.3 s, of which a loop needs nothing.
        cache = compiled._cache
        cache.load_overload = getattr(cache, "_load_overload", cache.load_overload)
        return compiled


def lift(array: np.ndarray, ndim: int) -> np.ndarray:
    """A view in which the last `ndim` axes have become three."""
    split = array.ndim - ndim
    return array.reshape(*array.shape[:split], *[1] * (3 - ndim), *array.shape[split:])


def lift_matrix(matrix: np.ndarray) -> tuple[float, ...]:
    """The 12 entries of a homogeneous 2-D or 3-D matrix, as a 3-D map that leaves a new first coordinate alone."""
    lifted = np.eye(4)
    lifted[-len(matrix) :, -len(matrix) :] = matrix
    return tuple(lifted[:3].ravel().tolist())
