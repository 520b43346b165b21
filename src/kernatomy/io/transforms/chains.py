"""Transform files of any tool, chained and inverted, with what is known of the scans at their two ends."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.inverse import invert as inverted
from kernatomy.geometry.transform import Chain, Deformation, Registered, Transform
from kernatomy.io.dicom.kinds import dicom_kind, names_dicom

_ITK_ENDINGS = (".mat", ".tfm", ".txt", ".h5", ".hdf5")
_FIELD_ENDINGS = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd")


@dataclass(frozen=True, eq=False)
class Link:
    """One file. Other tools' files do not know both grids."""

    path: Path
    transform: Transform
    grids: tuple[Grid | None, Grid | None]  # fixed and moving, as the file has them
    inverted: bool = False

    @classmethod
    def of(cls, path: Path, transform: Transform) -> Link:
        grids = (transform.fixed, transform.moving) if isinstance(transform, Registered) else (None, None)
        return cls(path, transform, grids)


@dataclass(frozen=True, eq=False)
class TransformChain:
    """A way from a fixed scan to a moving one. A point passes through the steps in order."""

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
        parts = [inverted(step.transform) if step.inverted else step.transform for step in self.steps]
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
    """Each format's libraries are imported when a file needs them."""
    if (path / "transform.npz").is_file():
        path /= "transform.npz"
    if not path.is_file():
        raise InputError(f"{path} is a folder with no transform.npz" if path.is_dir() else f"{path}: no such file")
    name = path.name.lower()
    if name.endswith(".npz"):
        from kernatomy.io.transforms.saved import read_transform

        return Link.of(path, read_transform(path))
    if name.endswith(_FIELD_ENDINGS):
        from kernatomy.io.transforms.fields import read_field

        field = read_field(path)
        return Link(path, Deformation.from_field(field), (field.grid, None))
    if name.endswith(_ITK_ENDINGS):
        from kernatomy.io.transforms.itk import read_itk_transform

        return Link(path, read_itk_transform(path), (None, None))
    if names_dicom(path) or dicom_kind(path):
        from kernatomy.io.dicom.spatial import read_registration

        transform, grid = read_registration(path)
        return Link(path, transform, (grid, None))
    raise InputError(
        f"{path} is not a transform: give transform.npz, a field ({', '.join(_FIELD_ENDINGS)}), "
        f"an ITK transform ({', '.join(_ITK_ENDINGS)}) or a DICOM deformable registration"
    )
