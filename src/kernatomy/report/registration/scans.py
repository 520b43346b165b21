"""What the report may say of a scan: its unit of length, its orientation, and whose it is."""

import re
from dataclasses import dataclass

import numpy as np

from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image

_NO_SPACING = re.compile(r"^the array$|\.(png|jpe?g|tiff?)$", re.IGNORECASE)


@dataclass(frozen=True)
class Described:
    """A text that the scan's headers lack is empty."""

    image: Image
    in_pixels: bool
    oriented: bool
    patient: str
    date: str

    @classmethod
    def of(cls, image: Image) -> "Described":
        """The readers put a file with no orientation at the origin, along the axes, so such a grid says nothing."""
        grid, known = image.grid, image.identity
        unplaced = not (known or grid.origin.any()) and np.array_equal(grid.direction, np.eye(grid.ndim))
        in_pixels = grid.matches(Grid(grid.shape)) and bool(_NO_SPACING.search(image.name))
        name = ", ".join(filter(None, known.patient_name.split("^"))) if known else ""
        patient = " · ".join(filter(None, [name, known.patient_id and f"ID {known.patient_id}"])) if known else ""
        date = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", known.date) if known else ""
        return cls(image, in_pixels, grid.ndim == 3 and not unplaced, patient, date)
