"""The paper's weight image for CT, from thresholds on bone and lung and from the variance over the phases."""

from collections.abc import Sequence

import numpy as np

from kernatomy.compute.separable import smooth
from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.resample import resample
from kernatomy.geometry.rescale import shrink

BONE_WEIGHTS = {"lbfgs": 2.0, "subgradient": 0.1}
"""A wide kernel keeps bone rigid if the solver converges. Plain descent does not, and a narrow one holds bone back."""

_AIR, _LUNG, _BONE = -1000.0, -400.0, 150.0  # Hounsfield units
_RESTLESS = 150.0  # the deviation over the phases, in Hounsfield units, where moving organs pass
_VOXELS = 128  # along the longest side of the weight image
_BONY = 0.12  # the share of dense voxels nearby from which a place is bone; low, so that marrow counts


def automatic_weights(fixed: Image, phases: Sequence[Image] = (), *, solver: str = "lbfgs") -> Image:
    """A coarse image for `Nonstationary`: the solver's `BONE_WEIGHTS` on the skeleton of a CT, and 1 elsewhere.

    Bone is what lies in or next to dense voxels, and is not lung. `phases` are the other scans of a breathing cycle:
    where their values vary much, something dense is passing through, and is no part of the skeleton.
    """
    from scipy.ndimage import binary_dilation

    if solver not in BONE_WEIGHTS:
        raise InputError(f"there is no solver {solver!r}; choose from {', '.join(BONE_WEIGHTS)}")
    grid = fixed.grid.with_spacing(np.maximum(fixed.grid.extent.max() / _VOXELS, fixed.grid.spacing))
    values = _hounsfield(fixed)
    coarse = _coarse(values, grid)
    dense = _coarse(Image(values.data > _BONE, values.grid), grid)
    skeleton = (smooth(dense, [1.0] * grid.ndim) > _BONY) & (coarse > _LUNG)
    if others := [_coarse(_hounsfield(phase), grid) for phase in phases if phase is not fixed]:
        skeleton &= np.std([coarse, *others], axis=0) < _RESTLESS
    if not skeleton.any():
        raise InputError(f"{fixed.name} shows no bone, over {_BONE:g} HU; give a weight image, or none")
    # A point moves with the centres around it, so those just outside the bone must count as bone too.
    weights = np.where(binary_dilation(skeleton), np.float32(BONE_WEIGHTS[solver]), np.float32(1))
    return Image(weights, grid, "the automatic weights")


def _hounsfield(image: Image) -> Image:
    """With padding, and what is not finite, as air."""
    image = image.in_memory_order()
    values = np.nan_to_num(image.data, nan=_AIR, posinf=_AIR, neginf=_AIR)
    if image.data.ndim != image.grid.ndim or values.min() > _LUNG:
        raise InputError(
            f"automatic weights need a CT in Hounsfield units, with air near {_AIR:g}, and {image.name} has no value "
            f"under {values.min():g}; give a weight image instead"
        )
    return Image(np.maximum(values, np.int16(_AIR)), image.grid, image.name)


def _coarse(image: Image, grid: Grid) -> np.ndarray:
    if image.grid.ndim != grid.ndim:
        raise InputError(f"{image.name} is {image.grid.ndim}-D, and the fixed image is {grid.ndim}-D")
    own = image.grid.with_spacing(np.maximum(grid.spacing.min(), image.grid.spacing))
    return resample(Image(shrink(image.data, image.grid, own), own), None, grid).data
