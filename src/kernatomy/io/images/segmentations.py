"""Structures in a segmentation file, by FreeSurfer's name or by number."""

import difflib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.io.images.formats import read_voxels
from kernatomy.shape.masks import Shape, as_mask, clean, list_labels

WHOLE = "mask"  # the structure of a file that holds only one
_PAIRED = {
    "Cerebral-White-Matter": (2, 41),
    "Cerebral-Cortex": (3, 42),
    "Lateral-Ventricle": (4, 43),
    "Inf-Lat-Vent": (5, 44),
    "Cerebellum-White-Matter": (7, 46),
    "Cerebellum-Cortex": (8, 47),
    "Thalamus": (10, 49),
    "Thalamus-Proper": (10, 49),
    "Caudate": (11, 50),
    "Putamen": (12, 51),
    "Pallidum": (13, 52),
    "Hippocampus": (17, 53),
    "Amygdala": (18, 54),
    "Accumbens-area": (26, 58),
    "VentralDC": (28, 60),
    "vessel": (30, 62),
    "choroid-plexus": (31, 63),
}
FREESURFER = {
    **{f"{side}-{name}": pair[index] for name, pair in _PAIRED.items() for index, side in enumerate(("Left", "Right"))},
    "3rd-Ventricle": 14,
    "4th-Ventricle": 15,
    "Brain-Stem": 16,
    "CSF": 24,
    "5th-Ventricle": 72,
    "WM-hypointensities": 77,
    "Optic-Chiasm": 85,
    "CC_Posterior": 251,
    "CC_Mid_Posterior": 252,
    "CC_Central": 253,
    "CC_Mid_Anterior": 254,
    "CC_Anterior": 255,
}


def parse_structures(structures: Sequence[str] | None) -> dict[str, list[int]]:
    """The labels of each structure. `A+B` is the union of two, and no structure at all is the whole mask."""
    return {text: [_label(part) for part in text.split("+") if text != WHOLE] for text in structures or [WHOLE]}


def read_shapes(path: Path, structures: dict[str, list[int]]) -> list[Shape]:
    """The cleaned shape of each structure in a file."""
    voxels = read_voxels(path)  # unlike `read_image`, this leaves a single slice its thickness
    if voxels.data.shape[3:] != (1, 1):
        raise InputError(f"{path} has {voxels.data[0, 0, 0].size} values a voxel; a mask is 3-D, with one")
    try:
        image = Image(voxels.data[..., 0, 0], Grid.from_affine(voxels.data.shape[:3], voxels.affine), str(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    shapes = []
    for structure, labels in structures.items():
        parts = [Image(image.data == label, image.grid, image.name) for label in labels]
        for label, part in zip(labels, parts, strict=True):
            if not part.data.any():
                present = list_labels(np.setdiff1d(image.data, [0])) or "none"
                name = f"label {label}" + ("" if structure == str(label) else f" ({structure})")
                raise InputError(f"{path} lacks {name}; its labels are {present}")
        shapes.append(clean([as_mask(part) for part in parts or [image]]))
    return shapes


def _label(text: str) -> int:
    text = text.strip()
    if text.isdecimal() and int(text) > 0:
        return int(text)
    names = {name.casefold(): name for name in FREESURFER}
    if text.casefold() in names:
        return FREESURFER[names[text.casefold()]]
    near = [names[name] for name in difflib.get_close_matches(text.casefold(), names)] or ["Left-Thalamus"]
    raise InputError(f"the structure {text!r} is no label above 0 and no FreeSurfer name, such as {' or '.join(near)}")
