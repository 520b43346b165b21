"""CSV tables, read as people and spreadsheets save them, and written so that a spreadsheet runs nothing."""

from __future__ import annotations

import contextlib
import csv
import io
import itertools
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from kernatomy.errors import InputError
from kernatomy.io.files.atomic import atomic_path

MAX_TEXT_BYTES = 2**30
_SEPARATORS = ",;\t"
_PADDING = " \t\0\N{NO-BREAK SPACE}"
_LINES_ABOVE_HEADER = 30
_FORMULA = r"[=+\-@\t\r]"


@dataclass(frozen=True, eq=False)
class Table:
    """Cells as text, without the spaces around them. A column is found by its name in any letter case."""

    path: Path
    header: tuple[str, ...]  # as written
    cells: pl.DataFrame
    lines: np.ndarray  # where each row is in the file, from 1
    separator: str = ","

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return _key(name) in map(_key, self.header)

    def position(self, name: str) -> int:
        found = [index for index, written in enumerate(self.header) if _key(written) == _key(name)]
        if len(found) != 1:
            count = f"{len(found)} columns" if found else "no column"
            raise InputError(f"{self.path} has {count} named {name!r}; its columns are {', '.join(self.header)}")
        return found[0]

    def without(self, *names: str) -> Table:
        dropped = [self.position(name) for name in names]
        kept = [index for index in range(len(self.header)) if index not in dropped]
        return replace(self, header=tuple(self.header[index] for index in kept), cells=self.cells[:, kept])

    def texts(self, name: str) -> list[str]:
        """A column, with "" for an empty cell, and without the apostrophe that `write_table` puts before a formula."""
        column = self.cells[:, self.position(name)]
        return column.str.replace(f"^'({_FORMULA})", "${1}").str.normalize("NFC").to_list()

    def paths(self, name: str) -> list[Path]:
        """A column of file names. A relative one starts at the table's folder."""
        texts = self.texts(name)
        if "" in texts:
            raise InputError(f"{self.path}, line {self.lines[texts.index('')]}: the cell in column {name} is empty")
        return [self.locate(text) for text in texts]

    def locate(self, name: str) -> Path:
        return self.path.parent / Path(name.replace("\\", "/")).expanduser()

    def numbers(self, *names: str, allow_nan: bool = False) -> np.ndarray:
        """Columns of finite numbers, as (rows, columns), with decimal points or decimal commas.

        With `allow_nan` a cell may say nan.
        """
        texts = self.cells[:, [self.position(name) for name in names]]
        values = texts.cast(pl.Float64, strict=False)
        if values.null_count().to_numpy().any():
            self._check_commas(texts, names)
            values = texts.select(pl.all().str.replace_many([",", "−"], [".", "-"]).cast(pl.Float64, strict=False))
        array = values.fill_null(np.inf).to_numpy(writable=True)
        self._refuse(np.isinf(array) if allow_nan else ~np.isfinite(array), texts, names, "is not a number")
        return array

    def _check_commas(self, texts: pl.DataFrame, names: Sequence[str]) -> None:
        def matching(pattern: str) -> np.ndarray:
            return texts.select(pl.all().str.contains(pattern)).to_numpy()

        commas = matching(r"\d,\d")
        could_be_thousands = self.separator != ";" and matching(r"^[-−+]?[1-9]\d{0,2},\d{3}$")[commas].all()
        if could_be_thousands or matching(r"\d\.\d").any():
            advice = "may have a decimal comma or a thousands separator; write all numbers like 1234.5"
            self._refuse(commas, texts, names, advice)

    def _refuse(self, bad: np.ndarray, texts: pl.DataFrame, names: Sequence[str], fault: str) -> None:
        if bad.any():
            row, column = np.argwhere(bad)[0].tolist()
            cell = texts[row, column]
            raise InputError(f"{self.path}, line {self.lines[row]}: {cell[:40]!r} in column {names[column]} {fault}")


def read_table(path: str | Path, required: Sequence[str] = ()) -> Table:
    """Read a table with commas, semicolons or tabs between its cells, and at least one row.

    The header is the first line that names all `required` columns. Titles above it and blank rows are passed over.
    """
    path = Path(path)
    text = read_text(path)
    if table := find_table(path, text, required):
        return table
    first = text.lstrip().partition("\n")[0]
    raise InputError(f"{path} needs a header with the columns {', '.join(required)}; it begins {first[:60]!r}")


