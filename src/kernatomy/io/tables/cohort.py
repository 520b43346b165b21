"""A cohort table with its masks. Every fault of every row is found before any long work starts."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from kernatomy.compute.threads import thread_map
from kernatomy.errors import InputError
from kernatomy.io.images.segmentations import parse_structures, read_shapes
from kernatomy.io.tables.table import Table, read_table, write_table
from kernatomy.shape.masks import Shape
from kernatomy.shape.study.cohort import Cohort

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "?", "."}
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")


def read_cohort(
    path: Path,
    structures: Sequence[str] | None = None,
    covariates: Mapping[str, bool | None] | None = None,
    together: str | None = None,
    labelled: bool = True,
) -> tuple[Cohort, list[Path]]:
    """The cohort, and its mask files. The table has the columns mask, group (if `labelled`) and perhaps subject.

    `covariates` say of each column whether it is a factor; with None it is one unless it holds numbers.
    Rows are tied by the column `together`, and by subject.
    """
    wanted, covariates = parse_structures(structures), covariates or {}
    table = read_table(path, ["mask", "group"] if labelled else ["mask"])
    ties = [name for name in (together, "subject" if "subject" in table else None) if name]
    for name in (*covariates, *ties):
        if labelled and table.position(name) == table.position("group"):
            raise InputError(f"the column {name} is what is predicted; it cannot be a covariate or hold the families")
    faults = [
        (line, f"no {name}")
        for name in (*(["group", *ties] if labelled else []), *covariates)
        for line, text in zip(table.lines, table.texts(name), strict=True)
        if text.casefold() in _MISSING
    ]
    files = table.paths("mask")
    rows = read_all_shapes(files, wanted)
    faults += [(line, str(row)) for line, row in zip(table.lines, rows, strict=True) if isinstance(row, InputError)]
    if faults:
        raise InputError(f"{path} has {_describe(faults, files, table)}")
    good = [row for row in rows if not isinstance(row, InputError)]
    cohort = Cohort(
        table.texts("mask"),
        table.texts("subject" if "subject" in table else "mask"),
        {name: [row[index] for row in good] for index, name in enumerate(wanted)},
        _levels(table, "group") if labelled else [],
        [table.texts(name) for name in ties],
        {name: _covariate(table, name, factor) for name, factor in covariates.items()},
    )
    return cohort, files


def read_all_shapes(files: Sequence[Path], structures: dict[str, list[int]]) -> list[list[Shape] | InputError]:
    """Each file's shapes, or what is wrong with it."""

    def read(path: Path) -> list[Shape] | InputError:
        try:
            return read_shapes(path, structures)
        except InputError as error:
            return InputError(str(error))  # without the traceback, which holds the whole image

    return thread_map(read, files)


def write_predictions(cohort: Cohort, groups: Sequence[str], scores: np.ndarray, path: Path) -> None:
    columns: dict[str, object] = {"mask": cohort.masks}
    if cohort.names != cohort.masks:
        columns["subject"] = cohort.names
    if cohort.groups:
        columns["group"] = cohort.groups
    columns["predicted"] = [groups[label] for label in scores.argmax(1)]
    write_table(columns | {f"score_{g}": column for g, column in zip(groups, scores.round(6).T, strict=True)}, path)


def _describe(faults: list[tuple[int, str]], files: list[Path], table: Table) -> str:
    """Name every bad line. Lines whose faults differ only in the file's name share one message."""
    file_of = dict(zip(table.lines, files, strict=True))
    kinds: dict[str, list[tuple[int, str]]] = {}
    for line, fault in sorted(faults):
        kinds.setdefault(fault.replace(str(file_of[line]), "").partition(" labels ")[0], []).append((line, fault))
    parts = []
    for (line, fault), *others in kinds.values():
        same = ", ".join(f"{other} ({file_of[other].name})" for other, _ in others)
        parts.append(f"line {line}: {fault}" + (f" (likewise line{'s' * (len(others) > 1)} {same})" if same else ""))
    count = len({line for line, _ in faults})
    return f"{count} bad row{'s' * (count > 1)}. " + ". ".join(parts)


def _covariate(table: Table, name: str, factor: bool | None) -> np.ndarray:
    if factor is None:
        factor = 2 * sum(bool(_NUMBER.fullmatch(text)) for text in table.texts(name)) < len(table)
    if not factor:
        return table.numbers(name)[:, 0]
    return np.array(_levels(table, name))


def _levels(table: Table, name: str) -> list[str]:
    texts = table.texts(name)
    spellings: dict[str, str] = {}
    for line, text in zip(table.lines, texts, strict=True):
        if (first := spellings.setdefault(text.casefold(), text)) != text:
            raise InputError(
                f"{table.path}, line {line}: {name} is {text!r} here and {first!r} above; spell it one way"
            )
    return texts
