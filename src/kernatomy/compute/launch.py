"""Run a function of one output element over a box of indices, on threads or on the device of its arrays.

A loop is written once, as `body(i, j, k, *arguments)`, and gathers: it writes its own element only. It needs no
atomics, and its result does not depend on how the box is split. A box of under three axes gets first axes of one.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kernatomy.compute.compiler import Compiled, inlined
from kernatomy.compute.device import on_device
from kernatomy.compute.threads import shares, thread_map

_WORK_PER_TASK = 12_000  # elements; fewer are done sooner than a thread wakes


class Loop:
    """Decorates a body. Call the result with the box's shape and the arguments."""

    def __init__(self, body: Callable[..., None]) -> None:
        def driver(first: int, last: int, rows: int, columns: int, arguments: tuple[Any, ...]) -> None:
            for line in range(first // max(columns, 1), -(-last // max(columns, 1))):
                i, j = line // rows, line % rows
                for k in range(max(first - line * columns, 0), min(last - line * columns, columns)):
                    body(i, j, k, *arguments)

        self.body, self._driver = inlined(body), Compiled(driver, body)

    def __call__(self, shape: Sequence[int], *arguments: Any, cost: float = 1.0) -> None:
        """`cost` is the work of one element, in interpolations."""
        count, rows, columns = (1, 1, *shape)[-3:]
        if _on_device(arguments):
            from kernatomy.compute import gpu

            return gpu.launch(self.body, (count, rows, columns), arguments)
        run = self._driver.bound(rows, columns, arguments)
        thread_map(lambda part: run(*part), shares(count * rows * columns, math.ceil(_WORK_PER_TASK / cost)))


def _on_device(arguments: tuple[Any, ...]) -> bool:
    """A tuple's first item speaks for it."""
    return any(on_device(value[0] if isinstance(value, tuple) else value) for value in arguments)


def lift(array: np.ndarray, ndim: int) -> np.ndarray:
    """A view in which the last `ndim` axes have become three."""
    split = array.ndim - ndim
    return array.reshape(*array.shape[:split], *[1] * (3 - ndim), *array.shape[split:])


def lift_matrix(matrix: np.ndarray) -> tuple[float, ...]:
    """The 12 entries of a homogeneous 2-D or 3-D matrix, as a 3-D map that leaves a new first coordinate alone."""
    lifted = np.eye(4)
    lifted[-len(matrix) :, -len(matrix) :] = matrix
    return tuple(lifted[:3].ravel().tolist())
