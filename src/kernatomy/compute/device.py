"""Where arrays live. Code outside the loops is written once, over NumPy or CuPy arrays."""

import dataclasses
import importlib
from types import ModuleType
from typing import Any

import numpy as np

from kernatomy.errors import InputError


def array_library(device: str) -> ModuleType:
    """`numpy` for "cpu", and `cupy` for "cuda"."""
    if device == "cpu":
        return np
    if device != "cuda":
        raise InputError(f"the device is {device!r}; choose cpu or cuda")
    try:
        cupy = importlib.import_module("cupy")
        cupy.zeros(1)
    except ImportError as error:
        raise InputError("the device cuda needs an NVIDIA GPU and kernatomy's cuda extra; use cpu instead") from error
    except RuntimeError as error:
        raise InputError(f"the device cuda found no usable GPU ({error}); use cpu instead") from error
    return cupy


def namespace(array: Any) -> ModuleType:
    """The library that owns `array`."""
    return importlib.import_module("cupy") if on_device(array) else np


def on_device(array: Any) -> bool:
    return hasattr(type(array), "__cuda_array_interface__")


def to_host(array: Any) -> np.ndarray:
    return array.get() if on_device(array) else array


def record_on_host(value: Any) -> Any:
    """A record, or a tuple of them, with every array in it on the host. What is there already is not copied."""
    if isinstance(value, tuple):
        moved = tuple(map(record_on_host, value))
        return value if all(a is b for a, b in zip(moved, value, strict=True)) else moved
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        parts = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        changed = {name: new for name, old in parts.items() if (new := record_on_host(old)) is not old}
        return dataclasses.replace(value, **changed) if changed else value
    return to_host(value)
