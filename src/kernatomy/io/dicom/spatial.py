"""DICOM Deformable Spatial Registration (PS3.3 C.20.3). It maps registered (fixed) to source (moving) coordinates."""

from pathlib import Path
from typing import Any

import numpy as np
import pydicom

from kernatomy.errors import InputError
from kernatomy.geometry.boxes import corners, covering, square_axes
from kernatomy.geometry.cloud import for_slabs
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.transform import Affine, Chain, Deformation, Transform
from kernatomy.io.dicom.kinds import Kind
from kernatomy.io.dicom.objects import NOTICE, DicomScan, decimals, item, new_object, save
from kernatomy.io.dicom.reading import opened
from kernatomy.io.link import Link

_MAX_BYTES = 2**32 - 2**20  # what the length of a DICOM sequence can count


def write_registration(transform: Transform, grid: Grid, path: str | Path, fixed: DicomScan, moving: DicomScan) -> None:
    """Write the displacements on `grid`, in the study of `fixed`. A point that cannot be mapped gets NaN.

    DICOM's third axis is row × column: a left-handed grid is flipped, and a sheared one is replaced by a square one.
    """
    if transform.ndim != 3:
        raise InputError(f"{path}: a DICOM registration is 3-D, and the transform is {transform.ndim}-D")
    axes = square_axes(grid.direction)
    grid = covering(Grid((1, 1, 1), np.abs(np.diag(axes.T @ grid.affine[:3, :3])), grid.origin, axes), corners(grid))
    if 12 * grid.size > _MAX_BYTES:
        raise InputError(f"{path}: {grid.size:,} vectors pass DICOM's limit of 4 GB; give a coarser --spacing")
    stored = grid.reversed()
    vectors = np.empty((*stored.shape, 3), "<f4")

    def fill(slab: tuple[slice, ...]) -> None:
        for axis, component in enumerate(transform.moved(stored[slab]).offsets):
            vectors[slab][..., axis] = component

    for_slabs(fill, stored)
    deformation = item(
        ImagePositionPatient=decimals(grid.origin),
        ImageOrientationPatient=decimals(axes.T[:2]),
        GridDimensions=list(grid.shape),
        GridResolution=grid.spacing.tolist(),
        VectorGridData=vectors.tobytes(),
    )
    by_content = item(CodeValue="125024", CodingSchemeDesignator="DCM", CodeMeaning="Image Content-based Alignment")
    source = item(
        SourceFrameOfReferenceUID=moving.frame,
        ReferencedImageSequence=moving.references(),
        RegistrationTypeCodeSequence=[by_content],
        DeformableRegistrationGridSequence=[deformation],
    )
    # Some readers expect the fixed scan first, with no deformation.
    identity = item(CodeValue="125021", CodingSchemeDesignator="DCM", CodeMeaning="Frame of Reference Identity")
    registered = item(
        SourceFrameOfReferenceUID=fixed.frame,
        ReferencedImageSequence=fixed.references(),
        RegistrationTypeCodeSequence=[identity],
    )
    dataset = new_object(pydicom.uid.DeformableSpatialRegistrationStorage, "REG", "Deformable registration", fixed)
    dataset.update(
        item(
            ContentDate=dataset.InstanceCreationDate,
            ContentTime=dataset.InstanceCreationTime,
            ContentLabel="DEFORMABLE",
            ContentDescription=NOTICE,
            ContentCreatorName="",
            Laterality=fixed.header.get("Laterality") or "",
            DeformableRegistrationSequence=[registered, source],
            **_references(fixed, moving),
        )
    )
    save(dataset, Path(path))


def _references(fixed: DicomScan, moving: DicomScan) -> dict[str, Any]:
    own, other = (
        item(SeriesInstanceUID=scan.header.SeriesInstanceUID, ReferencedInstanceSequence=scan.references())
        for scan in (fixed, moving)
    )
    if fixed.header.StudyInstanceUID == moving.header.StudyInstanceUID:
        return {"ReferencedSeriesSequence": [own, other]}
    study = item(StudyInstanceUID=moving.header.StudyInstanceUID, ReferencedSeriesSequence=[other])
    return {"ReferencedSeriesSequence": [own], "StudiesContainingOtherReferencedInstancesSequence": [study]}


def read(path: Path) -> Link:
    transform, grid = read_registration(path)
    return Link(path, transform, (grid, None))


def read_registration(path: str | Path) -> tuple[Transform, Grid]:
    """The map `post · (pre · x + vector(x))` of a file with one deformation, and the grid of its vectors."""
    with opened(Path(path), Kind.REGISTRATION) as dataset:
        found = [
            part for part in dataset.DeformableRegistrationSequence if part.get("DeformableRegistrationGridSequence")
        ]
        if len(found) != 1:
            raise InputError(f"{path} holds {len(found)} deformations; export one at a time")
        [deformation] = found[0].DeformableRegistrationGridSequence
        axes = square_axes(np.array(deformation.ImageOrientationPatient, float).reshape(2, 3).T)
        origin = np.array(deformation.ImagePositionPatient, float)
        grid = Grid(deformation.GridDimensions, deformation.GridResolution, origin, axes)
        vectors = np.frombuffer(deformation.VectorGridData, "<f4").reshape(*grid.shape[::-1], 3)
        pre, post = (_matrix(found[0].get(f"{when}DeformationMatrixRegistrationSequence")) for when in ("Pre", "Post"))
    field = Deformation.from_field(Image(vectors, grid.reversed()))
    first = Deformation(pre, field.lattice, field.fields, field.regions)
    return first if np.array_equal(post, np.eye(4)) else Chain((first, Affine(post))), grid


def _matrix(sequence: Any) -> np.ndarray:
    return np.array(sequence[0].FrameOfReferenceTransformationMatrix, float).reshape(4, 4) if sequence else np.eye(4)
