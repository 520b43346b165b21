"""A search of settings, from a table of pairs to a folder of results."""

import contextlib
import itertools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kernatomy.errors import InputError
from kernatomy.io.config import write_config
from kernatomy.io.files.atomic import atomic_folder, refuse_overwrite
from kernatomy.io.images.formats import read_grid, read_image
from kernatomy.io.points.formats import read_landmark_pair
from kernatomy.io.tables.pairs import REQUIRED, read_pairs
from kernatomy.io.tables.table import read_table, write_table
from kernatomy.registration.quality.landmarks import LandmarkPair
from kernatomy.registration.solve.level import Progress
from kernatomy.registration.tuning import Case, Trials, Tuning, candidates, tune
from kernatomy.workflows.registration.pair import SCORING, STEERING
from kernatomy.workflows.registration.recipe import Method

_SETTINGS, _ERRORS = "tuned.toml", "errors.csv"


def run_tuning(
    pairs: Path, output: Path, method: Method, texts: Sequence[str], units: str | None, progress: Progress
) -> Tuning:
    """The table, the trials and the landmarks are checked first. Then one pair at a time is in memory."""
    trials, table, rows = _trials(texts), read_table(pairs, (*REQUIRED, *SCORING[0])), read_pairs(pairs)
    total = len(rows) * len(candidates(method.settings, trials))
    if len(rows) < 2:
        raise InputError(f"{pairs} has one pair; tuning needs 2 or more, so that one can be left out")
    for column in (*REQUIRED, *SCORING[0]):
        table.paths(column)  # refuses an empty cell
    inputs = [pairs, method.config, *(path for row in rows for path in row.files.values())]
    refuse_overwrite([output / _SETTINGS, output / _ERRORS], inputs)
    landmarks = [_landmarks(row.files, units) for row in rows]
    named = table.texts("subject") if "subject" in table else [""] * len(rows)
    subjects = [name.casefold() or str(row.files["fixed"].resolve()) for name, row in zip(named, rows, strict=True)]

    def cases() -> Iterator[Case]:
        for row, points, subject in zip(rows, landmarks, subjects, strict=True):
            files = row.files | ({"weights": method.weights_file} if method.weights_file else {})
            fixed, moving = read_image(files["fixed"]), read_image(files["moving"])
            steering = {role: read_image(files[role]) for role in STEERING if role in files}
            yield Case(fixed, moving, points, subject, method.keywords(steering, fixed, [moving]))

    finished = itertools.count(1)
    with atomic_folder(output) as folder:
        tuning = tune(cases(), trials, method.settings, lambda: progress("registering", next(finished) / total))
        write_config(tuning.best.settings, folder / _SETTINGS)
        columns = {candidate.name: errors for candidate, errors in zip(tuning.candidates, tuning.errors, strict=True)}
        write_table({"pair": [row.name for row in rows], "left out": tuning.left_out, **columns}, folder / _ERRORS)
    return tuning


def summary_lines(tuning: Tuning, output: Path) -> list[str]:
    means, left_out = tuning.errors.mean(1), tuning.left_out.mean()
    lines = ["Mean landmark error in mm, on all pairs:"]
    lines += [f"{means[index]:8.2f}  {tuning.candidates[index].name}" for index in np.argsort(means, kind="stable")]
    lines.append(f"On pairs left out of the choice: {left_out:.2f} mm tuned, {means[0]:.2f} mm untuned.")
    if len(set(tuning.subjects)) == 1:
        lines.append("All pairs are of one subject, so this does not tell how the settings do on another.")
    if left_out >= means[0]:
        lines.append("Tuning did not help on the pairs left out; keep the untuned settings.")
    return [*lines, f"The best on all pairs is in {output / _SETTINGS}, for `kernatomy register --config`."]


def _trials(texts: Sequence[str]) -> Trials:
    trials: dict[str, list[Any]] = {}
    for text in texts:
        name, _, values = text.partition("=")
        if not values.strip():
            raise InputError(f"--try {text} has no values; write it like --try radius=0.7,1,1.4")
        trials.setdefault(name.strip(), []).extend(_value(value.strip()) for value in values.split(","))
    return trials


def _value(text: str) -> Any:
    for parse in (json.loads, float):
        with contextlib.suppress(ValueError):
            return parse(text.lower())
    return text


def _landmarks(files: dict[str, Path], units: str | None) -> LandmarkPair:
    fixed, moving = read_grid(files["fixed"]), read_grid(files["moving"])
    points = read_landmark_pair(files["fixed_landmarks"], files["moving_landmarks"], fixed, moving, units)
    if (outside := points.outside(fixed, moving)) > len(points.fixed) / 2:
        raise InputError(
            f"{outside} of the {len(points.fixed)} landmarks in {files['fixed_landmarks']} or their partners lie "
            "outside their scan; check their units and axes (LPS)"
        )
    return points
