"""Landmarks as plain text: CSV with a header, ImageJ, elastix, and the bare rows of POPI, DIR-Lab and Learn2Reg."""

import re
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from kernatomy.errors import InputError
from kernatomy.io.points.point_file import AXES, PointFile, Rewrite, write_coordinates
from kernatomy.io.tables.table import Table, find_table, parse_rows, write_header

_ELASTIX = re.compile(r"\s*(point|index)\s+(\d+)[ \t]*\n", re.IGNORECASE)
_COMMENTS = re.compile(r"(?:[ \t]*(?:#(?![A-Z/0]+[!?]|N/A).*)?\n)*")  # a spreadsheet's #DIV/0! is no comment
_NUMBER_FIRST = re.compile(r"""\s*"?([-+−]?\.?\d|nan)""", re.IGNORECASE)
_SUMMARIES = {"total", "totals", "sum", "mean", "average"}


def read(path: Path, text: str, ndim: int) -> PointFile:
    if start := _ELASTIX.match(text):
        return _read_elastix(path, text, start)
    if table := find_table(path, text, AXES[:2]):
        return _read_table(table, ndim)
    comments = _COMMENTS.match(text)
    top = comments[0] if comments else ""
    if not _NUMBER_FIRST.match(text, len(top)):
        first = text.lstrip().partition("\n")[0]
        raise InputError(f"{path} needs a header with the columns {', '.join(AXES[:ndim])}; it begins {first[:60]!r}")
    table = _bare_rows(path, text, len(top))

    def rewrite(coordinates: np.ndarray, file: BinaryIO) -> None:
        file.write(top.encode())
        write_coordinates(coordinates, file, table.separator)

    return _all_columns(table, "mm" if path.suffix.lower() == ".pts" else None, rewrite)


def _read_table(table: Table, ndim: int) -> PointFile:
    axes = AXES if "z" in table else AXES[:2]
    coordinates = table.numbers(*axes, allow_nan=True)
    if ndim == 2 and not coordinates[:, 2:].any():  # a z of zero is one more column to pass through
        axes, coordinates = axes[:2], coordinates[:, :2]
    if last := _SUMMARIES & {cell.casefold().rstrip(":") for cell in table.cells.row(-1)}:
        raise InputError(f"{table.path}, line {table.lines[-1]} is a {last.pop()} and not a landmark; remove it")
    others = table.without(*axes)

    def rewrite(coordinates: np.ndarray, file: BinaryIO) -> None:
        write_header(table.header, file)
        write_coordinates(coordinates, file, ",", others.cells.get_columns(), [table.position(a) for a in axes])

    return PointFile(coordinates, "pixels" if table.header == ("", "X", "Y") else "mm", others, rewrite)


def _read_elastix(path: Path, text: str, start: re.Match[str]) -> PointFile:
    table = _bare_rows(path, text, start.end())
    if len(table) != int(start[2]):
        raise InputError(f"{path} announces {start[2]} points, and holds {len(table)}")
    kind = start[1].lower()

    def rewrite(coordinates: np.ndarray, file: BinaryIO) -> None:
        write_elastix(coordinates, file, kind)

    return replace(_all_columns(table, "mm" if kind == "point" else "index0", rewrite), declared=True)


def _bare_rows(path: Path, text: str, start: int) -> Table:
    rows = text[start:]
    first = rows.lstrip().partition("\n")[0].rstrip()
    separator = next((mark for mark in ";\t," if mark in first), "\t")
    if separator == "\t":
        rows = "\n".join("\t".join(line.split()) for line in rows.split("\n"))
    count = len(first.split() if separator == "\t" else first.rstrip(separator).split(separator))
    header = [str(column + 1) for column in range(count)]
    return parse_rows(path, rows, header, separator, text.count("\n", 0, start) + 1)


def _all_columns(table: Table, units: str | None, rewrite: Rewrite) -> PointFile:
    return PointFile(table.numbers(*table.header, allow_nan=True), units, table.without(*table.header), rewrite)


def write_csv(points: np.ndarray, others: Table | None, file: BinaryIO) -> None:
    write_header([*AXES[: points.shape[1]], *(others.header if others else ())], file)
    write_coordinates(points, file, ",", others.cells.get_columns() if others else ())


def write_popi(points: np.ndarray, file: BinaryIO) -> None:
    file.write(f"#{' '.join(AXES[: points.shape[1]]).upper()}\n".encode())
    write_coordinates(points, file, "\t")


def write_elastix(coordinates: np.ndarray, file: BinaryIO, kind: str = "point") -> None:
    file.write(f"{kind}\n{len(coordinates)}\n".encode())
    write_coordinates(coordinates, file, " ")
