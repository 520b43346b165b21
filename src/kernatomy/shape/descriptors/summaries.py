"""The distribution of heat over a shape's voxels, at each time, as a few numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from kernatomy.errors import InputError

Kind = Literal["quantiles", "histogram"]
SIZES = {"quantiles": 33, "histogram": 100}
RESOLUTION = 1e-4  # of log heat, below which the solvers' error would be magnified into a feature


@dataclass(frozen=True)
class Summary:
    """Quantiles of `log h`, or the share of voxels in each of `size` equal bins of `h`.

    The quantiles' levels, `sin²(π (i + ½) / (2 size))`, crowd at the ends, where a local bulge or dent shows.
    The bins span `ranges` (times, 2), the extremes of `log h` in training, and the end bins take what lies beyond.
    """

    kind: Kind
    size: int
    ranges: np.ndarray | None = None

    @classmethod
    def of(cls, kind: Kind, size: int | None = None) -> Summary:
        if kind not in get_args(Kind):
            raise InputError(f"the descriptor is {kind!r}; it must be one of {get_args(Kind)}")
        if size is not None and not 1 <= size <= 1000:
            raise InputError(f"a descriptor's size is {size}; it must be from 1 to 1000")
        return cls(kind, size or SIZES[kind])

    def digest(self, log_heat: np.ndarray) -> np.ndarray:
        """As little of a heat map (voxels, times) as `fit` and `describe` need, (times, any)."""
        if self.kind == "histogram":
            return np.sort(log_heat.T, axis=1)
        quantiles = np.quantile(log_heat.astype(float), self._levels(np.arange(self.size) + 0.5), axis=0).T
        return np.rint(quantiles / RESOLUTION) * RESOLUTION

    def fit(self, digests: Sequence[np.ndarray]) -> Summary:
        if self.kind == "quantiles":
            return self
        ends = np.array([digest[:, [0, -1]] for digest in digests], float)
        return replace(self, ranges=np.column_stack([ends.min((0, 2)), ends.max((0, 2))]))

    def describe(self, digests: Sequence[np.ndarray]) -> np.ndarray:
        """(shapes, times, size)."""
        if self.kind == "quantiles":
            return np.array(digests)
        edges = self._inner_edges()
        below = [
            [np.searchsorted(*pair) / digest.shape[1] for pair in zip(digest, edges, strict=True)] for digest in digests
        ]
        return np.diff(np.array(below), axis=2, prepend=0, append=1)

    def owners(self, log_heat: np.ndarray) -> np.ndarray:
        """The feature that each voxel counts towards, (times, voxels): its bin, or its band of ranks."""
        if self.kind == "quantiles":
            ranks = (log_heat.T.argsort(axis=1, kind="stable").argsort(axis=1) + 0.5) / len(log_heat)
            return self._levels(np.arange(1, self.size)).searchsorted(ranks)
        return np.array(
            [edges.searchsorted(row, "right") for edges, row in zip(self._inner_edges(), log_heat.T, strict=True)]
        )

    def _levels(self, places: np.ndarray) -> np.ndarray:
        return np.sin(np.pi * places / (2 * self.size)) ** 2

    def _inner_edges(self) -> np.ndarray:
        assert self.ranges is not None, "bins need `fit`"
        low, high = np.exp(self.ranges.T)
        return np.log(np.linspace(low, high, self.size + 1, axis=1)[:, 1:-1]).astype(np.float32)
