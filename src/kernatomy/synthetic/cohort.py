"""A small generated cohort: smooth bodies, and bodies of the same sizes with fine bumps on one end."""

import numpy as np
from scipy import ndimage

from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image

SUBJECTS = 30
SIDE = 32


def demo_cohort() -> tuple[list[Image], list[str], np.ndarray]:
    """Each subject's mask, group and age."""
    random = np.random.default_rng(0)
    groups = ["control", "patient"] * (SUBJECTS // 2)
    masks = [Image(_body(random, bumpy=group == "patient"), Grid((SIDE,) * 3)) for group in groups]
    return masks, groups, random.integers(20, 70, SUBJECTS)


def _body(random: np.random.Generator, bumpy: bool) -> np.ndarray:
    def noise(width: float) -> np.ndarray:
        values = ndimage.gaussian_filter(random.normal(size=(SIDE,) * 3), width, mode="wrap")
        return values / values.std()

    points = np.moveaxis(np.indices((SIDE,) * 3), 0, -1) - (SIDE - 1) / 2 + random.uniform(-0.5, 0.5, 3)
    level = np.linalg.norm(points / random.normal([6.5, 10, 6], 0.4), axis=-1) + 0.05 * noise(4)
    if bumpy:
        level += 0.13 * noise(0.9) / (1 + np.exp(points[..., 1]))
    return level < np.quantile(level, random.normal(1700, 150) / level.size)
