import numpy as np
import pytest

from kernatomy import Grid, Image
from kernatomy.shape.masks import clean
from kernatomy.shape.study.cohort import Cohort


@pytest.fixture(scope="session")
def body():
    """Draws an ellipsoid with these radii in mm, give or take 4 %, and with ripples of this relative height."""

    def draw(random, radii=(4, 5.5, 3.5), spacing=1.0, bumps=0.0):
        radii, spacing = radii * np.exp(random.normal(0, 0.04, 3)), np.broadcast_to(spacing, 3)
        grid = Grid((2.8 * radii / spacing).astype(int) + 2, spacing)
        points = grid.points() - grid.centre + random.uniform(-0.5, 0.5, 3) * spacing
        ripples = np.cos(points @ random.normal(0, 2, (3, 12)) + random.uniform(0, 7, 12)).sum(-1) / 2.5
        return Image(np.linalg.norm(points / radii, axis=-1) + bumps * ripples < 1, grid)

    return draw


@pytest.fixture(scope="session")
def cohort_of():
    def build(structures, groups, ties=(), covariates=None):
        names = [f"s{index}" for index in range(len(groups))]
        shapes = {name: [clean([mask]) for mask in masks] for name, masks in structures.items()}
        return Cohort(names, names, shapes, list(groups), list(ties), covariates or {})

    return build
