"""Which subjects are typical, which are odd, and which voxels move a decision."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kernatomy.geometry.image import Image
from kernatomy.shape.descriptors.protocol import log_heats
from kernatomy.shape.study.study import Study

OUTLYING = 4.0  # robust deviations
PATH_STEPS = 8


@dataclass(frozen=True)
class Outlier:
    """`distance` is from the median descriptor of the group, in robust deviations, at the scale where it is largest."""

    row: int
    name: str
    group: str
    structure: str
    distance: float
    volume: float
    pieces: int
    speck_voxels: int


@dataclass(frozen=True)
class Portrait:
    """A group's most typical subject. `log_heat` is (voxels, times), and `pull` (voxels,) is towards `towards`."""

    row: int
    structure: str
    mask: Image
    log_heat: np.ndarray
    pull: np.ndarray
    towards: int


def outliers(study: Study) -> list[Outlier]:
    """The masks that are far from their own group, the farthest first."""
    found, cohort = [], study.cohort
    for structure, shapes in cohort.shapes.items():
        distances = _distances(study, structure).max(1)
        for row in np.flatnonzero(distances > OUTLYING).tolist():
            place, shape = (row, cohort.names[row], cohort.groups[row], structure), shapes[row]
            found.append(Outlier(*place, float(distances[row]), shape.volume, shape.pieces, shape.speck_voxels))
    return sorted(found, key=lambda outlier: -outlier.distance)


def portraits(study: Study, structure: str, cache: Path | None = None) -> list[Portrait]:
    """One a group: the subject nearest to the group's median descriptor."""
    model, distances = study.model, _distances(study, structure).mean(1)
    rows = [int(np.where(study.labels == label, distances, np.inf).argmin()) for label in range(len(model.groups))]
    protocol, summary = model.protocols[structure], model.summaries[list(model.protocols).index(structure)]
    shapes, columns = [study.cohort.shapes[structure][row] for row in rows], _columns(study, structure)
    found = []
    for row, shape, heat in zip(rows, shapes, log_heats(shapes, protocol, cache, jobs=1), strict=True):
        towards = study.positive if len(model.groups) == 2 else int(study.labels[row])
        shares = feature_shares(study, row, towards)[columns]
        pulls = [share[own] / np.bincount(own)[own] for share, own in zip(shares, summary.owners(heat), strict=True)]
        found.append(Portrait(row, structure, protocol.prepare(shape), heat, np.sum(pulls, 0), towards))
    return found


def feature_shares(study: Study, row: int, towards: int) -> np.ndarray:
    """Integrated gradients: each feature's part in how the subject's score differs from the average subject's."""
    machine, subject = study.model.machine, study.table[np.array([row])]
    origin = machine.scaling.centre + subject.covariates @ machine.scaling.slopes
    offset = subject.values - origin
    nudges = 1e-3 * np.vstack([np.zeros_like(offset), np.diagflat(offset)])
    shares = np.zeros(offset.size)
    for along in (np.arange(PATH_STEPS) + 0.5) / PATH_STEPS:
        scores = machine.scores(replace(subject, values=origin + along * offset + nudges))[:, towards]
        shares += (scores[1:] - scores[0]) / (1e-3 * PATH_STEPS)
    return shares


def _columns(study: Study, structure: str) -> np.ndarray:
    return np.array([block.columns for block in study.layout.scales[structure]])


def _distances(study: Study, structure: str) -> np.ndarray:
    """(subjects, times): the distance from the median of the group, in robust deviations."""
    values = study.model.machine.scaling(study.table)[:, _columns(study, structure)]
    centres = np.array([np.median(values[study.labels == label], 0) for label in range(study.labels.max() + 1)])
    distances = np.linalg.norm(values - centres[study.labels], axis=2)
    return distances / np.maximum(1.4826 * np.median(distances, 0), 1e-3 * distances.max() + 1e-12)
