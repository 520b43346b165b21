"""The POPI model's points: rows of millimetres under a comment."""

from typing import BinaryIO

import numpy as np

from kernatomy.io.points.columns import read as read
from kernatomy.io.points.point_file import AXES, Landmarks
from kernatomy.io.tables.rows import write_coordinates


def write(points: np.ndarray, like: Landmarks | None, file: BinaryIO) -> None:
    file.write(f"#{' '.join(AXES[: points.shape[1]]).upper()}\n".encode())
    write_coordinates(points, file, "\t")
