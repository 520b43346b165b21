"""A table of text cells, whose columns are found by name and read as text, paths or numbers."""

from __future__ import annotations

import contextlib
import logging
import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kernatomy.errors import InputError

FORMULA = r"[=+\-@\t\r]"
"""How a cell starts that a spreadsheet would run."""

_DECIMAL_MARKS = str.maketrans(",−", ".-")
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Table:
    """Cells as text, without the spaces around them. A column is found by its name in any letter case."""

    path: Path
    header: tuple[str, ...]  # as written
    columns: tuple[list[str], ...]
    lines: np.ndarray  # where each row is in the file, from 1
    separator: str = ","

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return column_key(name) in map(column_key, self.header)

    def position(self, name: str) -> int:
        found = [index for index, written in enumerate(self.header) if column_key(written) == column_key(name)]
        if len(found) != 1:
            count = f"{len(found)} columns" if found else "no column"
            raise InputError(f"{self.path} has {count} named {name!r}; its columns are {', '.join(self.header)}")
        return found[0]

    def without(self, *names: str) -> Table:
        dropped = [self.position(name) for name in names]
        return self.only([index for index in range(len(self.header)) if index not in dropped])

    def only(self, positions: Sequence[int]) -> Table:
        header = tuple(self.header[index] for index in positions)
        return replace(self, header=header, columns=tuple(self.columns[index] for index in positions))

    def check_columns(self, known: Sequence[str]) -> None:
        """Refuse a column that looks like a misspelling of a known one that is absent, and warn of any other."""
        import difflib

        keys = {column_key(name): name for name in known}
        absent = [key for key, name in keys.items() if name not in self]
        for name in (name for name in self.header if name and column_key(name) not in keys):
            if near := difflib.get_close_matches(column_key(name), absent, 1, 0.8):
                raise InputError(f"{self.path} has a column {name!r}; if it is not {keys[near[0]]} misspelt, rename it")
            _log.warning(f"{self.path}: the column {name!r} is not used; the known ones are {', '.join(known)}")

    def texts(self, name: str) -> list[str]:
        """A column, with "" for an empty cell, and without the apostrophe that `write_table` puts before a formula."""
        guarded, cells = re.compile(f"'{FORMULA}").match, self.columns[self.position(name)]
        return [unicodedata.normalize("NFC", cell[1:] if guarded(cell) else cell) for cell in cells]

    def paths(self, name: str) -> list[Path]:
        """A column of file names. A relative one starts at the table's folder."""
        texts = self.texts(name)
        if "" in texts:
            raise InputError(f"{self.path}, line {self.lines[texts.index('')]}: the cell in column {name} is empty")
        return [self.locate(text) for text in texts]

    def locate(self, name: str) -> Path:
        """The file of this name, whether its accents are stored composed or, as macOS has them, decomposed."""
        path = self.path.parent
        for part in Path(os.path.expanduser(name.replace("\\", "/"))).parts:  # noqa: PTH111, as Path raises on ~typo
            spellings = [path / unicodedata.normalize(form, part) for form in ("NFC", "NFD")]
            path = next(filter(os.path.exists, spellings), spellings[0])
        return path

    def numbers(self, *names: str, allow_nan: bool = False) -> np.ndarray:
        """Columns of finite numbers, as (rows, columns), with decimal points or decimal commas.

        With `allow_nan` a cell may say nan.
        """
        columns = [self.columns[self.position(name)] for name in names]
        try:
            values = np.array([np.fromiter(map(float, column), float, len(self)) for column in columns]).T
        except ValueError:
            self._check_commas(columns, names)
            values = np.array([[_number(cell) for cell in column] for column in columns]).T
        bad = np.isinf(values) if allow_nan else ~np.isfinite(values)
        if any("_" in "".join(column) for column in columns):  # which Python allows between digits
            bad |= _matching("_", columns)
        self._refuse(bad, columns, names, "is not a number")
        return values

    def _check_commas(self, columns: list[list[str]], names: Sequence[str]) -> None:
        commas = _matching(r"\d,\d", columns)
        could_be_thousands = self.separator != ";" and _matching(r"^[-−+]?[1-9]\d{0,2},\d{3}$", columns)[commas].all()
        if could_be_thousands or _matching(r"\d\.\d", columns).any():
            advice = "may have a decimal comma or a thousands separator; write all numbers like 1234.5"
            self._refuse(commas, columns, names, advice)

    def _refuse(self, bad: np.ndarray, columns: list[list[str]], names: Sequence[str], fault: str) -> None:
        if bad.any():
            row, column = np.argwhere(bad)[0].tolist()
            cell = columns[column][row]
            raise InputError(f"{self.path}, line {self.lines[row]}: {cell[:40]!r} in column {names[column]} {fault}")


def column_key(name: str) -> str:
    """Equal for the spellings of a column's name: "Fixed mask", "fixedMask" and "fixed_mask"."""
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name)).casefold()


def _matching(pattern: str, columns: list[list[str]]) -> np.ndarray:
    search = re.compile(pattern).search
    return np.array([[bool(search(cell)) for cell in column] for column in columns]).T


def _number(cell: str) -> float:
    with contextlib.suppress(ValueError):
        return float(cell.translate(_DECIMAL_MARKS))
    return np.inf
