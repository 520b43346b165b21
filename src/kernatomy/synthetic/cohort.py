"""A small generated cohort: smooth bodies, and bodies of the same sizes with fine bumps on one end."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.io.images.formats import write_image
from kernatomy.io.tables.table import write_table

SUBJECTS = 30
SIDE = 32


def write_demo_cohort(folder: Path) -> Path:
    """Write the masks and their table, with the columns mask, group and age, and return the table's path."""
    random = np.random.default_rng(0)
    groups = ["control", "patient"] * (SUBJECTS // 2)
    masks = [f"subject{number:02}.nii.gz" for number in range(1, SUBJECTS + 1)]
    for name, group in zip(masks, groups, strict=True):
        write_image(Image(_body(random, bumpy=group == "patient"), Grid((SIDE,) * 3)), folder / name)
    write_table({"mask": masks, "group": groups, "age": random.integers(20, 70, SUBJECTS)}, folder / "cohort.csv")
    return folder / "cohort.csv"


def _body(random: np.random.Generator, bumpy: bool) -> np.ndarray:
    def noise(width: float) -> np.ndarray:
        values = ndimage.gaussian_filter(random.normal(size=(SIDE,) * 3), width, mode="wrap")
        return values / values.std()

    points = np.moveaxis(np.indices((SIDE,) * 3), 0, -1) - (SIDE - 1) / 2 + random.uniform(-0.5, 0.5, 3)
    level = np.linalg.norm(points / random.normal([6.5, 10, 6], 0.4), axis=-1) + 0.05 * noise(4)
    if bumpy:
        level += 0.13 * noise(0.9) / (1 + np.exp(points[..., 1]))
    return level < np.quantile(level, random.normal(1700, 150) / level.size)
