"""Refuse DICOM scans and objects that do not belong at the ends of a transform."""

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.io.boxes import overlap, same_box
from kernatomy.io.dicom.objects import Scan
from kernatomy.io.dicom.structures import StructureSet
from kernatomy.io.routes import Route


def check_ends(route: Route, fixed: Scan, moving: Scan | None) -> None:
    """The scans may differ from the registered images by a crop or a resampling, but must lie where those do."""
    if moving and moving.stack.slices[0].uid == fixed.stack.slices[0].uid:
        raise InputError(f"{fixed.name} and {moving.name} are the same scan; name one for each end of the transform")
    for scan, here, there in ((fixed, route.fixed, route.moving), (moving, route.moving, route.fixed)):
        if scan is None or here is None:
            continue
        if there and same_box(scan.grid, there) and not same_box(scan.grid, here):
            raise InputError(f"{scan.name} is the scan at the other end of the transform; add or remove --inverse")
        if not overlap(scan.grid, here):
            raise InputError(f"{scan.name} lies outside the image that was registered at its end of the transform")


def check_frame(name: str, frame: str, scan: Scan) -> None:
    if frame != scan.frame:
        raise InputError(f"{name} is not in the frame of reference of {scan.name}, so it belongs to another scan")


def check_source(name: str, frame: str, grid: Grid, route: Route, scan: Scan | None) -> None:
    """Of an object that takes up `grid`, and is to be carried from the moving end of the route."""
    if scan:
        check_frame(name, frame, scan)
    if route.moving and not overlap(grid, route.moving):
        raise InputError(
            f"{name} lies outside the image that the transform carries from, so it belongs to another scan"
        )


def check_not_drawn_on(structures: StructureSet, scan: Scan) -> None:
    """The phases of a 4-D CT share a frame of reference and a grid, so only this shows a wrong direction."""
    if any(part.uid in structures.images for part in scan.stack.slices):
        raise InputError(
            f"{structures.name} was drawn on {scan.name} itself; to carry it the other way, add or remove --inverse "
            "and give the other scan as --onto"
        )
