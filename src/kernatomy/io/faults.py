"""Turn whatever a parser raises on a damaged file into one line that names the file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from kernatomy.errors import InputError


@contextmanager
def parsing(path: object, what: str) -> Iterator[None]:
    """Libraries raise errors of every class on a damaged file. The system's own, such as no permission, pass."""
    try:
        with np.errstate(all="ignore"):
            yield
    except (InputError, MemoryError, PermissionError):
        raise
    except FileNotFoundError as error:
        other = error.filename not in (None, str(path))
        raise InputError(
            f"{path} needs {error.filename}, which is missing" if other else f"{path}: no such file"
        ) from error
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error) or type(error).__name__
        cause = re.sub(r"'\w*Dataset' object has no attribute", "it lacks", cause)
        raise InputError(f"{path} is damaged, or is not {what}: {' '.join(cause.split())[:200]}") from error
