"""The error radius: at each point, the distance that holds the true error 9 times in 10.

Independent solutions disagree where the motion is wrong, so a second registration runs backwards. Where they agree,
the error is that of the kernel's posterior: its prior spread grows with how quickly the motion varies nearby, and the
images narrow it where they have texture.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from kernatomy.compute.device import namespace, record_on_host, to_host
from kernatomy.compute.separable import smooth
from kernatomy.compute.threads import later
from kernatomy.geometry.cloud import Cloud
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.inverse import Inverse
from kernatomy.geometry.partition import Partition
from kernatomy.geometry.rescale import rescale
from kernatomy.geometry.transform import Affine, Transform
from kernatomy.kernels.expansion import KernelTransform
from kernatomy.registration.guides import Guides
from kernatomy.registration.objective.equalisation import at_each_scale
from kernatomy.registration.objective.losses import loss_named
from kernatomy.registration.prepare.scans import Scan
from kernatomy.registration.settings import Settings
from kernatomy.registration.solve.level import Journal, LevelSolver
from kernatomy.registration.solve.motion import CoarseMotion, coarse_count, solve_coarse
from kernatomy.registration.solve.schedule import schedule
from kernatomy.registration.start.hypotheses import Start, searched_start
from kernatomy.registration.start.search import Search

FACTORS = np.array([0.8, 0.3, 8.0, 1.3, 0.1])
"""Of the `sources`, in the radius's sum of squares. `python -m benchmarks.radius` fits them to real landmarks."""

_POINTS = 250_000  # at most, in the radius's grid
_SPACING, _NEAR, _WIDE = 4.0, 4.0, 10.0  # of that grid, and two reaches, in units of the subject's size
_CLOSE_LEAD = 0.03  # a start that lost by this fraction of the gain is no longer a likely answer


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """`radius` and `round_trip` are millimetres over the fixed scan, and `seen` marks the body that both scans show.

    `mirror` is the axis of the world across which the moving scan fits clearly better as a mirror image, if any.
    `edges` is the significance of the edges' correlation, where the contrasts differ or the motion is a mere matrix.
    """

    radius: Image
    round_trip: np.ndarray
    seen: np.ndarray
    mirror: int | None
    edges: float | None
    sources: np.ndarray


def estimate(
    motion: Transform, search: Search, turn: np.ndarray, guides: Guides, found: tuple[Start, CoarseMotion] | None = None
) -> Uncertainty:
    """`found` is the searched start that led to `motion`, and how it fared. Without it the search is run here."""
    fixed, moving, settings = search.fixed, search.moving, Settings.preset()
    unit = settings.unit(fixed.image.grid)
    start, coarse = found or (searched_start(search, settings, turn, guides.landmarks), None)
    if not found:
        start = replace(start, pair=at_each_scale(start.pair, unit))
    box = fixed.image.grid
    grid = box.with_spacing(np.maximum(max(_SPACING * unit, box.spacing_for(_POINTS)), box.spacing))
    posterior = later(lambda: _posterior(motion, fixed, moving, grid, unit))
    settings = settings.changed(loss=start.loss, adapt=False)
    backward = _backward(motion, start, settings, coarse is None or coarse.searched, guides)
    cloud = motion.moved(grid)
    seen = fixed.covered(grid) & (cloud.read_linear(record_on_host(moving.seen), 0) > 0.5)
    rival = np.zeros(grid.shape, np.float32)
    if coarse and coarse.rival:
        apart = np.linalg.norm(record_on_host(coarse.rival).moved(grid).vectors - cloud.vectors, axis=-1)
        rival += apart * np.exp(-abs(coarse.lead - 1) / _CLOSE_LEAD)
    backward.advance(cloud)
    round_trip = np.nan_to_num(np.linalg.norm(cloud.vectors, axis=-1), nan=fixed.size)
    trips = np.sqrt(smooth(round_trip**2, _NEAR * unit / 2 / grid.spacing))
    sources = np.stack([trips, rival, *posterior(), np.full_like(trips, box.voxel_volume ** (1 / box.ndim))])
    radius = np.sqrt(np.tensordot(FACTORS**2, sources**2, 1))
    radius = np.exp2(np.rint(16 * np.log2(radius)) / 16, dtype=np.float32)  # few values, so that the file is small
    edges = start.search.likeness(motion, start.matrix) if start.judge or isinstance(motion, Affine) else None
    return Uncertainty(Image(radius, grid, "the error radius"), round_trip, seen, start.mirror, edges, sources)


def _backward(motion: Transform, start: Start, settings: Settings, searching: bool, guides: Guides) -> Transform:
    """The coarse levels from the moving scan to the fixed one. They share the pose and the regions, and no motion."""
    steps, moving = schedule(settings, start.pair.fixed.image.grid), start.pair.moving.image
    regions = Partition.whole(motion.ndim)
    if isinstance(motion, KernelTransform) and motion.regions.count > 1:
        grid = moving.grid.with_spacing(np.maximum(moving.grid.spacing_for(_POINTS / 4), moving.grid.spacing))
        Inverse(motion).retreat(cloud := Cloud.of_grid(grid))
        labels = motion.regions.of(cloud)
        regions = Partition(grid, labels, np.ones_like(labels))
    back, regions = start.backward(searching), regions.using(namespace(moving.data))
    solver = LevelSolver(Journal(1), guides.swapped().terms)
    found = solve_coarse(back.pair, steps[: coarse_count(steps)], back, regions, solver)
    return record_on_host(found.motion)


def _posterior(motion: Transform, fixed: Scan, moving: Scan, grid: Grid, unit: float) -> list[np.ndarray]:
    """The prior's spread in millimetres, and what is left of it where texture is lacking."""
    ndim, features, step = grid.ndim, loss_named("normalised").features, float(grid.spacing.min())
    source = moving.image.grid.with_spacing(np.maximum(step, moving.image.grid.spacing))
    cloud, body = motion.moved(grid), fixed.covered(grid)
    ours = features(to_host(fixed.shrunk(grid)), step / grid.spacing)[0]
    theirs = cloud.read_channels(features(to_host(moving.shrunk(source)), step / source.spacing), source, 0)[0]
    texture = smooth(np.stack([ours, theirs]) ** 2, np.maximum(_NEAR * unit / grid.spacing, 0.5)).min(0)

    half = grid.with_spacing(2 * grid.spacing)
    slopes = np.nan_to_num(motion.differentiate(Cloud.of_grid(half)))
    weights = rescale(body, grid, half) + 1e-3
    mean = np.tensordot(weights, slopes, ndim) / weights.sum()
    left, _, right = np.linalg.svd(mean)
    squares = ((slopes - left @ right) ** 2).sum((-2, -1))
    sums = rescale(np.stack([squares * weights, weights]), half, grid, _WIDE * unit)
    strain = np.sqrt(sums[0] / sums[1])
    return [unit * strain, unit * np.sqrt(strain / (texture + 0.03))]
