"""Our DICOM objects in plastimatch and dciodvfy. Needs Debian's plastimatch and dicom3tools."""

import subprocess

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.resample import resample
from kernatomy.io.images.formats import read_image, write_image
from kernatomy.io.transforms.chains import read_route
from tests.io.samples import (
    AXIAL,
    GRIDS,
    OBLIQUE,
    TILT,
    affine,
    ball,
    circle,
    gaussian_dose,
    noise,
    run,
    saved,
    two_scans,
    wave,
    write_rtdose,
    write_rtstruct,
)

TILTED = Grid(AXIAL.shape, AXIAL.spacing, TILT @ AXIAL.origin, TILT)
DOSE = Image(gaussian_dose(AXIAL.points()), AXIAL)


def plastimatch(*words):
    subprocess.run(["plastimatch", *map(str, words)], check=True, capture_output=True)


def errors_in(path):
    report = subprocess.run(["dciodvfy", path], capture_output=True, text=True, errors="replace")
    assert report.returncode in (0, 1), report.stderr
    return [line for line in report.stderr.splitlines() if line.startswith("Error")]


@pytest.mark.parametrize("name", ["oblique", "left-handed"])
def test_plastimatch_warps_by_our_field(tmp_path, name):
    grid = GRIDS[name]
    image = noise(grid.centred(np.array(grid.shape) + 8, grid.spacing), np.float32)
    write_image(image, tmp_path / "moving.nii")
    assert run("export", saved(tmp_path / "t.npz", wave(grid), grid), "-o", tmp_path / "a.nii") == 0
    plastimatch(
        "warp", "--input", tmp_path / "moving.nii", "--xf", tmp_path / "a.nii", "--output-img", tmp_path / "b.nii"
    )
    np.testing.assert_allclose(read_image(tmp_path / "b.nii").data, resample(image, wave(grid), grid).data, atol=0.05)


def test_the_registration_is_valid_and_the_same_as_plastimatch_writes(tmp_path):
    """plastimatch writes these objects, and does not read them."""
    fixed, moving = two_scans(tmp_path, OBLIQUE, OBLIQUE)
    path = saved(tmp_path / "t.npz", wave(OBLIQUE), OBLIQUE)
    assert run("export", path, "-o", tmp_path / "a.dcm", "--onto", fixed.folder, "--source", moving.folder) == 0
    assert errors_in(tmp_path / "a.dcm") == []

    assert run("export", path, "-o", tmp_path / "a.nii") == 0
    scans = "--fixed-rcs", fixed.folder, "--moving-rcs", moving.folder
    plastimatch("xf-convert", "--input", tmp_path / "a.nii", "--output-dicom", tmp_path / "theirs", *scans)
    ours, theirs = (read_route([path]) for path in (tmp_path / "a.dcm", *(tmp_path / "theirs").iterdir()))
    assert theirs.fixed.matches(ours.fixed)
    np.testing.assert_allclose(theirs.transform(OBLIQUE.points()), ours.transform(OBLIQUE.points()), atol=1e-3)


@pytest.mark.parametrize("grid", [AXIAL, TILTED], ids=["axial", "oblique"])
@pytest.mark.parametrize("rows", ["moved.dcm,t.npz", "moved.dcm,t.npz\nown.dcm,"], ids=["one", "sum"])
def test_the_dose_is_valid_and_plastimatch_reads_it(tmp_path, grid, rows):
    fixed, moving = two_scans(tmp_path, grid)
    write_rtdose(tmp_path / "moved.dcm", DOSE, moving)
    write_rtdose(tmp_path / "own.dcm", DOSE, fixed)
    saved(tmp_path / "t.npz", wave(AXIAL), grid, AXIAL)
    (tmp_path / "doses.csv").write_text(f"dose,transform\n{rows}")
    for name in ("out/sum.dcm", "ours.nii"):
        assert run("accumulate", tmp_path / "doses.csv", "--onto", fixed.folder, "-o", tmp_path / name) == 0
    narrow = pydicom.dcmread(tmp_path / "out/sum.dcm")  # dciodvfy aborts on 32-bit pixels
    narrow.PixelData = (narrow.pixel_array >> 16).astype("<u2").tobytes()
    narrow.update({"BitsAllocated": 16, "BitsStored": 16, "HighBit": 15})
    narrow.save_as(tmp_path / "narrow.dcm")
    assert errors_in(tmp_path / "narrow.dcm") == []
    plastimatch("convert", "--input", tmp_path / "out", "--output-dose-img", tmp_path / "theirs.nii")
    ours, theirs = read_image(tmp_path / "ours.nii"), read_image(tmp_path / "theirs.nii")
    assert theirs.grid.matches(ours.grid) or grid is TILTED  # plastimatch 1.9 transposes an oblique dose's direction
    corner = sitk.ReadImage(tmp_path / "out/sum.dcm").TransformIndexToPhysicalPoint([20, 30, 10])
    np.testing.assert_allclose(corner, ours.grid.to_world([20, 30, 10]), atol=1e-3)
    np.testing.assert_allclose(theirs.data, ours.data, atol=1e-4)


@pytest.mark.parametrize("grid", [AXIAL, TILTED], ids=["axial", "oblique"])
def test_the_structures_are_valid_and_plastimatch_fills_them_with_their_holes(tmp_path, grid):
    fixed, moving = two_scans(tmp_path, grid)
    structures = {"shell": ball(27, (0, 0, 1.5)) + ball(15, (0, 0, 1.5)), "point": [circle(1, 0, 0, 0)[:1]], "none": []}
    source = write_rtstruct(tmp_path / "in.dcm", structures, moving)
    path = saved(tmp_path / "t.npz", affine((3, -2, 1)), grid, AXIAL)
    assert run("apply", path, source, "--onto", fixed.folder, "-o", fixed.folder / "out.dcm") == 0
    assert errors_in(fixed.folder / "out.dcm") == []
    plastimatch("convert", "--input", fixed.folder, "--output-prefix", tmp_path / "masks", "--prefix-format", "nii")
    mask = read_image(tmp_path / "masks" / "shell.nii")
    radii = np.linalg.norm(mask.grid.points() + np.array([3, -2, -0.5]), axis=-1)
    truth = (radii > 15) & (radii < 27)
    assert 2 * (truth & (mask.data > 0)).sum() / (truth.sum() + (mask.data > 0).sum()) > 0.98
