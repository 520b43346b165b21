import re

import nibabel
import numpy as np
import pydicom
import pytest

from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.transform import Deformation
from kernatomy.io.dicom.objects import read_scan
from kernatomy.io.dicom.spatial import write_registration
from kernatomy.io.transforms.chains import read_route
from kernatomy.io.transforms.fields import read_field
from tests.io.samples import GRIDS, OBLIQUE, affine, dataset, refusal, run, saved, short, two_scans, wave


@pytest.mark.parametrize(("options", "intent"), [((), 1007), (("--format", "slicer"), 1006)])
def test_fields(tmp_path, options, intent):
    path = saved(tmp_path / "t.npz", wave(OBLIQUE), OBLIQUE)
    assert run("export", path, path, "-o", tmp_path / "a.nii.gz", "--spacing", 4, *options) == 0
    field = read_field(tmp_path / "a.nii.gz")
    points = field.grid.points()
    assert field.grid.matches(OBLIQUE.with_spacing(4))
    assert nibabel.load(tmp_path / "a.nii.gz").header["intent_code"] == intent
    np.testing.assert_allclose(points + field.data, wave(OBLIQUE)(wave(OBLIQUE)(points)), atol=1e-4)


def test_an_inverse_field_lies_on_the_moving_grid(tmp_path):
    moving = OBLIQUE.with_spacing(3)
    assert (
        run(
            "export",
            saved(tmp_path / "t.npz", affine((1, 2, 3)), OBLIQUE, moving),
            "--inverse",
            "-o",
            tmp_path / "a.nii",
        )
        == 0
    )
    field = read_field(tmp_path / "a.nii")
    assert field.grid.matches(moving)
    np.testing.assert_allclose(field.data, np.broadcast_to([-1, -2, -3], field.data.shape), atol=1e-3)


def test_vectors_with_no_value_are_told(tmp_path, capsys):
    shifts = np.full((*OBLIQUE.shape, 3), np.nan, np.float32)
    path = saved(tmp_path / "t.npz", Deformation.from_field(Image(shifts, OBLIQUE)), OBLIQUE)
    assert run("export", path, "-o", tmp_path / "a.nii") == 0
    assert "100.00% of the vectors have no inverse" in capsys.readouterr().err


def test_transformix_parameters_name_their_field(tmp_path):
    assert run("export", saved(tmp_path / "t.npz", wave(OBLIQUE), OBLIQUE), "-o", tmp_path / "p.txt") == 0
    found = dict(re.findall(r"\((\w+) (.*)\)", (tmp_path / "p.txt").read_text()))
    assert read_field(found["DeformationFieldFileName"].strip('"')).grid.matches(OBLIQUE)
    assert found["DeformationFieldInterpolationOrder"] == "1"
    np.testing.assert_allclose(np.array(found["Direction"].split(), float)[:3], OBLIQUE.direction[:, 0])


SHEARED = Grid((8, 8, 8), 2, 0, [[1, 0, 0], [0, 0.96, 0], [0, -0.28, 1]])


@pytest.mark.parametrize("grid", [OBLIQUE, GRIDS["left-handed"], SHEARED], ids=["oblique", "left-handed", "sheared"])
def test_a_dicom_registration_follows_the_standards_formula(tmp_path, grid):
    fixed, moving = two_scans(tmp_path, OBLIQUE, OBLIQUE)
    write_registration(wave(grid), grid, tmp_path / "a.dcm", read_scan(fixed.folder), read_scan(moving.folder))
    made = pydicom.dcmread(tmp_path / "a.dcm")
    registered, source = made.DeformableRegistrationSequence
    assert made.FrameOfReferenceUID == registered.SourceFrameOfReferenceUID == fixed.shared["FrameOfReferenceUID"]
    assert source.SourceFrameOfReferenceUID == moving.shared["FrameOfReferenceUID"]
    [stored] = source.DeformableRegistrationGridSequence
    row, column = np.reshape(stored.ImageOrientationPatient, (2, 3))
    indices = np.array(list(np.ndindex(*stored.GridDimensions[::-1])))[:, ::-1]
    points = stored.ImagePositionPatient + (indices * stored.GridResolution) @ [row, column, np.cross(row, column)]
    vectors = np.frombuffer(stored.VectorGridData, "<f4").reshape(-1, 3)
    np.testing.assert_allclose(points + vectors, wave(grid)(points), atol=1e-4)
    route = read_route([tmp_path / "a.dcm"])
    assert route.fixed.contains(grid.points()).all()
    assert grid is SHEARED or len(points) == grid.size
    np.testing.assert_allclose(route.transform(points), points + vectors, atol=1e-4)


def test_the_command_needs_both_series_and_matrices_are_read(tmp_path, capsys):
    fixed, moving = two_scans(tmp_path, OBLIQUE, OBLIQUE)
    words = (
        "export",
        saved(tmp_path / "t.npz", wave(OBLIQUE), OBLIQUE),
        "-o",
        tmp_path / "a.dcm",
        "--onto",
        fixed.folder,
    )
    assert "--source" in refusal(capsys, *words)
    assert "the same scan" in refusal(capsys, *words, "--source", fixed.folder)
    assert run(*words, "--source", moving.folder) == 0

    made, pre, post = (
        pydicom.dcmread(tmp_path / "a.dcm"),
        affine((9, 0, 0), 1.1 * np.eye(3)),
        affine((0, 3, 0), OBLIQUE.direction),
    )
    for when, part in (("Pre", pre), ("Post", post)):
        matrix = dataset(FrameOfReferenceTransformationMatrix=short(part.matrix))
        setattr(made.DeformableRegistrationSequence[1], f"{when}DeformationMatrixRegistrationSequence", [matrix])
    made.save_as(tmp_path / "a.dcm")
    points = OBLIQUE.points()
    expected = post(pre(points) + wave(OBLIQUE)(points) - points)
    np.testing.assert_allclose(read_route([tmp_path / "a.dcm"]).transform(points), expected, atol=1e-3)
