"""Averages over nearby voxels of like intensity.

Evidence of how tissue moves is missing where it has no texture, as at the rim of the lung. Such voxels take it from the
same tissue nearby, and not from across an edge.
"""

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.launch import lift, lift_matrix
from kernatomy.compute.loops import bilateral
from kernatomy.compute.separable import smooth
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.rescale import places
from kernatomy.registration.prepare.scans import Scan

_BINS = 10  # over the scan's window
_BIN_BLUR = 0.7
_TABLE_STEP = 0.7  # of the reach


class EdgeAwareAverage:
    """Averages values given where `use` holds on the grid `source`, and reads the result on the grid `target`."""

    def __init__(self, scan: Scan, source: Grid, use: np.ndarray, target: Grid, reach: float) -> None:
        """`reach` is the deviation, in millimetres, of the Gaussian in space."""
        xp = namespace(use)
        self._table = source.with_spacing(np.maximum(_TABLE_STEP * reach, source.spacing))
        self._blur, self._target, self._use = [_BIN_BLUR, *(reach / self._table.spacing)], target, use
        self._guides = [lift(scan.shrunk(grid) * (_BINS - 1), grid.ndim) for grid in (source, target)]
        axes = zip((1, *self._table.shape)[-3:], [np.zeros(1), *places(self._table, source)][-3:], strict=True)
        self._edges = tuple(
            xp.asarray(np.searchsorted(np.clip(np.floor(at + 0.501), 0, count - 1), np.arange(count + 1)))
            for count, at in axes
        )

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Where no voxel of like intensity is near, the average fades to zero."""
        xp, ndim = namespace(values), values.ndim
        sums = xp.zeros((2, _BINS, *self._table.shape), np.float32)
        blocks, inputs = lift(sums, ndim), (self._guides[0], lift(values, ndim), lift(self._use, ndim))
        bilateral.splat(blocks.shape[2:], *inputs, self._edges, blocks, cost=values.size / self._table.size / 2)
        total, weight = smooth(sums, self._blur)
        table = total / (weight + 1e-3 * weight.max())
        out = xp.empty_like(self._guides[1])
        to_table = lift_matrix(self._table.inverse @ self._target.affine)
        bilateral.slice_table(out.shape, self._guides[1], table.ravel(), blocks.shape[2:], to_table, out)
        return out.reshape(self._target.shape)
