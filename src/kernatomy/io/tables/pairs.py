"""The table of pairs that a batch registers."""

import re
import zlib
from dataclasses import dataclass
from pathlib import Path

from kernatomy.io.tables.table import read_table

REQUIRED = "fixed", "moving"
OPTIONAL = (
    "fixed_mask",
    "moving_mask",
    "regions",
    "fixed_landmarks",
    "moving_landmarks",
    "fixed_labels",
    "moving_labels",
)


@dataclass(frozen=True)
class PairRow:
    """`files` holds the row's cells that are not empty, by column. `folder` is a safe name that no other row has."""

    name: str
    folder: str
    files: dict[str, Path]


def read_pairs(path: Path) -> list[PairRow]:
    """A row's folder follows from its `name` or else its two files, so it stays the same when rows move."""
    table = read_table(path, REQUIRED)
    table.check_columns([*REQUIRED, *OPTIONAL, "name", "subject"])
    cells = {column: table.texts(column) for column in (*REQUIRED, *OPTIONAL, "name") if column in table}
    names = cells.pop("name", [""] * len(table))
    rows, taken = [], {"summary.csv"}
    for index, name in enumerate(names):
        files = {column: table.locate(texts[index]).absolute() for column, texts in cells.items() if texts[index]}
        name = name or _name_of([cells[column][index].replace("\\", "/") for column in REQUIRED])
        folder = base = re.sub(r"[^\w.-]+", "_", name).strip("._-")[:60] or "pair"
        copies = 1
        while folder.casefold() in taken:
            copies += 1
            folder = f"{base}-{copies}"
        taken.add(folder.casefold())
        rows.append(PairRow(name, folder, files))
    return rows


def _name_of(texts: list[str]) -> str:
    stems = [Path(text).name.partition(".")[0][:24] for text in texts]
    return "-".join([*stems, f"{zlib.crc32(repr(texts).encode()):08x}"])
