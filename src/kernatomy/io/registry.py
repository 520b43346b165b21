"""Every file format. A new one is a module and an entry here, and is imported only when a file needs it.

| role | `read` takes a path, and gives | `write` takes |
| image | `Voxels` | an `Image` and a path |
| points | a `PointFile`; it also takes the number of axes | points, `Landmarks` or None, and an open file |
| transform | a `Link` | nothing: `export` chooses what to write |

An image module can also have `files(path)`, if a name stands for several; `read_phases(path)`, if `read` gives one of
several phases; and `storable(grid)`, if the format cannot hold every grid.
"""

import importlib
from pathlib import Path
from typing import Any, Literal, NamedTuple

from kernatomy.io.dicom.kinds import IMAGES, Kind, dicom_kind

Role = Literal["image", "points", "transform"]


class Format(NamedTuple):
    """`endings` are read and written, and `read_only` ones only read. A DICOM file is known by its kind instead."""

    role: Role
    module: str
    endings: tuple[str, ...] = ()
    read_only: tuple[str, ...] = ()
    dicom: tuple[Kind, ...] = ()

    @property
    def code(self) -> Any:
        return importlib.import_module(f"kernatomy.io.{self.module}")


FIELD_ENDINGS = ".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd"
_NIBABEL_ENDINGS = ".hdr", ".img", ".hdr.gz", ".img.gz", ".mnc", ".head", ".par"
FORMATS = [
    Format("image", "images.nifti", (".nii", ".nii.gz")),
    Format("image", "images.neuroimaging", (".mgz", ".mgh"), _NIBABEL_ENDINGS),
    Format("image", "images.nrrd", (".nrrd", ".nhdr")),
    Format("image", "images.metaimage", (".mha", ".mhd")),
    Format("image", "images.pictures", (".png", ".jpg", ".jpeg", ".tif", ".tiff")),
    Format("image", "dicom.series", dicom=(*IMAGES, Kind.DIRECTORY)),
    Format("image", "dicom.dose", dicom=(Kind.DOSE,)),
    Format("points", "points.columns", (".csv",), (".tsv",)),
    Format("points", "points.elastix", (".txt",)),
    Format("points", "points.popi", (".pts",)),
    Format("points", "points.fcsv", (".fcsv",)),
    Format("points", "points.markups", (".json",)),
    Format("transform", "transforms.own", read_only=(".npz",)),
    Format("transform", "transforms.fields", read_only=FIELD_ENDINGS),
    Format("transform", "transforms.itk_files", read_only=(".mat", ".tfm", ".txt", ".h5", ".hdf5")),
    Format("transform", "dicom.spatial", dicom=(Kind.REGISTRATION,)),
]


def reader(role: Role, path: Path) -> Format | None:
    """The format that a file's content gives if it is DICOM, and otherwise its name. A folder holds slices."""
    kind, name = Kind.SLICE if path.is_dir() else dicom_kind(path), path.name.lower()
    formats = [entry for entry in FORMATS if entry.role == role]
    return next((f for f in formats if (kind in f.dicom if kind else name.endswith(f.endings + f.read_only))), None)


def writer(role: Role, path: Path) -> Format | None:
    return next((entry for entry in FORMATS if entry.role == role and path.name.lower().endswith(entry.endings)), None)


def endings(role: Role, written: bool = False) -> str:
    """The endings that are read, or those that are written, as a list for a message."""
    groups = [entry.endings + (() if written else entry.read_only) for entry in FORMATS if entry.role == role]
    return ", ".join(ending for group in groups for ending in group)
