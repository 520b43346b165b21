"""Writes that leave either the whole new file or the old one."""

import json
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kernatomy.errors import InputError


@contextmanager
def atomic_folder(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose files all move into `folder`, but only if the block ends without an error."""
    folder.mkdir(parents=True, exist_ok=True)
    # Named before it is made, so that Ctrl-C cannot fall between making it and being ready to remove it.
    scratch = folder / f".partial-{uuid.uuid4().hex}"
    try:
        scratch.mkdir()
        yield scratch
        for path in sorted(path for path in scratch.rglob("*") if path.is_file()):
            target = folder / path.relative_to(scratch)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path of the same name, which replaces `path` if the block ends without an error."""
    with atomic_folder(path.parent) as scratch:
        yield scratch / path.name


def write_json(content: Any, path: Path) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def refuse_overwrite(outputs: Iterable[Path], inputs: Iterable[Path | None]) -> None:
    """Raise if writing any of the outputs would destroy an input."""
    sources = [path for path in inputs if path is not None and path.exists()]
    for output in outputs:
        if output.exists() and any(output.samefile(source) for source in sources):
            raise InputError(f"{output} is also an input, and would be overwritten; choose another output")
