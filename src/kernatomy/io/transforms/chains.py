"""Transform files of any tool, chained and inverted, with what is known of the scans at their two ends."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.transform import Chain, Transform
from kernatomy.io import registry
from kernatomy.io.dicom.kinds import dicom_kind
from kernatomy.io.link import Link


@dataclass(frozen=True, eq=False)
class TransformChain:
    """The transforms from a fixed scan to a moving one. A point passes through the steps in order."""

    steps: tuple[Link, ...]

    @classmethod
    def of(cls, links: Sequence[Link], invert: Collection[int], inverse: bool) -> TransformChain:
        if not links:
            raise InputError("a chain needs at least one transform")
        if wrong := set(invert) - set(range(1, len(links) + 1)):
            raise InputError(f"--invert {wrong.pop()} names no transform; they count from 1 to {len(links)}")
        first = links[0]
        for link in links:
            if link.transform.ndim != first.transform.ndim:
                raise InputError(
                    f"{first.path} is {first.transform.ndim}-D, and {link.path} is {link.transform.ndim}-D"
                )
        chain = cls(tuple(replace(link, inverted=link.inverted != (n in invert)) for n, link in enumerate(links, 1)))
        return chain.backwards if inverse else chain

    @property
    def fixed(self) -> Grid | None:
        return self.steps[0].grids[self.steps[0].inverted]

    @property
    def moving(self) -> Grid | None:
        return self.steps[-1].grids[not self.steps[-1].inverted]

    @cached_property
    def transform(self) -> Transform:
        parts = [step.directed() for step in self.steps]
        return parts[0] if len(parts) == 1 else Chain(tuple(parts))

    @cached_property
    def backwards(self) -> TransformChain:
        return TransformChain(tuple(replace(step, inverted=not step.inverted) for step in reversed(self.steps)))


def read_route(paths: Sequence[str | Path], invert: Collection[int] = (), inverse: bool = False) -> TransformChain:
    """Chain files: transform.npz, ITK fields, ITK transform files and DICOM deformable registrations.

    `invert` holds the places, from 1, of the files to take backwards. `inverse` then turns the whole chain round.
    """
    return TransformChain.of([read_link(Path(path)) for path in paths], invert, inverse)


def read_link(path: Path) -> Link:
    """A transform file, or the folder of a registration."""
    if (path / "transform.npz").is_file():
        path /= "transform.npz"
    if not path.is_file():
        raise InputError(f"{path} is a folder with no transform.npz" if path.is_dir() else f"{path}: no such file")
    if entry := registry.reader("transform", path):
        return entry.code.read(path)
    found = kind.value if (kind := dicom_kind(path)) else "not a transform"
    raise InputError(
        f"{path} is {found}; give a DICOM deformable registration, or a file that ends in one of "
        + registry.endings("transform")
    )
