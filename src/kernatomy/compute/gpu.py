"""The second driver of the loops: one CUDA thread an element."""

import inspect
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from numba import cuda  # a global, where numba's simulator looks for it

from kernatomy.compute.compiler import register_helpers, source_stamp
from kernatomy.compute.device import on_device

_BLOCK = 128
_FEWEST_BLOCKS = 128  # numba warns of a smaller launch, and the spare blocks return at once


def launch(body: Callable[..., None], shape: tuple[int, int, int], arguments: tuple[Any, ...]) -> None:
    """Queue the loop on the default stream, which CuPy shares, and return without waiting."""
    if count := shape[0] * shape[1] * shape[2]:
        kernel(body)[max(-(-count // _BLOCK), _FEWEST_BLOCKS), _BLOCK](count, shape[1], shape[2], _viewed(arguments))


@cache
def kernel(body: Callable[..., None]) -> Any:
    def driver(count: int, rows: int, columns: int, arguments: tuple[Any, ...]) -> None:
        element = cuda.blockIdx.x * _BLOCK + cuda.threadIdx.x  # type: ignore[operator]
        if element < count:
            line = element // columns
            body(line // rows, line % rows, element % columns, *arguments)

    register_helpers()
    # numba files its cache under the name, and watches only the driver's source. The stamp covers the rest.
    driver.__qualname__ = f"{body.__name__}_{source_stamp(Path(inspect.getfile(body)).parent)}"
    return cuda.jit(driver, cache=True)


def _viewed(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_viewed, value))
    return _view(value.data.ptr, value.shape, value.strides, value.dtype.str) if on_device(value) else value


@lru_cache(1024)
def _view(address: int, shape: tuple[int, ...], strides: tuple[int, ...], dtype: str) -> Any:
    """numba's view of device memory. Making one takes longer than most loops, and as it owns nothing it can be kept."""
    interface = {"data": (address, False), "shape": shape, "strides": strides, "typestr": dtype, "version": 2}
    return cuda.from_cuda_array_interface(interface, sync=False)
