"""The registry of kernels: every class of kernel that a file of this package defines, by name."""

import importlib
import pkgutil
from functools import cache
from pathlib import Path

from kernatomy.kernels.base import Kernel


@cache
def own_kernels() -> dict[str, type[Kernel]]:
    """These can be saved, and those that are `Radial` can be named in a formula."""
    modules = [
        importlib.import_module(f"{__package__}.{m.name}") for m in pkgutil.iter_modules([Path(__file__).parent])
    ]
    kinds = [kind for module in modules for kind in vars(module).values() if isinstance(kind, type)]
    return {kind.__name__: kind for kind in kinds if issubclass(kind, Kernel)}
