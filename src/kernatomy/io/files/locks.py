"""Lock files that the system releases when their process ends, however it ends."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def lock(path: Path) -> Iterator[bool | None]:
    """Yield True if the block holds the lock, False if another does, and None on a file system that has no locks."""
    while True:
        with path.open("ab") as file:
            held = _acquire(file.fileno())
            if held and not _is_at(file.fileno(), path):  # its last holder removed it after we had opened it
                continue
            try:
                yield held
            finally:
                if held is not False:
                    if sys.platform == "win32":  # which does not remove an open file
                        file.close()
                    with suppress(OSError):
                        path.unlink()
            return


def _acquire(descriptor: int) -> bool | None:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError:
        return None
    return True


def _is_at(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except FileNotFoundError:
        return False
