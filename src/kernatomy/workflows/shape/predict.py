"""Assign new subjects to groups with a saved model."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from kernatomy.compute.cluster import workers
from kernatomy.compute.progress import Progress, part_of
from kernatomy.compute.threads import use_threads
from kernatomy.io.files.atomic import refuse_overwrite
from kernatomy.io.model import read_model
from kernatomy.io.tables.cohort import read_cohort, write_predictions
from kernatomy.workflows.inputs import PathLike, as_path


@dataclass(frozen=True)
class Predictions:
    """`scores` is (subjects, groups). `foreign_voxels` counts the masks whose voxels are unlike the training masks'."""

    groups: list[str]
    scores: np.ndarray = field(repr=False)
    foreign_voxels: int
    output: Path | None

    def __str__(self) -> str:
        return f"Wrote {len(self.scores)} predictions to {self.output}" if self.output else repr(self)

    @property
    def warnings(self) -> list[str]:
        text = f"{self.foreign_voxels} of the masks have a voxel size unlike the training masks'; that can shift scores"
        return [text] if self.foreign_voxels else []


def predict(
    model: PathLike,
    cohort: PathLike,
    output: PathLike | None = None,
    *,
    cache: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Predictions:
    """Score the subjects that a table lists with the `model.npz` that `classify` wrote."""
    trained, table = read_model(Path(model)), as_path(output)
    covariates = {covariate.name: covariate.levels is not None for covariate in trained.covariates}
    with workers(jobs, scheduler), use_threads(jobs):
        subjects, files = read_cohort(Path(cohort), list(trained.protocols), covariates, labelled=False)
        refuse_overwrite([table] if table else [], [Path(model), Path(cohort), *files])
        scores = trained.scores(subjects, as_path(cache), part_of(progress))
    if table:
        write_predictions(subjects, trained.groups, scores, table)
    return Predictions(trained.groups, scores, trained.foreign_voxels(subjects), table)
