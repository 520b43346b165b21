"""The figures by which a registration is judged. Lengths are millimetres, and each share runs from 0 to 1."""

from dataclasses import dataclass

from kernatomy.registration.quality.agreement import Agreement
from kernatomy.registration.quality.labels import LabelScore
from kernatomy.registration.quality.landmarks import LandmarkSummary


@dataclass(frozen=True)
class Lengths:
    mean: float
    maximum: float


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
class RoundTrip:
    mean: float
    percentile_99: float
    maximum: float
    flagged_share: float


@dataclass(frozen=True)
class Figures:
    """docs/checking.md explains each."""

    voxel: float
    agreement: Agreement
    body_volume: float
    displacement: Lengths
    jacobian: VolumeRatios
    sliding: Tiling
    inverse: RoundTrip
    landmarks: LandmarkSummary | None = None
    labels: list[LabelScore] | None = None
