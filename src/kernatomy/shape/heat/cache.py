"""Heat maps kept on disk. Runs may share a folder, and a damaged entry is only a miss."""

import uuid
from pathlib import Path

import numpy as np


def read(path: Path) -> np.ndarray | None:
    try:
        return np.load(path, allow_pickle=False)
    except (OSError, ValueError, EOFError):
        return None


def write(values: np.ndarray, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{uuid.uuid4().hex}.npy")
    try:
        np.save(scratch, values)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
