"""A landmark file as it was written: what every landmark format reads into."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import polars as pl

from kernatomy.io.tables.table import Table, write_rows

AXES = ("x", "y", "z")
FIRST_INDEX = {"index0": 0, "index1": 1, "pixels": 0}
_DECIMALS = 6

Rewrite = Callable[[np.ndarray, BinaryIO], None]


@dataclass(frozen=True, eq=False)
class PointFile:
    coordinates: np.ndarray  # (n, d), along LPS axes or the image's
    units: str | None  # "mm", a key of FIRST_INDEX, or None if the file does not say
    others: Table  # the columns that are not coordinates
    rewrite: Rewrite  # writes the file again with other coordinates
    declared: bool = False  # whether the file states its units, which are otherwise its format's custom


def write_coordinates(
    coordinates: np.ndarray, file: BinaryIO, separator: str, others: Sequence[pl.Series] = (), at: Sequence[int] = ()
) -> None:
    """Write a row a point. Its coordinates stand in the columns `at`, or first, and `others` fill the rest."""
    columns = list(others)
    for position, values in sorted(zip(at or range(3), coordinates.T, strict=False), key=lambda pair: pair[0]):
        columns.insert(position, pl.Series(values.round(_DECIMALS) + 0.0))
    write_rows(columns, file, separator)
