"""The structure sets and doses that a report draws, each with the scan that it belongs to."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.limits import check_size
from kernatomy.io.dicom.dose import read_dose
from kernatomy.io.dicom.structures import read_structures
from kernatomy.radiotherapy.solids import solid
from kernatomy.radiotherapy.structures import CLOSED, Structure
from kernatomy.report.registration.treatment import Drawing

_PIXELS = 200  # across a structure, at most


def read_drawings(fixed: Image, moving: Image, structures: Sequence[Path], doses: Sequence[Path]) -> list[Drawing]:
    """A file that fits both scans goes with the structures, if those are all of one scan, or else with the moving."""
    scans, drawings = {"moving": moving, "fixed": fixed}, []
    for path in structures:
        found = read_structures(path)
        roles = _roles(path, found.frame, scans, found.images)
        solids = ((part.name, part.colour, _solid(part, scans[roles[0]].grid)) for part in found.structures)
        closed = [(name, colour, depths) for name, colour, depths in solids if depths]
        drawings.append(Drawing(str(path), roles[0], len(roles) > 1, closed))
    contoured = {drawing.scan for drawing in drawings}
    for path in doses:
        dose = read_dose(path)
        roles, unit = _roles(path, dose.frame, scans), "Gy" if dose.header.DoseUnits == "GY" else "(relative)"
        role = "fixed" if contoured == {"fixed"} and "fixed" in roles else roles[0]
        drawings.append(Drawing(str(path), role, len(roles) > 1, dose=dose.image, unit=unit))
    return drawings


def _roles(path: Path, frame: str, scans: dict[str, Image], images: frozenset[str] = frozenset()) -> list[str]:
    """The scans in this frame of reference or, if `images` tells them apart, the one that holds those images."""
    uids = {role: scan.identity.uids for role, scan in scans.items() if scan.identity and scan.grid.ndim == 3}
    if not (roles := [role for role in uids if uids[role].frame == frame]):
        raise InputError(
            f"{path} is in the frame of reference of neither {scans['fixed'].name} nor {scans['moving'].name}; "
            "register the DICOM series that it belongs to"
        )
    return [role for role in roles if uids[role].instance.partition("#")[0] in images] or roles


def _solid(structure: Structure, scan: Grid) -> Image | None:
    """The signed depth of its closed contours, which lie parallel to the slices of `scan`."""
    outlines = list({part.points.tobytes(): part.points for part in structure.contours if part.kind == CLOSED}.values())
    if not outlines:
        return None
    heights = np.unique([scan.to_index(outline)[:, 2].mean().round(1) for outline in outlines])
    step = scan.spacing[2] * (np.median(np.diff(heights)) if len(heights) > 2 else 1)
    extent = np.ptp(np.concatenate(outlines), axis=0).max()
    pixel = max(scan.spacing[:2].min(), extent / _PIXELS)
    check_size(f"the structure {structure.name!r}", (_PIXELS, _PIXELS, int(extent / step) + 1), "f8")
    return solid(outlines, Grid((1, 1, 1), (pixel, pixel, step), outlines[0][0] + 1e-3, scan.direction))
