"""The paper's synthetic example: a disc turns one way, and all around it turns the other."""

from dataclasses import dataclass

import numpy as np

import kernatomy as ka


@dataclass(frozen=True)
class Disc:
    """A square image, `width` millimetres wide, around a disc of radius 20 mm for every 72 mm of width.

    Its value is the angle between x and the first axis, over π: from 0 to 1 or, if `signed`, from −1 to 1 with a jump.
    """

    pixels: int = 240
    width: float = 72.0
    textured: bool = False
    signed: bool = False

    @property
    def grid(self) -> ka.Grid:
        spacing = self.width / self.pixels
        return ka.Grid((self.pixels, self.pixels), spacing, (spacing - self.width) / 2)

    def images(self) -> tuple[ka.Image, ka.Image]:
        """The fixed image, and the moving one: the paper's target and reference."""
        points = self.grid.points()
        return self._image(points), self._image(self.move(points, -10))

    def move(self, points: np.ndarray, degrees: float = 10) -> np.ndarray:
        z = points @ [1, 1j]
        z = z * np.exp(1j * np.radians(np.where(abs(z) < self.width * 20 / 72, degrees, -degrees)))
        return np.stack([z.real, z.imag], -1)

    def errors(self, transform: ka.Transform) -> np.ndarray:
        """Each pixel's distance in millimetres from its true place."""
        points = self.grid.points()
        return np.linalg.norm(transform(points) - self.move(points), axis=-1)

    def _image(self, points: np.ndarray) -> ka.Image:
        angle = np.arctan2(points[..., 1], points[..., 0])
        values = (angle if self.signed else abs(angle)) / np.pi
        if self.textured:  # plane waves, 3 to 24 of which span the image
            directions, phases = np.random.default_rng(0).uniform(0, 2 * np.pi, (2, 60))
            waves = 2 * np.pi / self.width * np.geomspace(3, 24, 60) * [np.cos(directions), np.sin(directions)]
            values += 0.03 * np.cos(points @ waves + phases).sum(-1)
        return ka.Image(values.astype(np.float32), self.grid)
