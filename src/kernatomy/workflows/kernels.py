"""Look at what a kernel allows: sample its motions, and project a known field onto it."""

from collections.abc import Sequence

from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.kernels import projection, samples
from kernatomy.kernels.base import Kernel
from kernatomy.registration.prepare import weights
from kernatomy.workflows.inputs import ImageLike, as_field, as_grid, as_image


def sample_motions(kernel: Kernel, grid: Grid | ImageLike, count: int = 1, seed: int = 0) -> list[Image]:
    """Random fields (*grid.shape, d) whose components are independent, with mean 0 and covariance `kernel`, in mm²."""
    return samples.sample_motions(kernel, as_grid(grid), count, seed)


def project(field: ImageLike, kernel: Kernel, *, direct: bool | None = None) -> projection.Projection:
    """The expansion with a control point at each voxel that equals `field` there. `field[::2, ::2]` takes fewer.

    Small lattices are solved exactly, and larger ones by iteration. `direct` chooses one way or the other.
    """
    return projection.project(as_field(field), kernel, direct=direct)


def automatic_weights(fixed: ImageLike, phases: Sequence[ImageLike] = (), *, solver: str = "lbfgs") -> Image:
    """A weight image that stiffens the skeleton of a CT. `phases` are the other scans of its breathing cycle."""
    image = as_image(fixed)
    others = [as_image(phase, like=image) for phase in phases if phase is not fixed]
    return weights.automatic_weights(image, others, solver=solver)
