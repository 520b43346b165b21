"""Write rows of cells, so that a spreadsheet runs none of them."""

import re
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np

from kernatomy.compute.threads import thread_map
from kernatomy.io.tables.cells import FORMULA

_DECIMALS = 6
_BLOCK = 2**14  # points, whose digits fit the processor's cache
_RUNS_AS_FORMULA = re.compile(rf"(?![-+]\d*[.,]?\d+([eE][-+]?\d+)?\Z){FORMULA}")
_NEEDS_QUOTES = re.compile('[,"\r\n]')


def write_rows(columns: Sequence[Sequence[Any]], file: BinaryIO) -> None:
    """Write columns of any values, with commas between them. None is an empty cell."""
    _write_joined([[_cell(value) for value in column] for column in columns], file)


def write_header(names: Sequence[str], file: BinaryIO) -> None:
    write_rows([[name] for name in names], file)


def write_coordinates(
    coordinates: np.ndarray, file: BinaryIO, separator: str, others: Sequence[list[str]] = (), at: Sequence[int] = ()
) -> None:
    """Write a row a point, to six decimals. Its coordinates stand in the columns `at`, or first, among `others`."""
    places = list(at or range(coordinates.shape[1]))
    ordered = coordinates[:, np.argsort(places)]
    blocks = [ordered[first : first + _BLOCK] for first in range(0, len(ordered), _BLOCK)]
    texts = thread_map(lambda block: _decimal_rows(block, "\n" if others else separator), blocks)
    if not others:
        return file.writelines(texts)
    cells, columns = b"".join(texts).decode().split(), [_text_cells(column) for column in others]
    for index, place in enumerate(sorted(places)):
        columns.insert(place, cells[index :: len(places)])
    _write_joined(columns, file)


def _write_joined(columns: Sequence[list[str]], file: BinaryIO) -> None:
    rows = map(",".join, zip(*columns, strict=True))
    file.write("\n".join([*rows, ""]).encode(errors="backslashreplace"))


def _text_cells(column: list[str]) -> list[str]:
    return list(map(_cell, column)) if re.search(f'[,"\n]|{FORMULA}', "".join(column)) else column


def _cell(value: Any) -> str:
    if value is None or isinstance(value, bool | np.bool_):
        return "" if value is None else str(value).lower()
    if isinstance(value, float | np.number):
        return str(value).replace("nan", "NaN")
    text = f"'{value}" if _RUNS_AS_FORMULA.match(str(value)) else str(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _decimal_rows(values: np.ndarray, separator: str) -> bytes:
    """Work out all digits at once, as formatting a million points one by one takes most of a second."""
    known = np.abs(values) < 1e12
    units = np.rint(np.abs(np.where(known, values, 0)) * 10**_DECIMALS).astype(np.int64)
    whole_digits = max(len(str(units.max() // 10**_DECIMALS)), 2)
    signs = np.zeros((whole_digits + _DECIMALS + 3, *values.shape), np.uint8)  # a zero byte is left out
    point, rest, needed = 1 + whole_digits, units, np.zeros(values.shape, bool)
    for place in reversed(range(1, len(signs) - 1)):
        if place != point:
            higher = rest // 10
            digit = (rest - 10 * higher).astype(np.uint8)
            needed = needed | (digit > 0) if place > point else rest > 0
            signs[place], rest = (digit + ord("0")) * (needed | (abs(place - point) == 1)), higher
    signs[0, (values < 0) & (units > 0)], signs[point] = ord("-"), ord(".")
    signs[point - 1 : point + 2, ~known] = np.frombuffer(b"NaN", np.uint8)[:, None]
    signs[-1], signs[-1, :, -1] = ord(separator), ord("\n")
    return np.moveaxis(signs, 0, -1).tobytes().translate(None, b"\0")
