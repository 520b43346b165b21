"""The DICOM scans at the two ends of a transform, and whether an object belongs there."""

import json
from pathlib import Path

from kernatomy.errors import InputError
from kernatomy.geometry.boxes import overlap, same_box
from kernatomy.geometry.grid import Grid
from kernatomy.io.dicom.kinds import dicom_kind
from kernatomy.io.dicom.objects import DicomScan, read_scan
from kernatomy.io.dicom.structures import StructureSet
from kernatomy.io.transforms.chains import TransformChain
from kernatomy.workflows.provenance import sha256

_SWAP = "add or remove --inverse"


def scans_at_ends(
    chain: TransformChain, fixed: DicomScan | None, moving: DicomScan | None
) -> tuple[DicomScan, DicomScan | None]:
    """The given scans, checked, or else those that were registered.

    A given scan may differ from the registered image by a crop or a resampling, but must lie where that does.
    """
    if chain.transform.ndim != 3:
        raise InputError(f"{chain.steps[0].path} is {chain.transform.ndim}-D, and DICOM objects are 3-D")
    recorded = _recorded(chain), _recorded(chain.backwards)
    grids = chain.fixed, chain.moving
    for end, scan in enumerate((fixed, moving)):
        if scan:
            _check_end(scan, recorded[end], recorded[1 - end], grids[end], grids[1 - end])
    fixed, moving = fixed or recorded[0], moving or recorded[1]
    if fixed is None:
        raise InputError("a DICOM result belongs to a scan; name the DICOM series that it is for with --onto")
    if moving and _same(fixed, moving):
        raise InputError(f"{fixed.name} and {moving.name} are the same scan; name one for each end of the transform")
    return fixed, moving


def _recorded(chain: TransformChain) -> DicomScan | None:
    """The scan at the chain's start, if the run.json beside its transform names a DICOM series that is unchanged."""
    step = chain.steps[0]
    try:
        inputs = json.loads(step.path.with_name("run.json").read_bytes())["inputs"]
        entry = inputs["moving" if step.inverted else "fixed"]
        path, digest = Path(entry["path"]), entry["sha256"]
    except (OSError, ValueError, LookupError, TypeError):
        return None
    known = step.path.name == "transform.npz" and (path.is_dir() or dicom_kind(path)) and sha256(path) == digest
    return read_scan(path) if known else None


def _check_end(
    scan: DicomScan, own: DicomScan | None, other: DicomScan | None, here: Grid | None, there: Grid | None
) -> None:
    by_grid = here and there and same_box(scan.grid, there) and not same_box(scan.grid, here)
    if by_grid or (other and _same(scan, other)):
        raise InputError(f"{scan.name} is the scan at the other end of the transform; {_SWAP}")
    if own:
        check_frame(scan.name, scan.frame, own)
    if here and not overlap(scan.grid, here):
        raise InputError(f"{scan.name} lies outside the image that was registered at its end of the transform")


def _same(first: DicomScan, second: DicomScan) -> bool:
    return first.stack.slices[0].identity == second.stack.slices[0].identity


def check_frame(name: str, frame: str, scan: DicomScan) -> None:
    if frame != scan.frame:
        raise InputError(f"{name} is not in the frame of reference of {scan.name}, so it belongs to another scan")


def check_source(
    name: str, frame: str, grid: Grid, chain: TransformChain, fixed: DicomScan, moving: DicomScan | None
) -> None:
    """Raise unless this RT object, which takes up `grid`, belongs to the moving scan."""
    if moving and frame == fixed.frame != moving.frame:
        raise InputError(
            f"{name} is in the frame of reference of {fixed.name}, which it would be propagated to; {_SWAP}"
        )
    if moving:
        check_frame(name, frame, moving)
    if chain.moving and not overlap(grid, chain.moving):
        raise InputError(f"{name} lies outside the transform's moving image; is --inverse right?")


def check_drawn_on(structures: StructureSet, fixed: DicomScan, moving: DicomScan | None) -> None:
    """The phases of a 4-D CT have one frame of reference and one grid, so only this shows a wrong direction."""

    def drawn_on(scan: DicomScan | None) -> bool:
        return scan is not None and any(part.uid in structures.images for part in scan.stack.slices)

    if drawn_on(fixed) and not drawn_on(moving):
        raise InputError(f"{structures.name} was drawn on {fixed.name}, which it would be propagated to; {_SWAP}")
