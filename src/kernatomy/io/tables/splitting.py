"""Find a table in a text as people and spreadsheets save it, and split it into cells."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from kernatomy.errors import InputError
from kernatomy.io.tables.cells import Table

_SEPARATORS = ",;\t"
_PADDING = " \t\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"
_LINES_ABOVE_HEADER = 100
_LONGEST_TOP = 2**17 - 1  # characters, the most that `csv` takes in a cell
_NUMBER_FIRST = re.compile(r"""\s*"?([-+−]?\.?\d|nan)""", re.IGNORECASE)

COMMENTS = re.compile(r"(?:[ \t,;]*+(?:#(?![A-Z/0]+[!?]|N/A).*)?\n)*+")
"""Blank lines and comments. A spreadsheet's #DIV/0! is no comment."""


def find_table(
    path: Path, text: str, is_header: Callable[[list[str]], bool], numbers_from: int | None = None
) -> Table | None:
    """The table under the first line whose cells pass for a header, with commas, semicolons or tabs between them.

    With `numbers_from`, spaces may separate cells too, and rows of numbers that start at this place in the text need
    no header. Their columns are then named 1, 2, 3 and so on.
    """
    lines = list(itertools.islice(io.StringIO(text[:_LONGEST_TOP]), _LINES_ABOVE_HEADER))
    for separators in [_SEPARATORS] if numbers_from is None else [_SEPARATORS, " "]:
        for number, line in enumerate(lines, 1):
            for names, separator in sorted(((split_line(line, s), s) for s in separators), key=lambda s: -len(s[0])):
                if line.strip(" \n" + _SEPARATORS) and not line.startswith("sep=") and is_header(names):
                    return split_rows(path, text, sum(map(len, lines[:number])), names, separator)
    if numbers_from is None or not _NUMBER_FIRST.match(text, numbers_from):
        return None
    first = text[numbers_from : numbers_from + _LONGEST_TOP].partition("\n")[0].strip()
    separator = next((mark for mark in ";\t," if mark in first), " ").replace("\t", " ")
    count = max(place for place, cell in enumerate(split_line(first, separator), 1) if cell or place == 1)
    return split_rows(path, text, numbers_from, [str(column + 1) for column in range(count)], separator)


def split_line(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line[:_LONGEST_TOP]
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=separator != " "), [])
    return [cell.strip(_PADDING + "\n") for cell in cells]


def split_rows(path: Path, text: str, start: int, header: Sequence[str], separator: str) -> Table:
    """The table whose rows start at this place in the text. A space stands for any run of spaces and tabs."""
    first_line, body = text.count("\n", 0, start) + 1, text[start:].rstrip("\n")
    if separator == " ":
        body, separator = "\n".join(map("\t".join, map(str.split, body.split("\n")))), "\t"
    columns, lines = _split_even(body, separator) or _split_any(path, body, separator, first_line, len(header))
    if any(mark in body for mark in f'{_PADDING}"' if mark != separator):  # a file that a program wrote has none
        columns = [[cell.strip(_PADDING + "\n") for cell in column] for column in columns]
    lines += first_line
    for column in columns[len(header) :]:
        if any(column):
            raise _too_long(path, lines[list(map(bool, column)).index(True)], len(header), separator)
    columns = columns[: len(header)] + [[""] * len(lines)] * (len(header) - len(columns))
    if all("" in column for column in columns):
        filled = list(map(any, zip(*columns, strict=True)))
        columns, lines = [list(itertools.compress(column, filled)) for column in columns], lines[filled]
    if not len(lines):
        raise InputError(f"{path} has no rows")
    table = Table(path, tuple(header), tuple(columns), lines, separator)
    return table.only([index for index, name in enumerate(header) if name or any(columns[index])])


def _split_even(body: str, separator: str) -> tuple[list[list[str]], np.ndarray] | None:
    """Split rows of one length, with no quotation marks, all at once. That is three times as fast as row by row."""
    if '"' in body:
        return None
    cells, count = body.replace("\n", f"{separator}\n{separator}").split(separator), body.count("\n") + 1
    step, rest = divmod(len(cells) + 1, count)
    if rest or cells[step - 1 :: step].count("\n") != count - 1:
        return None
    return [cells[column::step] for column in range(step - 1)], np.arange(count)


def _split_any(
    path: Path, body: str, separator: str, first_line: int, width: int
) -> tuple[list[list[str]], np.ndarray]:
    body = re.sub(rf'" +(?=[{separator}\n]|\Z)', '"', body)
    reader = csv.reader(io.StringIO(body), delimiter=separator, skipinitialspace=True, strict=True)
    cells, lines, empty = [], [0], [""] * width
    try:
        for row in reader:
            if len(row) != width:
                if "".join(row[width:]).strip(_PADDING):
                    raise _too_long(path, first_line + lines[-1], width, separator)
                row = (row + empty)[:width]
            cells += row
            lines.append(reader.line_num)
    except csv.Error as error:
        fault = "a quotation mark that is not closed, or that stands inside a cell"
        fault = "a cell that is too long" if "limit" in str(error) else fault
        raise InputError(f"{path}, line {first_line + lines[-1]} has {fault}") from error
    return [cells[column::width] for column in range(width)], np.array(lines[:-1], int)


def _too_long(path: Path, line: int, width: int, separator: str) -> InputError:
    return InputError(
        f"{path}, line {line} has more than {width} cells; put quotation marks around a cell that holds {separator!r}"
    )
