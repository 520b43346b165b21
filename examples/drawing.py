"""What the figures' scripts share."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import kernatomy as ka


def parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("-o", "--output", type=Path, default=Path(), help="the folder for the picture")
    return parser


def panels(rows: int, columns: int, size: tuple[float, float], **keywords: object) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, subplot_kw=keywords).ravel())


def show(axes: Axes, image: ka.Image, title: str, millimetres: float | None = None) -> None:
    """A 2-D image in grey or, up to this many millimetres, in colour."""
    (left, top), (right, bottom) = image.grid.to_world([[-0.5, -0.5], np.array(image.grid.shape) - 0.5])
    colours = {"cmap": "gray"} if millimetres is None else {"cmap": "viridis", "vmin": 0, "vmax": millimetres}
    picture = axes.imshow(image.data.T, extent=(left, right, bottom, top), **colours)
    axes.set(title=title, xticks=[], yticks=[])
    if millimetres is not None:
        axes.figure.colorbar(picture, ax=axes, label="mm", shrink=0.8)


def arrows(axes: Axes, field: ka.Image, count: int = 20) -> None:
    """Displacements of a 2-D field, at their true length."""
    few = field[(slice(None, None, max(1, max(field.grid.shape) // count)),) * 2]
    starts, steps = few.grid.points().reshape(-1, 2).T, few.data.reshape(-1, 2).T
    axes.quiver(*starts, *steps, color="orange", angles="xy", scale_units="xy", scale=1, width=0.004)


def save(figure: Figure, folder: Path, number: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / f"figure_{number}.png", dpi=80)