def read_text(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if (size := path.stat().st_size) > MAX_TEXT_BYTES:
        raise InputError(f"{path} has {size:,} bytes, and the limit for a table is {MAX_TEXT_BYTES:,}; split it")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; a spreadsheet saves that as 'CSV UTF-8'") from error
    if not text or text.isspace():
        raise InputError(f"{path} is empty")
    return text


def find_table(path: Path, text: str, required: Sequence[str]) -> Table | None:
    """The table under the first line of `text` that names the required columns, if there is such a line."""
    start = 0
    for number, line in enumerate(itertools.islice(io.StringIO(text[: 2**17]), _LINES_ABOVE_HEADER), 1):
        start += len(line)
        splits = [(next(csv.reader([line], delimiter=mark, skipinitialspace=True)), mark) for mark in _SEPARATORS]
        for names, separator in sorted(splits, key=lambda split: -len(split[0])):
            keys = set(map(_key, names))
            if line.strip(" \n" + _SEPARATORS) and keys >= set(map(_key, required)) and not line.startswith("sep="):
                return parse_rows(path, text[start:], [name.strip() for name in names], separator, number + 1)
    return None


def parse_rows(path: Path, text: str, header: Sequence[str], separator: str, first_line: int) -> Table:
    """The table whose rows are `text`, which starts at this line of its file."""
    top = separator.join(map(str, range(len(header) + 1)))  # one more, as rows may end in a separator
    try:
        cells = pl.read_csv(f"{top}\n{text}".encode(), separator=separator, infer_schema=False)
    except pl.exceptions.PolarsError as error:
        raise _malformed(path, text, len(header), separator, first_line) from error
    if any(mark in text for mark in f'{_PADDING}"' if mark != separator):  # a file that a program wrote has none
        cells = cells.select(pl.all().str.strip_chars(f"{_PADDING}\n"))
    cells = cells.fill_null("")
    filled = cells.select(pl.all() != "")
    used, rows = filled.select(pl.all().any()).row(0), filled.select(pl.any_horizontal(pl.all())).to_series()
    if used[-1]:
        raise _malformed(path, text, len(header), separator, first_line)
    if not any(used):
        raise InputError(f"{path} has no rows")
    kept = [index for index, name in enumerate(header) if name or used[index]]
    lines = first_line + np.flatnonzero(rows.to_numpy())
    return Table(path, tuple(header[index] for index in kept), cells[:, kept].filter(rows), lines, separator)


def _malformed(path: Path, text: str, width: int, separator: str, first_line: int) -> InputError:
    """polars does not say where, so the rows are read once more, slowly."""
    rows = csv.reader(io.StringIO(text), delimiter=separator)
    with contextlib.suppress(csv.Error):
        for row in rows:
            if len(row) > width + 1 or "".join(row[width:]).strip():
                return InputError(
                    f"{path}, line {first_line + rows.line_num - 1} has more than {width} cells; "
                    f"put quotation marks around a cell that holds {separator!r}"
                )
    return InputError(f"{path} has a quotation mark that is not closed, or that stands inside a cell")


def write_table(columns: Mapping[str, Any], path: str | Path) -> None:
    """Write columns (lists or arrays, by name) as comma-separated UTF-8. None is an empty cell.

    Text that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    series = [pl.Series(values, strict=False) for values in columns.values()]
    with atomic_path(Path(path)) as scratch, scratch.open("wb") as file:
        write_header(list(columns), file)
        write_rows(series, file)


def write_header(names: Sequence[str], file: BinaryIO) -> None:
    write_rows([pl.Series([name]) for name in names], file)


def write_rows(columns: Sequence[pl.Series], file: BinaryIO, separator: str = ",") -> None:
    frame = pl.DataFrame({str(index): _as_cells(column) for index, column in enumerate(columns)})
    frame.write_csv(file, include_header=False, separator=separator)


def _as_cells(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column
    text = pl.first()
    is_formula = text.str.contains(f"^{_FORMULA}") & ~text.str.contains(r"^[-+]\d*[.,]?\d+([eE][-+]?\d+)?$")
    return column.to_frame().select(pl.when(is_formula).then("'" + text).when(text != "").then(text)).to_series()


def _key(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()
