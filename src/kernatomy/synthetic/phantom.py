"""A generated chest CT that breathes, with a motion that is known exactly."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from kernatomy.compute.separable import smooth
from kernatomy.compute.threads import thread_map
from kernatomy.errors import InputError
from kernatomy.geometry.cloud import Cloud
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.spread import spread
from kernatomy.registration.quality.landmarks import LandmarkPair

Place = tuple[np.ndarray, np.ndarray, np.ndarray]  # millimetres to the left, to the back and up, which broadcast

_EXTENT = {2: (360.0, 280.0), 3: (360.0, 270.0, 280.0)}
_APEX = 115.0  # the height of the lungs' top, which does not descend
_BASE = -45.0  # and of the diaphragm, which descends by `Phantom.descent`
_GRAIN = 3.0  # of the texture, if the voxels are no coarser


@dataclass(frozen=True)
class Phantom:
    """A chest of 360 × 270 × 280 mm on a grid of this shape or, if the shape has two numbers, a coronal slice of it.

    A phase is a share of the breathing cycle: 0 is full exhalation, and 0.5 full inhalation. The lungs and the liver
    descend by about `descent` millimetres, and the chest widens. With `sliding`, the wall around them stays at its
    height; without, it is dragged along. `seed` picks the texture, the noise (in HU) and details of the motion.
    """

    shape: tuple[int, ...] = (96, 72, 72)
    seed: int = 0
    sliding: bool = True
    descent: float = 18.0
    noise: float = 12.0

    def __post_init__(self) -> None:
        if len(self.shape) not in _EXTENT or min(self.shape) < 8 or not abs(self.descent) <= 60:
            raise InputError(
                f"a phantom needs 2 or 3 sides of 8 voxels or more, and a descent of up to 60 mm; "
                f"this has {self.shape} and {self.descent}"
            )

    @cached_property
    def grid(self) -> Grid:
        shape = np.array(self.shape)
        return Grid((1,) * len(shape)).centred(shape, _EXTENT[len(shape)] / shape)

    def image(self, phase: float = 0.0) -> Image:
        """The scan at a phase, as int16 Hounsfield units."""
        stored, texture = self.grid.reversed(), self._texture
        values = np.empty(stored.shape, np.int16)

        def fill(slab: tuple[slice, ...]) -> None:
            place = self._at_rest(self._planes(slab), phase)
            cloud = Cloud(values[slab].shape, 3, (0.0,) * 12, np.stack(np.broadcast_arrays(*place)))
            grain = cloud.read_linear(texture)
            random = np.random.default_rng([self.seed, round(phase % 1 * 1e6), slab[0].start])
            noise = self.noise * random.standard_normal(grain.shape, np.float32)
            values[slab] = np.rint(self._density(place, grain.reshape(cloud.offsets.shape[1:])) + noise)

        thread_map(fill, stored.slabs(2**17))
        return Image(values, stored, f"the phantom at phase {phase:g}").reversed()

    def labels(self, phase: float = 0.0) -> Image:
        """1 and 2 on the right and left lung, and 3 on the liver."""
        stored = self.grid.reversed()
        values = np.empty(stored.shape, np.uint8)
        for slab in stored.slabs():
            place = self._at_rest(self._planes(slab), phase)
            values[slab] = np.where(_in_lung(place) > 0, 1 + (place[0] > 0), 3 * (_in_liver(place) > 0))
        return Image(values, stored, "the phantom's labels").reversed()

    def regions(self) -> Image:
        """At phase 0: 1 on what slides, and 0 on the wall and around it."""
        stored = self.grid.reversed()
        inside = _in_cavity(self._planes((slice(None),))) > 0
        return Image(
            np.broadcast_to(inside, (1, *stored.shape)[-3:]).astype(np.uint8).reshape(stored.shape),
            stored,
            "the phantom's regions",
        ).reversed()

    def move(self, points: ArrayLike, phase: float = 0.5) -> np.ndarray:
        """Where the tissue at these points (..., d) of phase 0 is at another phase."""
        x, y, z = self._place(np.asarray(points, float))
        z = _APEX + (z - _APEX) * self._stretch(x, y, phase)
        x, y = x * self._widening(z, phase), y * self._widening(z, phase)
        return np.stack([x, y, z] if self.grid.ndim == 3 else [x, -z], -1)

    def landmarks(self, phase: float = 0.5, count: int = 300) -> LandmarkPair:
        """Points at phase 0 and at this phase: `count` deep in the lung, as many at the pleura, and in the wall."""
        points = (spread(count * 150, self.grid.ndim) - 0.5) * self.grid.extent
        place = self._place(points)
        depth, lung = _in_cavity(place), _in_lung(place)
        groups = {
            "lung": lung > 12,
            "pleura": (lung > 3) & (depth < 10),
            "wall": (depth < -3) & (depth > -14) & (place[2] > _BASE) & (place[2] < _APEX),
        }
        chosen = {name: points[rows][:count] for name, rows in groups.items()}
        fixed = np.concatenate(list(chosen.values()))
        return LandmarkPair(fixed, self.move(fixed, phase), tuple(name for name in chosen for _ in chosen[name]))

    def _place(self, points: np.ndarray) -> Place:
        x = points[..., 0]
        return (x, points[..., 1], points[..., 2]) if self.grid.ndim == 3 else (x, 0 * x, -points[..., 1])

    def _planes(self, slab: tuple[slice, ...]) -> Place:
        """The voxels of a slab of the reversed grid."""
        grid = self.grid
        axes = [
            np.linspace(at, -at, count, dtype=np.float32) for at, count in zip(grid.origin, grid.shape, strict=True)
        ]
        x, z = axes[0][None, None], axes[-1][slab[0]]
        if grid.ndim == 2:
            return x, np.zeros((1, 1, 1), np.float32), -z[None, :, None]
        return x, axes[1][None, :, None], z[:, None, None]

    def _at_rest(self, place: Place, phase: float) -> Place:
        """The inverse of `move`."""
        x, y, z = place
        x, y = x / self._widening(z, phase), y / self._widening(z, phase)
        return x, y, _APEX + (z - _APEX) / self._stretch(x, y, phase)

    def _stretch(self, x: np.ndarray, y: np.ndarray, phase: float) -> np.ndarray:
        depth, turn = _in_cavity((x, y, x)), 2.4 * self.seed
        follows = (depth > 0).astype(x.dtype) if self.sliding else 0.75 + 0.25 * np.tanh(depth / 60)
        pattern = 1 + y / 500 + 0.12 * np.sin(x / 45 + turn) * np.cos(y / 55 + turn)
        return 1 + self.descent / (_APEX - _BASE) * float(np.sin(np.pi * phase)) ** 2 * follows * pattern

    def _widening(self, z: np.ndarray, phase: float) -> np.ndarray:
        lagging = float(np.sin(np.pi * phase) ** 2 - 0.15 * np.sin(2 * np.pi * phase))
        return 1 + self.descent / 1000 * lagging * (0.7 + 0.3 * np.cos(z / 70 + self.seed))

    @cached_property
    def _texture(self) -> Image:
        """Smooth noise of unit deviation over the chest at rest."""
        step = max(_GRAIN, 0.8 * self.grid.spacing.mean())
        shape = np.ceil(np.array([400, 300 if self.grid.ndim == 3 else 1, 360]) / step)
        values = smooth(np.random.default_rng(self.seed).standard_normal(shape.astype(int), np.float32), [1.1] * 3)
        return Image(values / values.std(), Grid((1, 1, 1)).centred(shape, step))

    def _density(self, place: Place, grain: np.ndarray) -> np.ndarray:
        def share(depth: np.ndarray) -> np.ndarray:
            """An edge soft enough that it shows no staircase, which would stay behind as the tissue moves."""
            return 0.5 + 0.5 * np.tanh(depth / float(0.9 * self.grid.spacing.mean()))

        _, y, z = place
        depth = _in_cavity(place)
        values = 10 + 70 * grain
        ribs = np.minimum(5.5 - abs(depth + 8), 7 * np.sin((z + 0.25 * y) / 4.6))
        values += (560 + 130 * grain) * share(ribs)
        values += 90 * share(_in_liver(place))
        values += share(_in_lung(place)) * (-870 + 330 * np.clip(grain - 0.5, 0, 1.5) - 0.6 * values)
        return -1000 + share(depth + 30) * (values + 1000)


def _in_cavity(place: Place) -> np.ndarray:
    """About how far inside, in millimetres. The cavity is an upright elliptic cylinder."""
    return 115 * (1 - np.sqrt((place[0] / 130) ** 2 + (place[1] / 95) ** 2))


def _above_diaphragm(place: Place) -> np.ndarray:
    x, y, z = place
    return z - (_BASE + 20 - ((abs(x) - 60) ** 2 + y**2) / 140)


def _in_lung(place: Place) -> np.ndarray:
    x, y, z = place
    below_apex = _APEX - ((abs(x) - 60) ** 2 + y**2) / 130 - z
    beside_heart = np.minimum(abs(x) - 16, np.sqrt((x - 15) ** 2 + (y + 25) ** 2 + z**2) - 48)
    return np.minimum(np.minimum(_in_cavity(place), _above_diaphragm(place)), np.minimum(below_apex, beside_heart))


def _in_liver(place: Place) -> np.ndarray:
    x, y, z = place
    rounded = 50 * (1 - np.sqrt(((x + 55) / 105) ** 2 + (y / 95) ** 2 + ((z + 50) / 55) ** 2))
    return np.minimum(np.minimum(_in_cavity(place), -_above_diaphragm(place)), rounded)
