"""The second driver of the loops: one CUDA thread an element."""

import warnings
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from numba import cuda  # a global, where numba's simulator looks for it

from kernatomy.compute.device import on_device
from kernatomy.compute.launch import prepared

_BLOCK = 128

warnings.filterwarnings("ignore", r".*Grid size \d+ will likely")  # coarse levels are meant to be small


def launch(body: Callable[..., None], shape: tuple[int, int, int], arguments: tuple[Any, ...]) -> None:
    """Queue the loop on the default stream, which CuPy shares, and return without waiting."""
    if count := shape[0] * shape[1] * shape[2]:
        kernel(body)[-(-count // _BLOCK), _BLOCK](count, shape[1], shape[2], _viewed(arguments))


@cache
def kernel(body: Callable[..., None]) -> Any:
    def driver(count: int, rows: int, columns: int, arguments: tuple[Any, ...]) -> None:
        element = cuda.blockIdx.x * _BLOCK + cuda.threadIdx.x  # type: ignore[operator]
        if element < count:
            line = element // columns
            body(line // rows, line % rows, element % columns, *arguments)

    return cuda.jit(prepared(driver, body), cache=True)


def _viewed(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_viewed, value))
    return _view(value.data.ptr, value.shape, value.strides, value.dtype.str) if on_device(value) else value


@lru_cache(1024)
def _view(address: int, shape: tuple[int, ...], strides: tuple[int, ...], dtype: str) -> Any:
    """numba's view of device memory. Making one takes longer than most loops, and as it owns nothing it can be kept."""
    interface = {"data": (address, False), "shape": shape, "strides": strides, "typestr": dtype, "version": 2}
    return cuda.from_cuda_array_interface(interface, sync=False)
