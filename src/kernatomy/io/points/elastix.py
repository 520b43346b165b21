"""elastix's points: the word `point`, a count, and a row for each."""

from typing import BinaryIO

import numpy as np

from kernatomy.io.points.columns import read as read
from kernatomy.io.points.point_file import Landmarks
from kernatomy.io.tables.rows import write_coordinates


def write(points: np.ndarray, like: Landmarks | None, file: BinaryIO) -> None:
    file.write(f"point\n{len(points)}\n".encode())
    write_coordinates(points, file, " ")
