"""A profile as a positive sum of Gaussians, which is positive definite in every dimension."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from kernatomy.kernels.base import Kernel

# Saved transforms are evaluated with this fit, so these numbers are part of the file format.
_OCTAVE = 8  # widths
_WIDTHS = 2 ** -np.arange(1, 10, 1 / _OCTAVE)  # of the kernel's support
_DISTANCES = np.linspace(0, 1.25, 400) ** 2  # likewise; dense near the cusp
_PEAK_WEIGHT = 1e3
_SLACK = 1.05
_NEGLIGIBLE = 1e-7


@dataclass(frozen=True)
class GaussianSum:
    """`Σ_j heights[j] · exp(−(r / widths[j])²)`."""

    heights: tuple[float, ...]
    widths: tuple[float, ...]

    @classmethod
    def nearest(cls, kernel: Kernel) -> GaussianSum:
        """The least-squares fit with the same peak. It is within 1.5 % of the peak for each Wendland kernel."""
        from scipy.optimize import nnls

        weights = np.where(_DISTANCES == 0, _PEAK_WEIGHT, 1)
        values = kernel.profile(kernel.support * _DISTANCES)
        bells = np.exp(-((_DISTANCES[:, None] / _WIDTHS) ** 2))
        wanted, counts = weights * values / values[0], range(_OCTAVE, len(_WIDTHS) + 1, _OCTAVE)
        fits = [nnls(weights[:, None] * bells[:, :count], wanted, maxiter=10_000) for count in counts]
        # Narrow terms make motion rough, so only as many octaves are used as the profile needs.
        heights = next(heights for heights, misfit in fits if misfit <= _SLACK * fits[-1][1] + _NEGLIGIBLE)
        kept = np.flatnonzero(heights > _NEGLIGIBLE)
        heights = heights[kept] * values[0] / heights[kept].sum()
        return cls(tuple(heights.tolist()), tuple((kernel.support * _WIDTHS[kept]).tolist()))

    @property
    def support(self) -> float:
        shares = np.array(self.heights) / sum(self.heights)
        return float(np.max(self.widths * np.sqrt(np.log(np.maximum(shares / _NEGLIGIBLE, 1)))))

    def of_square(self, square: np.ndarray) -> Any:
        """The value at the distance whose square this is. Exponents are capped, as denormal numbers are slow."""
        return sum(
            h * np.exp(np.maximum(square / -(w * w), -40)) for h, w in zip(self.heights, self.widths, strict=True)
        )
