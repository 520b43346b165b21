"""Subjects with their shapes, and the table of features that is learnt from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from kernatomy.learning.grams import Features
from kernatomy.learning.statistics.covariates import Covariate, design
from kernatomy.shape.descriptors.protocol import Protocol, fingerprint, log_heats
from kernatomy.shape.descriptors.summaries import Summary
from kernatomy.shape.masks import Shape

Progress = Callable[[str, float], None]


def silent(stage: str, share: float) -> None:
    """The progress callback that shows nothing."""


@dataclass(frozen=True)
class Cohort:
    """A row a scan. `shapes` are by structure, and a covariate is an array of numbers or of text.

    Rows that share a value in any list of `ties` belong together, as a family or one subject's scans do.
    """

    masks: list[str]
    names: list[str]
    shapes: dict[str, list[Shape]]
    groups: list[str]
    ties: list[list[str]]
    covariates: dict[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.masks)

    def units(self) -> np.ndarray:
        """Number the sets of rows that no fold may split: those that are tied, and those with the very same masks."""
        contents = ["".join(map(fingerprint, row)) for row in zip(*self.shapes.values(), strict=True)]
        firsts = []
        for keys in (contents, *self.ties):
            _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
            firsts.append(first[inverse])
        rows = np.tile(np.arange(len(self)), len(firsts))
        links = coo_array((np.ones(len(rows)), (rows, np.concatenate(firsts))), (len(self), len(self)))
        return connected_components(links, directed=False)[1]


@dataclass(frozen=True)
class Measurements:
    """What is known of each subject before anything is learnt: `digests[structure][subject]`, and two (n, any)."""

    digests: list[list[np.ndarray]]
    log_volumes: np.ndarray
    covariates: np.ndarray
    summary: Summary
    regress: bool

    def fit_summaries(self, rows: np.ndarray) -> list[Summary]:
        return [self.summary.fit([digests[row] for row in rows]) for digests in self.digests]

    def table(self, summaries: Sequence[Summary]) -> Features:
        """The columns are the descriptors by structure and time, the log volumes, and covariates that join as kernels.

        Histograms are not standardised, as that would magnify their nearly empty bins.
        """
        pairs = zip(summaries, self.digests, strict=True)
        heat = np.hstack([summary.describe(digests).reshape(len(digests), -1) for summary, digests in pairs])
        removed, joined = np.hsplit(self.covariates, [self.covariates.shape[1] * self.regress])
        values = np.hstack([heat, self.log_volumes, joined])
        return Features(
            values, removed, (np.arange(values.shape[1]) >= heat.shape[1]) | (self.summary.kind == "quantiles")
        )

    def tabulate(self, training_rows: np.ndarray) -> Features:
        return self.table(self.fit_summaries(training_rows))


def measure(
    cohort: Cohort,
    protocols: Mapping[str, Protocol],
    summary: Summary,
    covariates: Sequence[Covariate],
    regress: bool,
    cache: Path | None,
    progress: Progress,
) -> Measurements:
    columns = design(covariates, cohort.covariates, len(cohort))
    digests: list[list[np.ndarray]] = []
    volumes = []
    for structure, protocol in protocols.items():
        digests.append([])
        shapes = cohort.shapes[structure]
        for shape, heat in zip(shapes, log_heats(shapes, protocol, cache), strict=True):
            digests[-1].append(summary.digest(heat))
            # Long times see the resampled volume, and its rounding would pass for shape beside the original's.
            volumes.append(shape.volume if protocol.volume else len(heat) * np.prod(protocol.spacing))
            progress("heat diffusion", len(volumes) / (len(protocols) * len(cohort)))
    return Measurements(digests, np.log(volumes).reshape(len(protocols), -1).T, columns, summary, regress)
