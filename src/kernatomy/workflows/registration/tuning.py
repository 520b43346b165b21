"""A search of settings, from a table of pairs to a folder of results."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from kernatomy.compute.progress import Progress, part_of
from kernatomy.compute.threads import use_threads
from kernatomy.errors import InputError
from kernatomy.io.config import write_config
from kernatomy.io.files.atomic import atomic_folder, refuse_overwrite
from kernatomy.io.images.formats import read_grid
from kernatomy.io.points.formats import read_landmark_pair
from kernatomy.io.tables.pairs import REQUIRED, read_pairs
from kernatomy.io.tables.table import read_table, write_table
from kernatomy.registration import tuning as core
from kernatomy.registration.quality.landmarks import LandmarkPair
from kernatomy.registration.settings import Settings
from kernatomy.registration.tuning import Case, Trials, Tuning, candidates
from kernatomy.workflows.inputs import PathLike, as_image
from kernatomy.workflows.registration.images import STEERING, steering
from kernatomy.workflows.registration.recipe import Recipe

_SETTINGS, _ERRORS = "tuned.toml", "errors.csv"
_COLUMNS = *REQUIRED, "fixed_landmarks", "moving_landmarks"


def tune(
    cases: Iterable[Case],
    trials: Trials | None = None,
    preset: str | Settings = "default",
    done: Callable[[], None] | None = None,
) -> Tuning:
    """Register two or more cases with every combination of `trials`. `done` is called after each registration."""
    settings = Recipe.of(preset).settings

    def opened(case: Case) -> Case:
        fixed, moving, options = as_image(case.fixed), as_image(case.moving), dict(case.keywords)
        maps = steering(fixed, moving, **{role: options.pop(role, None) for role in STEERING})
        recipe = Recipe.of(settings, None, options.pop("device", None), options.pop("weights", None), check=False)
        return replace(case, fixed=fixed, moving=moving, keywords=options | recipe.keywords(maps, fixed, [moving]))

    return core.tune(map(opened, cases), trials, settings, done)


@dataclass(frozen=True)
class TuningRun:
    output: Path
    tuning: Tuning

    def __str__(self) -> str:
        tuning = self.tuning
        means, left_out = tuning.errors.mean(1), tuning.left_out.mean()
        lines = ["Mean landmark error in mm, on all pairs:"]
        lines += [f"{means[index]:8.2f}  {tuning.candidates[index].name}" for index in np.argsort(means, kind="stable")]
        lines.append(f"On pairs left out of the choice: {left_out:.2f} mm tuned, {means[0]:.2f} mm untuned.")
        if len(set(tuning.subjects)) == 1:
            lines.append("All pairs are of one subject, so this does not tell how the settings do on another.")
        if left_out >= means[0]:
            lines.append("Tuning did not help on the pairs left out; keep the untuned settings.")
        lines.append(f"The best on all pairs is in {self.output / _SETTINGS}, for `kernatomy register --config`.")
        return "\n".join(lines)


def run_tuning(
    pairs: PathLike,
    output: PathLike,
    *,
    trials: Trials | None = None,
    units: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> TuningRun:
    """`tune` on the pairs of a table, with one in memory at a time. This is `kernatomy tune`."""
    pairs, output, recipe, report = Path(pairs), Path(output), Recipe.of(**options), part_of(progress)
    table, rows = read_table(pairs, _COLUMNS), read_pairs(pairs)
    total = len(rows) * len(candidates(recipe.settings, trials))
    if len(rows) < 2:
        raise InputError(f"{pairs} has one pair; tuning needs 2 or more, so that one can be left out")
    for column in _COLUMNS:
        table.paths(column)  # refuses an empty cell
    inputs = [pairs, recipe.config, *(path for row in rows for path in row.files.values())]
    refuse_overwrite([output / _SETTINGS, output / _ERRORS], inputs)
    landmarks = [_landmarks(row.files, units) for row in rows]
    named = table.texts("subject") if "subject" in table else [""] * len(rows)
    subjects = [name.casefold() or str(row.files["fixed"].resolve()) for name, row in zip(named, rows, strict=True)]

    def cases() -> Iterator[Case]:
        for row, points, subject in zip(rows, landmarks, subjects, strict=True):
            keywords: dict[str, Any] = {role: row.files.get(role) for role in STEERING}
            keywords |= {"device": recipe.device, "weights": recipe.weights}
            yield Case(row.files["fixed"], row.files["moving"], points, subject, keywords)

    finished = itertools.count(1)
    with use_threads(threads), atomic_folder(output) as folder:
        tuning = tune(cases(), trials, recipe.settings, lambda: report("registering", next(finished) / total))
        write_config(tuning.best.settings, folder / _SETTINGS)
        columns = {candidate.name: errors for candidate, errors in zip(tuning.candidates, tuning.errors, strict=True)}
        write_table({"pair": [row.name for row in rows], "left out": tuning.left_out, **columns}, folder / _ERRORS)
    return TuningRun(output, tuning)


def _landmarks(files: dict[str, Path], units: str | None) -> LandmarkPair:
    fixed, moving = read_grid(files["fixed"]), read_grid(files["moving"])
    points = read_landmark_pair(files["fixed_landmarks"], files["moving_landmarks"], fixed, moving, units)
    if (outside := points.outside(fixed, moving)) > len(points.fixed) / 2:
        raise InputError(
            f"{outside} of the {len(points.fixed)} landmarks in {files['fixed_landmarks']} or their partners lie "
            "outside their scan; check their units and axes (LPS)"
        )
    return points
