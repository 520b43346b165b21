"""A trained shape classifier: everything between a cohort's masks and its scores."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kernatomy.learning.statistics.covariates import Covariate
from kernatomy.learning.training import Machine
from kernatomy.shape.descriptors.protocol import Protocol
from kernatomy.shape.descriptors.summaries import Summary
from kernatomy.shape.study.cohort import Cohort, Progress, measure, silent


@dataclass(frozen=True)
class ShapeModel:
    """`protocols` and `summaries` are by structure. With `regress` the covariates are regressed out, else kernels."""

    groups: list[str]
    protocols: dict[str, Protocol]
    summaries: list[Summary]
    covariates: list[Covariate]
    regress: bool
    machine: Machine

    def scores(self, cohort: Cohort, cache: Path | None = None, progress: Progress = silent) -> np.ndarray:
        """(subjects, groups), largest for the predicted group."""
        measured = measure(cohort, self.protocols, self.summaries[0], self.covariates, self.regress, cache, progress)
        return self.machine.scores(measured.table(self.summaries))

    def foreign_voxels(self, cohort: Cohort) -> int:
        """How many subjects have voxels that are finer or coarser than any in training."""
        rows = [
            [protocol.is_foreign(shape) for shape in cohort.shapes[name]] for name, protocol in self.protocols.items()
        ]
        return int(np.any(rows, 0).sum())
