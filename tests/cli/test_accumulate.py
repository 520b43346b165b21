import re

import numpy as np
import pydicom
import pytest

from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.io.images.formats import read_image
from tests.io.samples import (
    AXIAL,
    TILT,
    affine,
    dose_in,
    gaussian_dose,
    refusal,
    run,
    saved,
    short,
    two_scans,
    wave,
    write_rtdose,
    write_series,
)

DOSE_GRID = Grid((44, 36, 33), (1.5, 2, 2), (-29.3, -37.1, -30))
DOSE = Image(gaussian_dose(DOSE_GRID.points()), DOSE_GRID)


@pytest.mark.parametrize("direction", [np.eye(3), TILT], ids=["axial", "oblique"])
def test_a_carried_dose_is_the_dose_at_the_mapped_point(tmp_path, capsys, direction):
    fixed, moving = two_scans(tmp_path, Grid(AXIAL.shape, AXIAL.spacing, direction @ AXIAL.origin, direction))
    source, transform = write_rtdose(tmp_path / "in.dcm", DOSE, moving, "1.2.3"), wave(AXIAL, 3)
    path = saved(tmp_path / "t.npz", transform, fixed.grid, moving.grid)
    assert (
        run("apply", path, source, "--onto", fixed.folder, "--source", moving.folder, "-o", tmp_path / "out.dcm") == 0
    )
    values, points = dose_in(tmp_path / "out.dcm")
    np.testing.assert_allclose(values, gaussian_dose(transform(points)), atol=1.0)  # linear interpolation at the peak
    assert values.max() > 58.5
    printed = capsys.readouterr()
    assert "100% of its integral arrives" in printed.out
    assert not printed.err

    made = pydicom.dcmread(tmp_path / "out.dcm")
    assert [made[name].value for name in fixed.shared][1:] == list(fixed.shared.values())[1:]
    assert (made.DoseUnits, made.DoseSummationType, made.SpatialTransformOfDose) == ("GY", "PLAN", "NON_RIGID")
    assert made.ReferencedRTPlanSequence[0].ReferencedSOPInstanceUID == "1.2.3"


def test_a_dose_as_an_image_is_zero_beyond_its_grid(tmp_path):
    _, moving = two_scans(tmp_path)
    source = write_rtdose(tmp_path / "in.dcm", Image(np.full(DOSE_GRID.shape, 2.0), DOSE_GRID), moving)
    assert run("apply", saved(tmp_path / "t.npz", affine(), AXIAL), source, "-o", tmp_path / "a.nii") == 0
    np.testing.assert_allclose(read_image(tmp_path / "a.nii").data, 2 * DOSE_GRID.contains(AXIAL.points()), atol=1e-5)


@pytest.mark.parametrize("planes", ["relative", "absolute", "descending", "uneven"])
def test_every_way_of_placing_dose_planes(tmp_path, planes):
    heights = {"descending": np.arange(10.0, -10, -2), "uneven": np.array([-10.0, -6, -2, -1, 0, 1, 2, 6])}.get(
        planes, np.arange(-10.0, 10, 2)
    )
    grid = Grid((5, 4, len(heights)), (1, 2, 1), (3, 4, heights[0]))
    offsets = heights if planes == "absolute" else heights - heights[0]
    ramp = Image(np.broadcast_to(heights + 20, grid.shape) + grid.points()[..., 0], grid)
    found = read_image(
        write_rtdose(tmp_path / "a.dcm", ramp, two_scans(tmp_path)[0], GridFrameOffsetVector=short(offsets))
    )
    points = found.grid.points()
    np.testing.assert_allclose(found.data, points[..., 2] + 20 + points[..., 0], atol=1e-3)
    assert {points[..., 2].min(), points[..., 2].max()} == {heights[0], heights[-1]}


def test_dose_that_the_scan_does_not_reach_is_told(tmp_path, capsys):
    fixed, moving = two_scans(tmp_path, AXIAL[:, :, :13])
    source, path = (
        write_rtdose(tmp_path / "in.dcm", DOSE, moving),
        saved(tmp_path / "t.npz", affine((0, 0, 1)), fixed.grid, AXIAL),
    )
    assert run("apply", path, source, "--onto", fixed.folder, "-o", tmp_path / "out.dcm") == 0
    assert "50% of its integral lies where no point of the scan maps" in capsys.readouterr().err


