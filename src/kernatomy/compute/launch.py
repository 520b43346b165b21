"""Run a function of one output element over a box of indices, on threads or on the device of its arrays.

A loop is written once, as `body(i, j, k, *arguments)`, and gathers: it writes its own element only. It needs no
atomics, and its result does not depend on how the box is split. A box of under three axes gets first axes of one.
"""

import inspect
import math
import threading
import zlib
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from kernatomy.compute.device import on_device
from kernatomy.compute.threads import shares, thread_map

Function = TypeVar("Function", bound=Callable[..., Any])

# Without reference counts, which threads would fight over, and with every fast-math flag that keeps NaN intact.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp", "nsz"}}
_WORK_PER_TASK = 12_000  # elements; fewer are done sooner than a thread wakes

# glibc returns freed memory to the system at once, until it has seen a large block freed. Without this one, every
# slab's scratch arrays would be new pages, which take as long to clear as a loop takes to fill them.
np.empty(30 * 2**20, np.uint8)

_waiting: list[Callable[..., Any]] = []  # functions that numba has not been told of
_telling = threading.Lock()


def inlined(function: Function) -> Function:
    """Marks a helper that loops call. It belongs in its loop's file, or in `interpolation.py`."""
    _waiting.append(function)
    return function


def prepared(driver: Function, body: Callable[..., None]) -> Function:
    """A driver of `body`, ready for numba. That is imported no sooner, as it takes longer than some whole commands."""
    with _telling:
        from numba.extending import register_jitable

        while _waiting:
            register_jitable(forceinline=True, **_OPTIONS)(_waiting.pop())
    # numba files its cache under the name, and watches only the driver's source. The stamp covers the others.
    sources = Path(inspect.getfile(body)), Path(__file__).with_name("loops") / "interpolation.py", Path(__file__)
    driver.__qualname__ = f"{body.__name__}_{zlib.crc32(b''.join(path.read_bytes() for path in sources)):08x}"
    return driver


class Loop:
    """Decorates a body. Call the result with the box's shape and the arguments."""

    def __init__(self, body: Callable[..., None]) -> None:
        self.body = inlined(body)

    def __call__(self, shape: Sequence[int], *arguments: Any, cost: float = 1.0) -> None:
        """`cost` is the work of one element, in interpolations."""
        count, rows, columns = (1, 1, *shape)[-3:]
        if any(map(on_device, arguments)):
            from kernatomy.compute import gpu

            return gpu.launch(self.body, (count, rows, columns), arguments)
        driver, least = self._driver, math.ceil(_WORK_PER_TASK / cost)
        thread_map(lambda part: driver(*part, rows, columns, arguments), shares(count * rows * columns, least))

    @cached_property
    def _driver(self) -> Callable[..., None]:
        from numba import njit

        body = self.body

        def driver(first: int, last: int, rows: int, columns: int, arguments: tuple[Any, ...]) -> None:
            for line in range(first // max(columns, 1), -(-last // max(columns, 1))):
                i, j = line // rows, line % rows
                for k in range(max(first - line * columns, 0), min(last - line * columns, columns)):
                    body(i, j, k, *arguments)

        compiled: Any = njit(nogil=True, cache=True, **_OPTIONS)(prepared(driver, body))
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
