"""Compiled templates, kept beside the compiled loops: compiling them takes longer than the rest of a small report."""

import os
from pathlib import Path

import jinja2
from platformdirs import user_cache_path

import kernatomy
from kernatomy.io.files.atomic import atomic_path


class _Folder:
    def __init__(self) -> None:
        self.path = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("kernatomy"))

    def get(self, key: str) -> bytes:
        return (self.path / key).read_bytes()

    def set(self, key: str, value: bytes, timeout: int | None = None) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        with atomic_path(self.path / key) as scratch:
            scratch.write_bytes(value)


def template_cache() -> jinja2.BytecodeCache:
    """Unlike Jinja's cache of files, this one just compiles again where the folder cannot be read or written."""
    return jinja2.MemcachedBytecodeCache(_Folder(), f"template-{kernatomy.__version__}-{jinja2.__version__}-")
