"""Cut a scan to another's field of view, so that near its edge both scans' features come from the same tissue."""

from dataclasses import replace

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.geometry.cloud import Cloud
from kernatomy.geometry.image import Image
from kernatomy.geometry.rescale import rescale
from kernatomy.geometry.transform import Affine
from kernatomy.registration.prepare.filling import fill
from kernatomy.registration.prepare.scans import Scan

_CUT = 0.05  # the fraction of a body that a field of view must leave out for this to matter


def within_view(scan: Scan, other: Scan, matrix: np.ndarray) -> Scan:
    """`matrix` maps `scan` to `other`. Only a scanner's own outline counts, as a cone-beam CT's, and no user's mask."""
    if not other.padded:
        return scan
    xp, grid = namespace(scan.image.data), scan.image.grid
    rough = grid.with_spacing(np.maximum(scan.body.grid.spacing / 1.5, grid.spacing))
    Affine(matrix).advance(cloud := Cloud.of_grid(rough, xp))
    seen, body = cloud.read_linear(other.seen, 0), rescale(scan.body.data, scan.body.grid, rough)
    if not _CUT < 1 - float((seen * body).sum() / body.sum()) < 1:
        return scan
    values = scan.image.data.copy()
    fill(values, (rescale(seen, rough, grid) > 0.5).astype(np.float32), grid)
    valid = Image(seen * rescale(scan.valid.data, scan.valid.grid, rough) if scan.valid else seen, rough)
    return replace(scan.with_values(values), valid=valid)
