"""What a user knows of the motion. Guides steer a registration, and so can never score it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kernatomy.geometry.image import Image
from kernatomy.registration.objective.problem import Term
from kernatomy.registration.objective.terms.labels import LabelTerm
from kernatomy.registration.objective.terms.landmarks import LandmarkTerm
from kernatomy.registration.objective.terms.rigidity import RigidityTerm


@dataclass(frozen=True, eq=False)
class Guides:
    """`structures` has the fixed and the moving mask of each, by name. `rigid` is a mask over the fixed scan."""

    landmarks: tuple[np.ndarray, np.ndarray] | None = None
    structures: dict[str, tuple[Image, Image]] | None = None
    rigid: Image | None = None

    def swapped(self) -> Guides:
        """For the registration from the moving scan to the fixed one."""
        structures = self.structures and {name: (moving, fixed) for name, (fixed, moving) in self.structures.items()}
        return Guides(self.landmarks and (self.landmarks[1], self.landmarks[0]), structures)

    @cached_property
    def landmark_term(self) -> LandmarkTerm | None:
        return LandmarkTerm(*self.landmarks) if self.landmarks else None

    @cached_property
    def rigidity(self) -> RigidityTerm | None:
        return RigidityTerm.of(self.rigid) if self.rigid else None

    @cached_property
    def terms(self) -> list[Term]:
        found: list[Term | None] = [
            self.landmark_term,
            LabelTerm.of(list(self.structures.values())) if self.structures else None,
            self.rigidity,
        ]
        return [term for term in found if term]
