"""The grid on which a transform's result lies."""

from kernatomy.errors import InputError
from kernatomy.geometry.boxes import overlap
from kernatomy.geometry.grid import Grid
from kernatomy.io.transforms.chains import TransformChain
from kernatomy.workflows.inputs import ImageLike, as_grid, as_path


def target_grid(chain: TransformChain, onto: Grid | ImageLike | None) -> Grid:
    grid, name = chain.fixed if onto is None else as_grid(onto), as_path(onto) or "the grid of the result"
    if grid is None:
        raise InputError(f"{chain.steps[0].path} does not know the grid of the result; name an image on it with --onto")
    if grid.ndim != chain.transform.ndim:
        raise InputError(f"{name} is {grid.ndim}-D, and the transform is {chain.transform.ndim}-D")
    if chain.fixed and not overlap(grid, chain.fixed):
        raise InputError(f"{name} lies outside the transform's fixed image; is --inverse right?")
    return grid
