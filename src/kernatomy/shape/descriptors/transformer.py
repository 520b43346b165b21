"""Heat descriptors as a scikit-learn transformer."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from kernatomy.errors import InputError
from kernatomy.geometry.image import Image
from kernatomy.shape.descriptors.protocol import HeatOptions, Protocol, log_heats
from kernatomy.shape.descriptors.summaries import Kind, Summary
from kernatomy.shape.heat.autodiffusion import HeatMethod
from kernatomy.shape.heat.laplacian import Walls
from kernatomy.shape.masks import Shape, as_mask, clean

Masks = Iterable[Image | np.ndarray]


class HeatDescriptor(TransformerMixin, BaseEstimator):
    """Turn masks (Images, or 3-D arrays with voxels of `spacing` mm) into an array (masks, scales, size).

    `kind` is "quantiles" (33 by default) or "histogram" (100 bins). With `flatten` the result is a flat table.
    `fit` learns the common voxel size, the `times_` and the bin edges, unless `voxel_size` and `times` are given.
    `normalise_size` zooms every mask to the training masks' median volume. Specks are dropped.
    `walls`, `tolerance`, `method` and `modes` are those of `autodiffusion`.
    `cache` is a folder that keeps heat maps by mask content and settings, and `n_jobs` is joblib's.
    """

    summary_: Summary

    def __init__(
        self,
        kind: Kind = "quantiles",
        *,
        size: int | None = None,
        times: ArrayLike | None = None,
        scales: int = 11,
        spacing: ArrayLike | None = None,
        voxel_size: ArrayLike | None = None,
        normalise_size: bool = False,
        walls: Walls = "insulating",
        tolerance: float = 1e-3,
        method: HeatMethod = "exact",
        modes: int = 300,
        flatten: bool = False,
        cache: str | Path | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.kind = kind
        self.size = size
        self.times = times
        self.scales = scales
        self.spacing = spacing
        self.voxel_size = voxel_size
        self.normalise_size = normalise_size
        self.walls = walls
        self.tolerance = tolerance
        self.method = method
        self.modes = modes
        self.flatten = flatten
        self.cache = cache
        self.n_jobs = n_jobs

    def fit(self, X: Masks, y: object = None) -> HeatDescriptor:
        shapes = self._fit_protocol(X)
        if self.kind == "histogram":
            self.summary_ = self.summary_.fit(self._digests(shapes))
        return self

    def fit_transform(self, X: Masks, y: object = None) -> np.ndarray:
        digests = self._digests(self._fit_protocol(X))
        self.summary_ = self.summary_.fit(digests)
        return self._describe(digests)

    def transform(self, X: Masks) -> np.ndarray:
        check_is_fitted(self)
        return self._describe(self._digests(self._shapes(X)))

    def _fit_protocol(self, X: Masks) -> list[Shape]:
        options = HeatOptions(**{name: getattr(self, name) for name in HeatOptions.__dataclass_fields__})
        shapes = self._shapes(X)
        self.summary_ = Summary.of(self.kind, self.size)
        self.protocol_ = Protocol.fit(shapes, options)
        self.times_ = np.array(self.protocol_.times)
        return shapes

    def _shapes(self, X: Masks) -> list[Shape]:
        shapes = []
        for index, mask in enumerate(X):
            try:
                shapes.append(clean([as_mask(mask, self.spacing)]))
            except InputError as error:
                raise InputError(f"X[{index}]: {error}") from None
        if not shapes:
            raise InputError("X holds no masks")
        return shapes

    def _digests(self, shapes: list[Shape]) -> list[np.ndarray]:
        folder = None if self.cache is None else Path(self.cache)
        return [self.summary_.digest(heat) for heat in log_heats(shapes, self.protocol_, folder, self.n_jobs)]

    def _describe(self, digests: list[np.ndarray]) -> np.ndarray:
        values = self.summary_.describe(digests)
        return values.reshape(len(values), -1) if self.flatten else values
