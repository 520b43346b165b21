"""Structures in a segmentation file, by number, by FreeSurfer's name or by the name of a segment."""

import difflib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from kernatomy.errors import InputError
from kernatomy.geometry.image import Image
from kernatomy.io.images.formats import read_voxels
from kernatomy.io.labels import WHOLE_WITHIN, Segment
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


def parse_structures(structures: Sequence[str] | None) -> dict[str, list[Any]]:
    """The parts of each structure. `A+B` is the union of two, and no structure at all is the whole mask."""
    return {text: [part.strip() for part in text.split("+") if text != WHOLE] for text in structures or [WHOLE]}


def read_shapes(path: Path, structures: dict[str, list[Any]]) -> list[Shape]:
    """The cleaned shape of each structure in a file."""
    voxels = read_voxels(path)
    if voxels.data.shape[3] > 1 or (voxels.data.shape[4] > 1 and not voxels.legend):
        raise InputError(f"{path} has {voxels.data[0, 0, 0].size} values a voxel; a mask is 3-D, with one")
    grid = voxels.grid(flat=False)  # unlike `read_image`, this leaves a single slice its thickness
    layers = [Image(_whole_numbers(layer), grid, str(path)) for layer in np.moveaxis(voxels.data[:, :, :, 0], -1, 0)]
    segments = voxels.legend.segments if voxels.legend else ()
    shapes = []
    for structure, parts in structures.items():
        parts = [structure] if _named(structure, segments) else parts  # a segment's name can hold a plus sign
        if not parts and len(layers) > 1:
            raise InputError(f"{path} has {len(layers)} layers; choose with --structure{_listed(segments)}")
        masks = [_find(part, layers, segments) for part in parts] or layers
        shapes.append(clean([as_mask(mask) for mask in masks]))
    return shapes


def _find(text: str, layers: Sequence[Image], segments: Sequence[Segment]) -> Image:
    """The mask of a segment's name, or of a label in whichever layer has it."""
    name, named = layers[0].name, _named(text, segments)
    label = named[0].label if named else _label(text, name, segments)
    wanted = [(part.layer, part.label) for part in named] or [(layer, label) for layer in range(len(layers))]
    masks = [layers[layer].data == value for layer, value in wanted if 0 <= layer < len(layers)]
    if len(masks := [mask for mask in masks if mask.any()]) > 1:
        raise InputError(f"{name} has {len(masks)} structures that {text!r} could mean{_listed(segments)}")
    if not masks:
        present = list_labels(np.setdiff1d([layer.data for layer in layers], [0])) or "none"
        also = "" if text == str(label) else f" ({text})"
        raise InputError(f"{name} lacks label {label}{also}; its labels are {present}")
    return Image(masks[0], layers[0].grid, name)


def _named(text: str, segments: Sequence[Segment]) -> list[Segment]:
    return [part for part in segments if normalize("NFC", part.name).casefold() == normalize("NFC", text).casefold()]


def _label(text: str, name: str, segments: Sequence[Segment]) -> int:
    if re.fullmatch(r"-?0*[1-9]\d{0,17}", text):
        return int(text)
    names = {known.casefold(): known for known in FREESURFER}
    if text.casefold() in names and not segments:  # Slicer numbers its segments in its own way
        return FREESURFER[names[text.casefold()]]
    if segments:
        raise InputError(f"{name} has no segment {text!r}{_listed(segments)}")
    near = [names[known] for known in difflib.get_close_matches(text.casefold(), names)] or ["Left-Thalamus"]
    raise InputError(
        f"the structure {text!r} is no label other than 0 and no FreeSurfer name, such as {' or '.join(near)}"
    )


def _listed(segments: Sequence[Segment]) -> str:
    return f"; its segments are {', '.join(part.name for part in segments)}" if segments else ""


def _whole_numbers(data: np.ndarray) -> np.ndarray:
    """Labels that were once stored with a scale factor, and then as floats, lie a little off their numbers."""
    if data.dtype.kind != "f" or (np.abs(data - (whole := np.rint(data))) > WHOLE_WITHIN).any() or not whole.any():
        return data
    return whole
