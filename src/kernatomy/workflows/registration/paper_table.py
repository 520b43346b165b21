"""The paper's table 1, a row at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kernatomy.errors import InputError
from kernatomy.io.datasets import POPI_SHAPE, find_dataset
from kernatomy.registration.prepare.weights import automatic_weights
from kernatomy.registration.quality.landmarks import landmark_errors
from kernatomy.registration.register import register
from kernatomy.registration.settings import Settings

_TITLES = {"skm": "SKM", "ns-skm": "ns. SKM"}
_WEIGHTED_L1 = 0.005, 0.001, 0.0004
_PUBLISHED = "No reg. 3.35 (14), FFD 1.02 (3.2), pTV 0.93, SKM 0.92 (3.2), ns. SKM 0.92 (3.1)"


def table_lines(folder: Path, methods: Sequence[str], only: Sequence[str], snap: bool) -> Iterator[str]:
    settings = {method: _settings(method) for method in methods}
    dataset, entries = find_dataset(folder)
    names = [entry.name for entry in entries]
    if not settings:
        raise InputError("--methods is empty; name skm, ns-skm or a preset")
    for name in sorted(set(only) - set(names)):
        raise InputError(f"{folder} has no row {name!r}; its rows are {', '.join(names)}")
    entries = [entry for entry in entries if entry.name in (only or names)]

    against = "image 1" if dataset == "POPI" else "T00, in T50"
    yield f"{dataset}: mean (maximum) landmark error in mm, with respect to {against}" + ", snapped to voxels" * snap
    yield _row("#", ["No reg.", *(_TITLES.get(method, method) for method in settings)])
    rows, weights, source = [], None, None
    for entry in entries:
        fixed, moving = entry.fixed(), entry.moving()
        if "ns-skm" in settings and entry.fixed is not source:
            weights = automatic_weights(fixed, [read() for read in entry.phases], solver="subgradient")
            source = entry.fixed
        errors = []
        for method, preset in settings.items():
            result = register(fixed, moving, preset=preset, weights=weights if method == "ns-skm" else None)
            errors.append(landmark_errors(result.transform, entry.landmarks, moving.grid if snap else None))
        rows.append([errors[0].before, *(each.after for each in errors)])
        yield _row(entry.name, [_cell(distances) for distances in rows[-1]])
    yield _row("mean", [_cell(np.concatenate(column)) for column in zip(*rows, strict=True)])
    if dataset == "POPI":
        yield f"Published: {_PUBLISHED}"
        if (grid := entries[0].grid).shape != POPI_SHAPE:
            voxels = " x ".join(f"{step:.2g}" for step in grid.spacing)
            yield f"These scans have voxels of {voxels} mm and are not the published ones: the figures do not compare."


def _settings(method: str) -> Settings:
    settings = Settings.preset("paper" if method in _TITLES else method)
    if method == "ns-skm":
        return settings.changed(levels=[replace(a, l1=b) for a, b in zip(settings.levels, _WEIGHTED_L1, strict=True)])
    return settings


def _cell(distances: np.ndarray) -> str:
    return f"{distances.mean():.2f} {f'({distances.max():.1f})':>6}"


def _row(name: str, cells: Sequence[str]) -> str:
    return f"{name:<4}" + "".join(f"{cell:>14}" for cell in cells)
