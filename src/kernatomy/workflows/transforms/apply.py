"""What `apply` does with an image, and with points."""

from pathlib import Path

import numpy as np

from kernatomy.cli.terminal import warn
from kernatomy.compute.threads import later
from kernatomy.errors import InputError
from kernatomy.geometry.boxes import overlap
from kernatomy.geometry.cloud import load_loops
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.resample import resample
from kernatomy.io.images.formats import check_image_name, read_grid, read_image, write_image
from kernatomy.io.images.label_maps import looks_like_labels
from kernatomy.io.transforms.chains import Route


def target_grid(route: Route, onto: Path | None) -> Grid:
    grid = read_grid(onto) if onto else route.fixed
    if grid is None:
        raise InputError(f"{route.steps[0].path} does not know the grid of the result; name an image on it with --onto")
    if grid.ndim != route.transform.ndim:
        raise InputError(f"{onto} is {grid.ndim}-D, and the transform is {route.transform.ndim}-D")
    if route.fixed and not overlap(grid, route.fixed):
        raise InputError(f"{onto} lies outside the image that the transform carries onto; is --inverse right?")
    return grid


def carry_image(
    route: Route, path: Path, output: Path, onto: Path | None, labels: bool | None, fill: float | None
) -> None:
    check_image_name(output)
    image, grid = read_image(path, colour=True), target_grid(route, onto)
    if route.moving and image.grid.ndim == grid.ndim and not overlap(image.grid, route.moving):
        raise InputError(f"{path} lies outside the image that the transform carries from; is --inverse right?")
    guessed = labels is None and looks_like_labels(image)
    write_image(resample(image, route.transform, grid, labels=bool(labels or guessed), fill=fill), output)
    print(f"wrote {output}" + (", as a label map (--no-labels interpolates)" if guessed else ""))


def carry_points(route: Route, path: Path, output: Path, units: str | None) -> None:
    from kernatomy.io.points.formats import read_points, write_points

    later(load_loops)
    landmarks = read_points(path, route.fixed, units, ndim=route.transform.ndim)
    points = landmarks.points
    mapped = route.transform(points)
    inside = later(lambda: route.fixed.contains(points) if route.fixed else np.True_)
    write_points(mapped, output, landmarks, route.moving)
    print(f"wrote {len(points):,} points to {output}")
    placed = ~np.isnan(points.sum(axis=1))
    if outside := np.count_nonzero(placed & ~inside()):
        warn(f"{outside:,} of {len(points):,} points lie outside the image, where the motion is extrapolated")
    if lost := np.count_nonzero(placed & np.isnan(mapped[:, 0])):
        warn(f"{lost:,} of {len(points):,} points have no inverse, and are written as NaN")
