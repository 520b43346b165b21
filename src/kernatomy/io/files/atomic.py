"""Writes that leave either the whole new result or the old one, and that no other run can mix with its own."""

import errno
import json
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from kernatomy.errors import InputError
from kernatomy.io.files.locks import lock

_SCRATCH, _LOCK = ".partial-", ".lock"
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


@contextmanager
def atomic_folder(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose files all move into `folder`, but only if the block ends without an error.

    While the block lasts, a second run into the folder is refused.
    """
    clear_leftovers(folder)
    with _scratch(folder / f"{_SCRATCH}run", folder) as scratch:
        yield scratch


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path of the same name, which replaces `path` if the block ends without an error.

    Any files that the block writes beside it move too.
    """
    with _scratch(path.parent / f"{_SCRATCH}{zlib.crc32(os.fsencode(path.name)):08x}", path) as scratch:
        yield scratch / path.name


def clear_leftovers(folder: Path) -> None:
    """Remove the scratch folders of runs that were killed. Those of living runs are locked, and stay."""
    for name in {path.name.removesuffix(_LOCK) for path in folder.glob(f"{_SCRATCH}*")}:
        with suppress(OSError), lock(folder / f"{name}{_LOCK}") as held:
            if held:
                shutil.rmtree(folder / name)


@contextmanager
def _scratch(scratch: Path, output: Path) -> Iterator[Path]:
    try:
        scratch.parent.mkdir(parents=True, exist_ok=True)
        with lock(scratch.with_suffix(_LOCK)) as held:
            if held is False:
                raise InputError(f"another run is writing {output}; wait until it ends, or choose another output")
            if held is None:  # without locks, a folder that is already there may be a living run's
                scratch = scratch.with_name(f"{scratch.name}-{os.urandom(8).hex()}")
            try:
                shutil.rmtree(scratch, ignore_errors=True)
                scratch.mkdir()
                yield scratch
                _move_out(scratch)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        if error.errno in _NO_ROOM or _SCRATCH in str(error.filename):
            raise OSError(error.errno, error.strerror, str(output)) from error
        raise


def _move_out(scratch: Path) -> None:
    """Old files go before any new one comes, and the JSON that describes the rest goes first and comes last.

    So not even a kill between two moves leaves the files of two runs side by side.
    """
    paths = sorted((path for path in scratch.rglob("*") if path.is_file()), key=lambda path: path.suffix == ".json")
    targets = [scratch.parent / path.relative_to(scratch) for path in paths]
    for target in targets:
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.is_dir():
            raise InputError(f"{target} is a folder, and a file of that name is to be written; choose another output")
    for target in reversed(targets[1:]):
        target.unlink(missing_ok=True)
    for path, target in zip(paths, targets, strict=True):
        path.replace(target)


def write_json(content: Any, path: Path) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def refuse_overwrite(outputs: Iterable[Path], inputs: Iterable[Path | None]) -> None:
    """Raise if writing any of the outputs would destroy an input."""
    sources = [path for path in inputs if path is not None and path.exists()]
    for output in outputs:
        if output.exists() and any(output.samefile(source) for source in sources):
            raise InputError(f"{output} is also an input, and would be overwritten; choose another output")
