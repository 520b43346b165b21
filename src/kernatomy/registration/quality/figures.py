"""The figures by which a registration is judged. Lengths are millimetres, and each share runs from 0 to 1."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kernatomy.registration.quality.agreement import Agreement
from kernatomy.registration.quality.labels import LabelScore
from kernatomy.registration.quality.landmarks import LandmarkSummary
from kernatomy.registration.quality.rigid_shift import RigidShift


@dataclass(frozen=True)
class Lengths:
    """Of distances at points spread over the body. The true maximum can lie between the points."""

    mean: float
    median: float
    percentile_75: float
    percentile_99: float
    maximum: float

    @classmethod
    def of(cls, distances: np.ndarray) -> Self:
        known = distances[np.isfinite(distances)] if np.isfinite(distances).any() else np.zeros(1)
        return cls(float(known.mean()), *np.percentile(known, [50, 75, 99, 100]).tolist())


@dataclass(frozen=True)
class VolumeRatios:
    """Of the Jacobian determinant in the body."""

    minimum: float
    percentile_1: float
    median: float
    percentile_99: float
    maximum: float
    log_deviation: float
    folded_share: float
    folded_volume: float


@dataclass(frozen=True)
class Tiling:
    """How the sliding regions fit together: the shares of the body left in gaps, and covered twice."""

    regions: int
    gapped_share: float
    doubled_share: float


@dataclass(frozen=True)
class RoundTrip(Lengths):
    """There and back through an independent backward registration. `flagged_share` has no single inverse."""

    flagged_share: float = 0.0


@dataclass(frozen=True)
class Guidance:
    """What steered the registration. `left_out` counts the scoring landmarks that were guides too, and do not score."""

    landmarks: LandmarkSummary | None
    structures: list[str]
    kept_rigid: bool
    left_out: int


@dataclass(frozen=True)
class Figures:
    """docs/checking.md explains each."""

    voxel: float
    size: float
    agreement: Agreement
    body_volume: float
    rigid: RigidShift
    displacement: Lengths
    deformation: Lengths
    jacobian: VolumeRatios
    sliding: Tiling
    inverse: RoundTrip | None = None
    radius: Lengths | None = None
    mirror: str | None = None
    edges: float | None = None
    guides: Guidance | None = None
    landmarks: LandmarkSummary | None = None
    labels: list[LabelScore] | None = None
