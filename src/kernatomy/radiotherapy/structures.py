"""Structures as contours on planes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

CLOSED = "CLOSED_PLANAR"


@dataclass(frozen=True, eq=False)
class Contour:
    kind: str  # CLOSED, "POINT", "OPEN_PLANAR" or "OPEN_NONPLANAR"
    points: np.ndarray  # (n, 3)


@dataclass(frozen=True, eq=False)
class Structure:
    name: str
    contours: Sequence[Contour]
    description: Any  # its item of the Structure Set ROI Sequence
    colour: Sequence[int]


@dataclass(frozen=True, eq=False)
class StructureSet:
    name: str
    label: str
    structures: Sequence[Structure]
    observations: Sequence[Any]
    frame: str
    images: frozenset[str]  # on which it was drawn
