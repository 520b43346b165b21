"""One transform file: what every transform format reads into."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from kernatomy.geometry.grid import Grid
from kernatomy.geometry.transform import Registered, Transform


@dataclass(frozen=True, eq=False)
class Link:
    """A step of a transform chain. Other tools' files do not know both grids."""

    path: Path
    transform: Transform
    grids: tuple[Grid | None, Grid | None]  # fixed and moving, as the file has them
    inverted: bool = False

    @classmethod
    def of(cls, path: Path, transform: Transform) -> Link:
        grids = (transform.fixed, transform.moving) if isinstance(transform, Registered) else (None, None)
        return cls(path, transform, grids)

    def directed(self) -> Transform:
        """The transform from the step's fixed end to its moving one."""
        if not self.inverted:
            return self.transform
        from kernatomy.geometry.inverse import invert

        return invert(self.transform)
