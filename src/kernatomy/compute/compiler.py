"""Compile a function with numba, and keep its machine code on disk.

Importing and starting numba takes longer than a small registration. So a function is compiled to a C entry point whose
object file llvmlite loads by itself, and a run that finds every file in the cache never imports numba.
"""

import ctypes
import hashlib
import inspect
import os
import struct
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

# Every fast-math flag that keeps NaN intact.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp", "nsz"}}
_ENTRY = ctypes.CFUNCTYPE(None, *[ctypes.c_char_p] * 3, ctypes.c_int64, ctypes.c_int64)

_unregistered: list[Callable[..., Any]] = []
_lock = threading.RLock()


def inlined(function: Function) -> Function:
    """Marks a helper that compiled functions call. It belongs in their folder, or in `compute/loops`."""
    _unregistered.append(function)
    return function


def register_helpers() -> None:
    from numba.extending import register_jitable

    with _lock:
        while _unregistered:
            register_jitable(forceinline=True, **OPTIONS)(_unregistered.pop())


@cache
def source_stamp(folder: Path) -> str:
    """A hash of all the source that a function in this folder may be compiled from."""
    here = Path(__file__).parent
    files = {*folder.glob("*.py"), *here.glob("loops/*.py"), here / "launch.py", Path(__file__)}
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).hexdigest()[:16]


class Compiled:
    """`function(first, last, *arguments)` as machine code that releases the GIL.

    The arguments are arrays, numbers and tuples of those. The function writes its results into the arrays, and
    allocates nothing. `source` is the function whose name and folder identify it in the cache.
    """

    def __init__(self, function: Callable[..., None], source: Callable[..., None] | None = None) -> None:
        self._function, self._source = inlined(function), source or function
        self._entries: dict[tuple[Any, ...], Any] = {}

    def bound(self, *arguments: Any) -> Callable[[int, int], None]:
        """The function of `first` and `last` alone. The caller keeps the arguments alive."""
        words: list[Any] = []
        signature = _flatten(arguments, words)
        if signature not in self._entries:
            with _lock:
                self._entries.setdefault(signature, self._entry(signature))
        packed = struct.pack("".join(["d" if type(word) is float else "q" for word in words]), *words)
        return partial(self._entries[signature], packed, packed, packed)

    def _entry(self, signature: tuple[Any, ...]) -> Any:
        import llvmlite.binding as llvm

        call = f"function(first, last, *{_expression(signature, count())})"
        key = self._source.__module__, call, source_stamp(Path(inspect.getfile(self._source)).parent), _processor()
        folder = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("kernatomy"))
        path = folder / f"{self._source.__name__}-{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.o"
        if not (code := _read(path)):
            compiled = self._compile(call)
            module = _entry_alone(compiled)
            if any(part.name.startswith(("numba", "NRT")) for part in module.functions):
                _kept.append(compiled)  # it needs numba's runtime, so it cannot be loaded without it
                return _ENTRY(compiled.address)
            _write(path, code := _target().emit_object(module))
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target())
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        _kept.append(engine)
        return _ENTRY(engine.get_function_address("entry"))

    def _compile(self, call: str) -> Any:
        from numba import carray, cfunc, types

        register_helpers()
        scope = {"function": self._function, "np": np, "carray": carray, "strided": np.lib.stride_tricks.as_strided}
        exec(f"def entry(addresses, integers, reals, first, last):\n    {call}", scope)
        views = map(types.CPointer, (types.voidptr, types.int64, types.float64))
        return cfunc(types.void(*views, types.int64, types.int64), **OPTIONS)(scope["entry"])


_kept: list[Any] = []  # the owners of loaded machine code


def _flatten(value: Any, words: list[Any]) -> Any:
    """Append the value to `words` as 8-byte numbers, and return its type as a key."""
    if isinstance(value, tuple):
        return tuple([_flatten(item, words) for item in value])
    if isinstance(value, np.ndarray):
        contiguous = value.flags.c_contiguous
        words += (value.ctypes.data, *value.shape, *(() if contiguous else value.strides))
        return f"{value.dtype.type.__name__} {value.ndim} {contiguous:d}"
    words.append(float(value) if isinstance(value, float | np.floating) else int(value))
    return "float32" if isinstance(value, np.float32) else type(words[-1]).__name__


def _expression(signature: Any, words: Iterator[int]) -> str:
    """The source that reads a value back from the words that `_flatten` made of it."""
    if isinstance(signature, tuple):
        return f"({''.join(_expression(item, words) + ', ' for item in signature)})"
    match signature.split():
        case [dtype, ndim, contiguous]:
            address, axes = f"addresses[{next(words)}]", ("int",) * int(ndim)
            shape, dtype = _expression(axes, words), "bool_" if dtype == "bool" else dtype
            if int(contiguous):
                return f"carray({address}, {shape}, np.{dtype})"
            return f"strided(carray({address}, 1, np.{dtype}), {shape}, {_expression(axes, words)})"
    return {"int": "integers[{}]", "float": "reals[{}]", "float32": "np.float32(reals[{}])"}[signature].format(
        next(words)
    )


def _entry_alone(compiled: Any) -> Any:
    """The LLVM module with just what the entry point reaches. That drops the code which reports exceptions."""
    import llvmlite.binding as llvm

    module = llvm.parse_assembly(compiled.inspect_llvm())
    for part in (*module.functions, *module.global_variables):
        if part.name == compiled.native_name:
            part.name = "entry"
        elif not part.is_declaration:
            part.linkage = "internal"
    passes = llvm.create_new_module_pass_manager()
    passes.add_ipsccp_pass()
    passes.add_simplify_cfg_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, llvm.create_pass_builder(_target(), llvm.create_pipeline_tuning_options()))
    return module


@cache
def _processor() -> tuple[str, str]:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _target() -> Any:
    import llvmlite.binding as llvm

    name, features = _processor()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(name, features, 3, jit=True)


def _read(path: Path) -> bytes | None:
    """An entry that is missing or damaged is compiled again."""
    with suppress(OSError):
        content = path.read_bytes()
        if hashlib.sha256(content[32:]).digest() == content[:32]:
            return content[32:]
    return None


def _write(path: Path, code: bytes) -> None:
    """Where the cache cannot be written, each run compiles."""
    scratch = path.with_suffix(f".{uuid.uuid4().hex}")
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            scratch.write_bytes(hashlib.sha256(code).digest() + code)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
