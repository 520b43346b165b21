"""Shaded views of a voxel mask, drawn from its exposed faces."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from scipy import ndimage

from kernatomy.geometry.image import Image

VIEWS = {"from upper left": (1.0, -0.35, 0.5), "from lower right": (-1.0, -0.35, -0.5)}  # towards the eye, in LPS


def render(axes: Axes, mask: Image, colours: np.ndarray, view: str) -> None:
    """Draw the mask, with superior up, in mm from its centre. `colours` are RGB, one for each voxel of `mask[mask]`."""
    eye = np.array(VIEWS[view]) / np.linalg.norm(VIEWS[view])
    right = np.cross([0, 0, 1], eye) / np.linalg.norm(eye[:2])
    camera = np.column_stack([right, np.cross(eye, right), eye])
    padded, spacing = np.pad(mask.data, 2), mask.grid.spacing
    cells = np.argwhere(padded)
    # Light falls on the smoothed surface, so that the shape shows and its steps do not.
    slopes = np.gradient(ndimage.gaussian_filter(padded.astype(np.float32), 0.9), *spacing)
    normals = -np.column_stack([slope[padded] for slope in slopes])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9
    light = 0.55 + 0.4 * np.clip(normals @ camera @ [-0.35, 0.45, 0.82], 0, 1)
    faces, shades = [], []
    for axis, outward in enumerate(np.diag(np.sign(eye)).astype(int)):
        exposed = ~padded[tuple((cells + outward).T)]
        corners = np.roll([[0, -1, -1], [0, -1, 1], [0, 1, 1], [0, 1, -1]], axis, 1) + outward
        faces.append((cells[exposed, None] - cells.mean(0) + corners / 2) * spacing @ camera)
        shades.append(colours[exposed] * (light[exposed, None] + 0.05 * abs(eye[axis])))
    polygons, fills = np.concatenate(faces), np.concatenate(shades)
    order = polygons[..., 2].mean(1).argsort()
    axes.add_collection(
        PolyCollection(list(polygons[order, :, :2]), facecolors=fills[order], edgecolors="face", linewidths=0.3)
    )
    axes.autoscale()
    axes.set(aspect="equal", xticks=[], yticks=[], frame_on=False)
