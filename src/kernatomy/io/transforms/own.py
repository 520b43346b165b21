"""`transform.npz` as a step of a transform chain."""

from pathlib import Path

from kernatomy.io.faults import parsing
from kernatomy.io.link import Link
from kernatomy.io.transforms.saved import read_transform


def read(path: Path) -> Link:
    with parsing(path, "a kernatomy transform file"):
        return Link.of(path, read_transform(path))
