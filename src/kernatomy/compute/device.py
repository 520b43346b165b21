"""Where arrays live. Code outside the loops is written once, over NumPy or CuPy arrays."""

from types import ModuleType
from typing import Any

import numpy as np


def namespace(array: Any) -> ModuleType:
    """The library that owns `array`: `numpy`, or `cupy` for an array on a GPU."""
    if on_device(array):
        import cupy

        return cupy
    return np


def on_device(array: Any) -> bool:
    return hasattr(array, "__cuda_array_interface__")


def to_host(array: Any) -> np.ndarray:
    return array.get() if on_device(array) else array
