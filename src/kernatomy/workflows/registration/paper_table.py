"""The paper's table 1."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from kernatomy.compute.progress import Progress, part_of
from kernatomy.compute.threads import use_threads
from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.io.datasets import POPI_SHAPE, find_dataset
from kernatomy.registration.prepare.weights import automatic_weights
from kernatomy.registration.quality.landmarks import landmark_errors
from kernatomy.registration.register import register
from kernatomy.registration.settings import Settings
from kernatomy.workflows.choices import listed
from kernatomy.workflows.inputs import PathLike

_TITLES = {"skm": "SKM", "ns-skm": "ns. SKM"}
_WEIGHTED_L1 = 0.005, 0.001, 0.0004
_PUBLISHED = "No reg. 3.35 (14), FFD 1.02 (3.2), pTV 0.93, SKM 0.92 (3.2), ns. SKM 0.92 (3.1)"


@dataclass(frozen=True)
class PaperTable:
    """`errors[row][column]` holds each landmark's error in millimetres. The first column is without registration."""

    dataset: str
    columns: list[str]
    errors: dict[str, list[np.ndarray]] = field(repr=False)
    snapped: bool
    grid: Grid = field(repr=False)

    def __str__(self) -> str:
        against = "image 1" if self.dataset == "POPI" else "T00, in T50"
        title = f"{self.dataset}: mean (maximum) landmark error in mm, with respect to {against}"
        means = [np.concatenate(column) for column in zip(*self.errors.values(), strict=True)]
        lines = [title + ", snapped to voxels" * self.snapped, _row("#", self.columns)]
        lines += [_row(name, list(map(_cell, row))) for name, row in (self.errors | {"mean": means}).items()]
        if self.dataset == "POPI":
            lines.append(f"Published: {_PUBLISHED}")
            if self.grid.shape != POPI_SHAPE:
                voxels = " x ".join(f"{step:.2g}" for step in self.grid.spacing)
                lines.append(
                    f"These scans, with voxels of {voxels} mm, are not the published ones: the figures do not compare."
                )
        return "\n".join(lines)


def paper_table(
    folder: PathLike,
    *,
    methods: str | Iterable[str] = ("skm", "ns-skm", "default"),
    only: str | Iterable[str] | None = None,
    snap: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> PaperTable:
    """The landmark errors of table 1 of Jud, Möri and Cattin (2016), for an unpacked download of POPI or DIR-Lab."""
    settings, only = {method: _settings(method) for method in listed(methods)}, listed(only or ())
    dataset, entries = find_dataset(Path(folder))
    names = [entry.name for entry in entries]
    if not settings:
        raise InputError("--methods is empty; name skm, ns-skm or a preset")
    for name in sorted(set(only) - set(names)):
        raise InputError(f"{folder} has no row {name!r}; its rows are {', '.join(names)}")
    entries = [entry for entry in entries if entry.name in (only or names)]
    rows: dict[str, list[np.ndarray]] = {}
    weights, source = None, None
    with use_threads(threads):
        for entry in entries:
            part_of(progress)(f"row {entry.name}", len(rows) / len(entries))
            fixed, moving = entry.fixed(), entry.moving()
            if "ns-skm" in settings and entry.fixed is not source:
                weights = automatic_weights(fixed, [read() for read in entry.phases], solver="subgradient")
                source = entry.fixed
            errors = []
            for method, preset in settings.items():
                result = register(fixed, moving, preset, weights=weights if method == "ns-skm" else None)
                errors.append(landmark_errors(result.transform, entry.landmarks, moving.grid if snap else None))
            rows[entry.name] = [errors[0].before, *(each.after for each in errors)]
    columns = ["No reg.", *(_TITLES.get(method, method) for method in settings)]
    return PaperTable(dataset, columns, rows, snap, entries[0].grid)


def _settings(method: str) -> Settings:
    settings = Settings.preset("paper" if method in _TITLES else method)
    if method == "ns-skm":
        return settings.changed(levels=[replace(a, l1=b) for a, b in zip(settings.levels, _WEIGHTED_L1, strict=True)])
    return settings


def _cell(distances: np.ndarray) -> str:
    return f"{distances.mean():.2f} {f'({distances.max():.1f})':>6}"


def _row(name: str, cells: Sequence[str]) -> str:
    return f"{name:<4}" + "".join(f"{cell:>14}" for cell in cells)
