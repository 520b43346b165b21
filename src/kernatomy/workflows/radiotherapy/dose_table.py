"""The table of doses to sum."""

import re
from pathlib import Path

import numpy as np

from kernatomy.errors import InputError
from kernatomy.io.dicom.dose import DoseTerm, read_dose
from kernatomy.io.dicom.objects import DicomScan, read_scan
from kernatomy.io.tables.table import Table, read_table
from kernatomy.workflows.inputs import as_chain
from kernatomy.workflows.radiotherapy.ownership import check_frame, check_source, scans_at_ends

_COLUMNS = ("dose", "transform", "weight", "inverse", "source", "note")
_ANSWERS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False, "": False}


def read_dose_table(path: Path, onto: DicomScan) -> tuple[list[DoseTerm], list[Path]]:
    """The terms of a sum on this scan, each checked against it, and the files that they came from."""
    table = read_table(path, _COLUMNS[:2])
    table.check_columns(_COLUMNS)
    others = table.without(*(name for name in _COLUMNS if name in table))
    for name, cells in zip(others.header, others.columns, strict=True):  # it may be meant to change the sum
        if any(cell and (cell.lower() in _ANSWERS or re.fullmatch(r"[-+\d.,]+", cell)) for cell in cells):
            raise InputError(f"{path} has a column {name!r}; the columns can be {', '.join(_COLUMNS)}")
    weights = table.numbers("weight")[:, 0] if "weight" in table else np.ones(len(table))
    doses, transforms = table.paths("dose"), _paths(table, "transform")
    answers = table.texts("inverse") if "inverse" in table else [""] * len(table)
    terms: list[DoseTerm] = []
    rows = zip(table.lines, doses, transforms, weights, answers, _paths(table, "source"), strict=True)
    for line, dose, transform, weight, answer, source in rows:
        try:
            term = _term(dose, transform, float(weight), answer, source, onto)
            for earlier, other in zip(terms, transforms, strict=False):
                if other == transform:
                    _check_counted_once(term, earlier)
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from error
        terms.append(term)
    return terms, [*doses, *filter(None, transforms)]


def _paths(table: Table, name: str) -> list[Path | None]:
    texts = table.texts(name) if name in table else [""] * len(table)
    return [table.locate(text) if text else None for text in texts]


def _term(
    path: Path, transform: Path | None, weight: float, inverse: str, source: Path | None, onto: DicomScan
) -> DoseTerm:
    if inverse.lower() not in _ANSWERS:
        raise InputError(f"inverse is {inverse!r}; it must be yes or no")
    dose = read_dose(path)
    if transform is None:
        check_frame(str(path), dose.frame, onto)
        return DoseTerm(dose, None, weight)
    chain = as_chain([transform], inverse=_ANSWERS[inverse.lower()])
    scans = scans_at_ends(chain, onto, read_scan(source) if source else None)
    check_source(str(path), dose.frame, dose.image.grid, chain, *scans)
    return DoseTerm(dose, chain.transform, weight)


def _check_counted_once(term: DoseTerm, earlier: DoseTerm) -> None:
    """Raise if two terms with the same transform hold the same dose."""
    names = f"{term.dose.image.name} and {earlier.dose.image.name}"
    first, second = term.dose.header, earlier.dose.header
    if first.SOPInstanceUID == second.SOPInstanceUID:
        raise InputError(f"{names} are the same dose, with the same transform; list it once, with a weight")
    ours, theirs = (
        {plan.get("ReferencedSOPInstanceUID") for plan in one.ReferencedRTPlanSequence} for one in (first, second)
    )
    if ours & theirs and {first.DoseSummationType, second.DoseSummationType} == {"PLAN", "BEAM"}:
        raise InputError(f"{names} are the dose of a plan and that of one of its beams, which would count twice")
