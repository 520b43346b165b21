"""What a registration returns."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kernatomy.geometry.image import Image
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.transform import Registered
from kernatomy.registration.guides import Guides
from kernatomy.registration.objective.pair import Pair
from kernatomy.registration.quality.uncertainty import Uncertainty
from kernatomy.registration.settings import Settings
from kernatomy.registration.solve.level import Trace


@dataclass(frozen=True, eq=False, repr=False)
class Registration:
    """`transform` maps fixed to moving points. `settings` are those used, with each "auto" resolved."""

    transform: Registered
    regions: Partition
    start: np.ndarray  # the rigid or affine matrix
    settings: Settings
    fixed: Image
    moving: Image
    pair: Pair
    guides: Guides
    uncertainty: Uncertainty | None  # unless the check was switched off
    traces: list[Trace]
    zero_counts: list[tuple[int, int]]  # zero and all coefficients of each level, in the body and their own region
    seconds: float
    device: str

    def __repr__(self) -> str:
        return (
            f"Registration(fixed={self.fixed!r}, moving={self.moving!r}, loss={self.settings.loss!r}, "
            f"regions={self.regions.count}, verdict={self.verdict!r}, seconds={self.seconds:.2f})"
        )

    def _repr_html_(self) -> str:
        from kernatomy.report.registration.notebook import notebook_view

        return notebook_view(self)

    @property
    def verdict(self) -> str | None:
        return self.transform.verdict

    @property
    def zero_shares(self) -> list[float]:
        return [zeros / count if count else 1.0 for zeros, count in self.zero_counts]

    @property
    def zero_share(self) -> float:
        """Over all levels."""
        return sum(zeros for zeros, _ in self.zero_counts) / max(sum(count for _, count in self.zero_counts), 1)