@pytest.fixture
def course(tmp_path):
    fixed, moving = two_scans(tmp_path)
    write_rtdose(tmp_path / "own.dcm", DOSE, fixed, "1.1")
    write_rtdose(tmp_path / "beam.dcm", DOSE, fixed, "1.1", DoseSummationType="BEAM")
    write_rtdose(tmp_path / "later.dcm", DOSE, moving, "1.2")
    write_rtdose(tmp_path / "relative.dcm", DOSE, moving, DoseUnits="RELATIVE")
    write_rtdose(tmp_path / "effective.dcm", DOSE, moving, DoseType="EFFECTIVE")
    saved(tmp_path / "t.npz", affine((6, -4, 2)), AXIAL)
    saved(tmp_path / "u.npz", affine((3, 0, 0)), AXIAL)
    return "accumulate", tmp_path / "doses.csv", "--onto", fixed.folder, "-o", tmp_path / "sum.dcm"


def test_doses_are_weighted_and_summed(tmp_path, course):
    rows = "Dose;Transform;Weight;Inverse\nlater.dcm;t.npz;0,5;\nown.dcm;;1;\nlater.dcm;u.npz;2;yes\n"
    (tmp_path / "doses.csv").write_text(rows)
    assert run(*course) == 0
    values, points = dose_in(tmp_path / "sum.dcm")
    terms = [(0.5, points + np.array([6, -4, 2])), (1, points), (2, points - np.array([3, 0, 0]))]
    np.testing.assert_allclose(
        values, sum(w * gaussian_dose(at) * DOSE_GRID.contains(at) for w, at in terms), atol=3e-3
    )
    made = pydicom.dcmread(tmp_path / "sum.dcm")
    assert made.DoseSummationType == "MULTI_PLAN"
    assert {plan.ReferencedSOPInstanceUID for plan in made.ReferencedRTPlanSequence} == {"1.1", "1.2"}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("dose,transform\nlater.dcm,", "line 2: .*later.dcm is not in the frame of reference"),
        ("dose,transform\nown.dcm,\nown.dcm,", "the same dose"),
        ("dose,transform\nown.dcm,\nbeam.dcm,", "count twice"),
        ("dose,transform\nown.dcm,\nrelative.dcm,t.npz", "only doses in Gy"),
        ("dose,transform\nown.dcm,\neffective.dcm,t.npz", "EFFECTIVE dose and .* PHYSICAL"),
        ("dose,transform,wieght\nown.dcm,,2", "column 'wieght'"),
        ("dose,transform,weight\nown.dcm,,-1", "must be above 0"),
        ("dose,transform,source\nown.dcm,t.npz,moving", "frame of reference"),
        ("dose,transform\nt.npz,own.dcm", "not DICOM, and an RTDOSE file is needed"),
    ],
)
def test_a_sum_that_would_be_wrong_is_refused(tmp_path, capsys, course, rows, cause):
    (tmp_path / "doses.csv").write_text(rows)
    assert re.search(cause, refusal(capsys, *course))
    assert not (tmp_path / "sum.dcm").exists()


def test_the_scans_that_were_registered_are_known_and_set_the_direction(tmp_path, capsys):
    anatomy = Image(np.rint(10 * gaussian_dose(AXIAL.points(), width=20)), AXIAL)
    fixed, moving, other = (write_series(tmp_path / name, anatomy) for name in ("fixed", "moving", "other"))
    assert run("register", fixed.folder, moving.folder, "-o", tmp_path / "run", "--write", "field") == 0
    doses = [write_rtdose(tmp_path / f"{scan.folder.name}.dcm", DOSE, scan) for scan in (fixed, moving, other)]
    words = "apply", "-o", tmp_path / "out.dcm", tmp_path / "run"
    for dose, options, scan in ((doses[1], (), fixed), (doses[0], ("--inverse",), moving)):
        assert run(*words, dose, *options) == 0
        assert pydicom.dcmread(tmp_path / "out.dcm").FrameOfReferenceUID == scan.shared["FrameOfReferenceUID"]
    assert "add or remove --inverse" in refusal(capsys, *words, doses[0])
    assert "belongs to another scan" in refusal(capsys, *words, doses[2])
    assert "other end" in refusal(capsys, *words, doses[1], "--onto", moving.folder)
    assert "belongs to another scan" in refusal(capsys, *words, doses[1], "--onto", other.folder)
