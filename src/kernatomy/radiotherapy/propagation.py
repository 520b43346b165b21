"""Carry structures onto the slices of another scan."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from kernatomy.compute.threads import thread_map
from kernatomy.errors import InputError
from kernatomy.geometry.boxes import covering, preimage, square_axes
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.limits import check_size
from kernatomy.geometry.transform import Transform
from kernatomy.radiotherapy.solids import area, solid, trace
from kernatomy.radiotherapy.structures import CLOSED, Contour, Structure, StructureSet

_PIXELS = 128  # across a structure, within these sizes in mm:
_FINEST, _COARSEST = 0.2, 1.0
_SAME_PLANE = 0.05  # mm
_OFF_LATTICE = 0.3819660  # of a pixel, so that no pixel lies on an outline drawn through round numbers
_OUTSIDE = -1e3


@dataclass(frozen=True)
class VolumeChange:
    """What became of a structure. `losses` says, in words, what of it is not in the result."""

    name: str
    before_ml: float
    after_ml: float
    losses: tuple[str, ...]


def propagate_structures(
    structures: StructureSet, transform: Transform, inverse: Callable[[], Transform], onto: Grid, source: Grid | None
) -> tuple[StructureSet, list[VolumeChange]]:
    """The structures, drawn on the scan `source`, on the slices of `onto`, whose points `transform` maps to it.

    Closed outlines are carried as solids, so that they split, merge and keep their holes. Points and open lines move
    the other way, by `inverse()`.
    """
    everything = [outline for structure in structures.structures for outline in _outlines(structure)]
    planes = _planes(everything, source, structures.name) if everything else onto
    carried, outcomes = [], []
    for structure in structures.structures:
        solids, outcome = _carry_solid(structure, planes, transform, onto)
        lines = [part for part in structure.contours if part.kind != CLOSED]
        moved = [Contour(part.kind.replace("_PLANAR", "_NONPLANAR"), inverse()(part.points)) for part in lines]
        kept = [part for part in moved if np.isfinite(part.points).all()]
        if len(kept) < len(moved):
            loss = f"{len(moved) - len(kept)} of its points or lines have no inverse, and are left out"
            outcome = replace(outcome, losses=(*outcome.losses, loss))
        carried.append(replace(structure, contours=[*solids, *kept]))
        outcomes.append(outcome)
    return replace(structures, structures=carried), outcomes


def _outlines(structure: Structure) -> list[np.ndarray]:
    """Each closed outline once: two copies would cancel."""
    return list({part.points.tobytes(): part.points for part in structure.contours if part.kind == CLOSED}.values())


def _planes(outlines: Sequence[np.ndarray], source: Grid | None, name: str) -> Grid:
    """A lattice on whose planes all outlines lie. Its step is the thickness that an outline stands for."""
    areas = np.array([area(outline) for outline in outlines])
    normal = np.linalg.eigh(areas.T @ areas).eigenvectors[:, -1] if areas.any() else np.array([0.0, 0.0, 1.0])
    normal *= np.sign(normal[np.abs(normal).argmax()])
    heights = np.sort([(outline @ normal).mean() for outline in outlines])
    gaps = np.diff(heights)
    gaps = gaps[gaps > _SAME_PLANE]
    own = np.abs(normal @ source.affine[:3, :3]).max() if source else np.inf
    step = gaps.min(initial=np.inf)
    # Planes far apart are those of separate structures, unless they are the rule: then the scan was resampled.
    if own < step and not (len(gaps) > 2 and np.median(gaps) < 1.1 * step):
        step = own
    if not np.isfinite(step):
        raise InputError(
            f"{name} has outlines on one plane, so their thickness is unknown; give their scan as --source"
        )
    if gaps.size:
        step = gaps.sum() / max(np.rint(gaps / step).sum(), 1)  # free of the rounding of single heights
    offsets = (np.concatenate(outlines) @ normal - heights[0]) / step
    if np.abs(offsets - np.rint(offsets)).max() > 0.25:
        raise InputError(f"{name} has outlines that do not lie on parallel planes, evenly spaced {step:.3g} mm apart")
    across = np.eye(3)[np.abs(normal).argmin()]
    axes = np.roll(square_axes(np.column_stack([normal, across])), -1, axis=1)
    return Grid((1, 1, 1), (1, 1, step), heights[0] * normal, axes)


def _with_pixel(grid: Grid, pixel: float) -> Grid:
    origin = grid.origin + _OFF_LATTICE * pixel * (grid.direction[:, 0] + grid.direction[:, 1])
    return Grid((1, 1, 1), (pixel, pixel, grid.spacing[2]), origin, grid.direction)


def _carry_solid(
    structure: Structure, planes: Grid, transform: Transform, onto: Grid
) -> tuple[list[Contour], VolumeChange]:
    if not (outlines := _outlines(structure)):
        return [], VolumeChange(structure.name, 0, 0, ())
    points = np.concatenate(outlines)
    pixel = float(np.clip(np.ptp(points @ planes.direction[:, :2], axis=0).max() / _PIXELS, _FINEST, _COARSEST))
    lattice = _with_pixel(planes, pixel)
    check_size(f"the structure {structure.name!r}", covering(lattice, points, 2).shape, "f8")
    depths = solid(outlines, lattice)
    before = int(np.count_nonzero(depths.data[:, :, ::2] > 0)) * lattice.voxel_volume / 1000

    around = onto.centred(2 * np.array(onto.shape), onto.spacing)  # beyond the scan too, to measure what is cut off
    box = preimage(transform, depths.grid, [around])
    if not len(box):
        return [], VolumeChange(structure.name, before, 0, ("it lies outside the scan, and is left empty",))
    grid = covering(_with_pixel(onto, pixel), box)
    check_size(f"the structure {structure.name!r}", grid.shape, "f8")
    slices = [grid[:, :, plane : plane + 1] for plane in range(grid.shape[2])]
    found = thread_map(lambda plane: _cut(depths.reversed(), transform, plane), slices)
    volumes = np.array([sum(np.linalg.norm(area(part.points)) for part in parts) for parts, _ in found])
    volumes = volumes * grid.voxel_volume / pixel**2 / 1000
    index = onto.to_index([plane.origin for plane in slices])[:, 2]
    on_scan = (index > -0.5) & (index < onto.shape[2] - 0.5)

    losses = []
    if not volumes.any():
        losses.append("it meets no slice, and is left empty")
    elif volumes[~on_scan].any():
        losses.append(f"{volumes[~on_scan].sum():.2f} ml of it lie beyond the scan's slices, and are cut off")
    if any(torn for (_, torn), kept in zip(found, on_scan, strict=True) if kept):
        losses.append("it touches places that have no inverse, and includes only those that it surrounds")
    contours = [part for (parts, _), kept in zip(found, on_scan, strict=True) if kept for part in parts]
    return contours, VolumeChange(structure.name, before, float(volumes[on_scan].sum()), tuple(losses))


def _cut(depths: Image, transform: Transform, plane: Grid) -> tuple[list[Contour], bool]:
    """The outlines of the carried solid on one slice, and whether they touch a place that cannot be mapped."""
    cloud = transform.moved(plane.reversed())
    values = cloud.read_linear(depths, _OUTSIDE)[0].T
    if values.max() <= 0:
        return [], False
    unmapped = np.isnan(cloud.offsets[0, 0]).T
    torn = bool(unmapped.any() and (ndimage.binary_dilation(values > 0) & unmapped).any())
    if torn:  # a seam with the solid all around it is no hole
        seams, _ = ndimage.label(unmapped)
        open_seams = seams[ndimage.binary_dilation((values <= 0) & ~unmapped) & unmapped]
        values[unmapped & ~np.isin(seams, open_seams)] = 1
    return [Contour(CLOSED, plane.to_world(np.pad(outline, [(0, 0), (0, 1)]))) for outline in trace(values)], torn
