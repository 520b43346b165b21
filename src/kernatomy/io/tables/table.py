"""Read and write CSV tables."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kernatomy.errors import InputError
from kernatomy.io.files.atomic import atomic_path
from kernatomy.io.tables.cells import Table, column_key
from kernatomy.io.tables.rows import write_header, write_rows
from kernatomy.io.tables.splitting import find_table

MAX_TEXT_BYTES = 2**30


def read_table(path: str | Path, required: Sequence[str] = ()) -> Table:
    """Read a table with commas, semicolons or tabs between its cells, and at least one row.

    The header is the first line that names all `required` columns. Titles above it and blank rows are passed over.
    """
    path, keys = Path(path), set(map(column_key, required))
    text = read_text(path)
    if table := find_table(path, text, lambda names: keys <= set(map(column_key, names))):
        return table
    raise no_header(path, text, required)


def no_header(path: Path, text: str, required: Sequence[str]) -> InputError:
    """The error for a text without these columns. It quotes the line that names most of them."""
    lines = text.lstrip()[:5000].split("\n")
    nearest = max(lines, key=lambda line: sum(name in re.findall(r"\w+", line.lower()) for name in required))
    return InputError(f"{path} needs a header with the columns {', '.join(required)}; it has {nearest[:120]!r}")


def read_text(path: Path) -> str:
    """A file's text, with a line feed at the end of each line.

    A carriage return alone ends lines only if it ends the first. Otherwise it is a stray one, and counts as a space.
    """
    if not path.is_file():
        raise InputError(f"{path} is a folder, and a file is needed" if path.is_dir() else f"{path}: no such file")
    if (size := path.stat().st_size) > MAX_TEXT_BYTES:
        raise InputError(f"{path} has {size:,} bytes, and the limit for a table is {MAX_TEXT_BYTES:,}; split it")
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; a spreadsheet saves that as 'CSV UTF-8'") from error
    if not text or text.isspace():
        raise InputError(f"{path} is empty")
    if "\r" in text:
        text = text.replace("\r\n", "\n")
        text = text.replace("\r", "\n" if "\n" not in text or re.match(r"[^\n]*?\r++[^\n,;\t]", text) else " ")
    return text.replace("\0", " ")  # with which fixed-width exports pad, and which no file name can hold


def write_table(columns: Mapping[str, Any], path: str | Path) -> None:
    """Write columns (lists or arrays, by name) as comma-separated UTF-8. None is an empty cell.

    Text that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    # Python's numbers are the faster to write, but a float32 would get digits that it does not have.
    values = [part.tolist() if getattr(part, "dtype", 0) == np.float64 else part for part in columns.values()]
    with atomic_path(Path(path)) as scratch, scratch.open("wb") as file:
        write_header(list(columns), file)
        write_rows(values, file)
