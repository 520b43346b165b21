"""Kernels that let regions slide past each other."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kernatomy.errors import InputError
from kernatomy.geometry.image import Image
from kernatomy.geometry.partition import Partition
from kernatomy.kernels.base import Kernel, Split


@dataclass(frozen=True, init=False)
class RegionKernel(Kernel):
    """`kernel(x, y)` within a region, and `coupling · kernel(x, y)` across a boundary, with 0 ≤ coupling < 1.

    It is the kernel times `coupling + (1 − coupling) Σ_p w_p(x) w_p(y)`, for the regions' indicators w, and so is
    positive definite. `regions` is a label map or a `Partition`.
    """

    kernel: Kernel
    regions: Partition
    coupling: float

    def __init__(self, kernel: Kernel, regions: Partition | Image, coupling: float = 0.0) -> None:
        if not 0 <= coupling < 1:
            raise InputError(f"the coupling between regions is {coupling}; it must be at least 0 and under 1")
        if kernel.split().regions:
            raise InputError("this kernel has regions already; put all regions in one label map")
        object.__setattr__(self, "kernel", kernel)
        object.__setattr__(self, "regions", Partition.from_labels(regions) if isinstance(regions, Image) else regions)
        object.__setattr__(self, "coupling", float(coupling))

    def __call__(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        return self.kernel(x, y) * np.where(self.regions(x)[:, None] == self.regions(y), 1, self.coupling)

    @property
    def support(self) -> float:
        return self.kernel.support

    def split(self) -> Split:
        if not self.coupling:
            return Split(self.regions, self.kernel, None)
        return Split(self.regions, (1 - self.coupling) * self.kernel, self.coupling * self.kernel)
