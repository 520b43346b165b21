import numpy as np
import pydicom
import pytest
from matplotlib.path import Path as Polygon

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.transform import Deformation
from kernatomy.io.dicom.structures import read_structures
from tests.io.samples import (
    AXIAL,
    TILT,
    affine,
    ball,
    circle,
    contours_in,
    noise,
    refusal,
    run,
    saved,
    two_scans,
    wave,
    write_rtstruct,
    write_series,
)

HEIGHTS = AXIAL.points()[0, 0, :, 2]


def carried(folder, structures, transform, fixed=AXIAL, moving=AXIAL, options=()):
    scans = two_scans(folder, fixed, moving)
    source = write_rtstruct(folder / "in.dcm", structures, scans[1])
    path = saved(folder / "t.npz", transform, fixed, moving)
    assert run("apply", path, source, "--onto", scans[0].folder, "-o", folder / "out.dcm", *options) == 0
    return contours_in(folder / "out.dcm"), scans[0]


def areas(contours):
    return np.array([np.linalg.norm(np.cross(c, np.roll(c, -1, axis=0)).sum(axis=0)) / 2 for c in contours])


def encloses(contours, x, y, z):
    """By any outline, as the readers that do not subtract inner ones see it."""
    return any(Polygon(c[:, :2]).contains_point((x, y)) for c in contours if abs(c[0, 2] - z) < 0.01)


def test_no_motion_gives_the_same_outlines_on_the_new_scan(tmp_path):
    drawn = ball(14, (3, -2, 1))
    found, scan = carried(tmp_path, {"Rückenmark": drawn, "empty": []}, affine())
    assert found["empty"] == []
    np.testing.assert_allclose(areas(found["Rückenmark"]), areas(drawn), rtol=2e-3)

    made = pydicom.dcmread(tmp_path / "out.dcm")
    frame = made.ReferencedFrameOfReferenceSequence[0]
    assert {
        frame.FrameOfReferenceUID,
        *(roi.ReferencedFrameOfReferenceUID for roi in made.StructureSetROISequence),
    } == {scan.shared["FrameOfReferenceUID"]}
    assert frame.RTReferencedStudySequence[0].RTReferencedSeriesSequence[0].SeriesInstanceUID == scan.series
    assert (made.StudyInstanceUID, made.PatientName) == (scan.shared["StudyInstanceUID"], "Müller^Zoë")
    assert made.ApprovalStatus == "UNAPPROVED"
    assert "ROIVolume" not in made.StructureSetROISequence[0]
    assert made.ROIContourSequence[0].ROIDisplayColor == [3, 0, 9]
    assert made.RTROIObservationsSequence[0].RTROIInterpretedType == "ORGAN"
    for part in made.ROIContourSequence[0].ContourSequence:
        assert (
            part.ContourImageSequence[0].ReferencedSOPInstanceUID
            == scan.uids[HEIGHTS.tolist().index(part.ContourData[2])]
        )
        assert part.NumberOfContourPoints * 3 == len(part.ContourData)


@pytest.mark.parametrize("direction", [np.eye(3), np.diag([-1, 1, -1]), TILT], ids=["axial", "feet first", "oblique"])
def test_carried_outlines_map_onto_the_surface_that_was_drawn(tmp_path, direction):
    fixed = Grid((40, 40, 30), (2, 2, 2.5), 0, direction)
    fixed = Grid(fixed.shape, fixed.spacing, -fixed.centre, direction)
    transform, centre = wave(AXIAL, 3), np.array([3, -2, 1.5])
    found, _ = carried(tmp_path, {"ball": ball(18, centre)}, transform, fixed)
    points = np.concatenate(found["ball"])
    errors = np.abs(np.linalg.norm(transform(points) - centre, axis=1) - 18)
    assert errors.mean() < 0.15
    assert errors.max() < 1.5  # half a slice, at the poles
    planes = fixed.to_index(points)[:, 2]
    np.testing.assert_allclose(planes, np.rint(planes), atol=1e-3)


def test_structures_from_an_oblique_scan(tmp_path):
    moving = Grid(AXIAL.shape, AXIAL.spacing, TILT @ AXIAL.origin, TILT)
    found, _ = carried(
        tmp_path, {"ball": [outline @ TILT.T for outline in ball(18, (0, 0, 1.5))]}, affine(), moving=moving
    )
    assert np.abs(np.linalg.norm(np.concatenate(found["ball"]) - TILT @ (0, 0, 1.5), axis=1) - 18).mean() < 0.15


@pytest.mark.parametrize("shift", [0, 0.7, 1.5, -1.5, 4])
@pytest.mark.parametrize("keyhole", [False, True])
def test_a_tube_keeps_its_hole_its_island_and_its_length(tmp_path, shift, keyhole):
    drawn = []
    for z in HEIGHTS[8:14]:
        outer, inner = circle(20, 0, 0, z), circle(10, 0, 0, z)
        drawn += [np.concatenate([outer, outer[:1], inner[:1], inner[::-1]])] if keyhole else [outer, inner]
        drawn.append(circle(3, 0, 0, z))
    found, _ = carried(tmp_path, {"tube": drawn}, affine((2, 0, shift)))
    assert len(found["tube"]) == 12
    assert areas(found["tube"]).sum() == pytest.approx(6 * np.pi * (400 - 100 + 9), rel=3e-3)
    assert [encloses(found["tube"], x - 2, 0.1, -6) for x in (0, 6, 15, -15, 22)] == [True, False, True, True, False]


@pytest.mark.parametrize("shift", [0.5, 1.4, 1.5, 2.2])
def test_thin_parts_that_do_not_overlap_between_slices_survive(tmp_path, shift):
    vessel = [circle(1.5, 4 * step - 20, 0, z) for step, z in enumerate(HEIGHTS[6:16])]
    found, _ = carried(tmp_path, {"vessel": vessel, "seed": [circle(1, 0, 20, 0)]}, affine((0, 0, shift)))
    np.testing.assert_allclose(areas(found["vessel"]), [np.pi * 1.5**2] * 10, rtol=0.04)
    np.testing.assert_allclose(areas(found["seed"]), [np.pi], rtol=0.03)


def test_a_shift_of_part_of_a_slice_moves_the_centre_by_as_much(tmp_path):
    found, _ = carried(tmp_path, {"ball": ball(18, (0, 0, 1.5))}, affine((0, 0, 4)))
    centre = np.average([outline[0, 2] for outline in found["ball"]], weights=areas(found["ball"]))
    assert centre == pytest.approx(-2.5, abs=0.3)  # the nearest slice would be 1 mm off


def test_points_go_the_other_way_and_inverse_swaps_the_scans(tmp_path):
    structures = {"isocentre": [np.array([[12.0, 6, 0]])], "ball": ball(12, (0, 0, 1.5))}
    for options, factor in (((), 1 / 1.2), (("--inverse",), 1.2)):
        found, _ = carried(tmp_path / str(factor), structures, affine(linear=1.2 * np.eye(3)), options=options)
        np.testing.assert_allclose(found["isocentre"][0], [[12 * factor, 6 * factor, 0]], atol=0.01)
        assert areas(found["ball"]).sum() / areas(structures["ball"]).sum() == pytest.approx(factor**3, rel=0.04)


def test_every_loss_is_told(tmp_path, capsys):
    shifts = np.zeros((*AXIAL.shape, 3), np.float32)
    shifts[..., 2], shifts[30:32, 17:19] = -9, np.nan
    structures = {
        "top": [circle(10, 0, 0, z) for z in HEIGHTS[-6:]],
        "far": ball(5, (900, 0, 0)),
        "torn": ball(9, (26, 0, 0)),
    }
    found, _ = carried(tmp_path, structures, Deformation.from_field(Image(shifts, AXIAL)))
    warnings = capsys.readouterr().err
    assert (len(found["top"]), found["far"]) == (3, [])
    assert "top: 2.82 ml of it lie beyond the scan's slices" in warnings
    assert "far: it lies outside the scan" in warnings
    assert encloses(found["torn"], 26, -1.2, 9)
    assert "torn: it touches places that have no inverse" in warnings


@pytest.mark.parametrize("undefined_length", [False, True])
def test_a_file_is_read_without_observations_and_refused_if_cut_short(tmp_path, undefined_length):
    path = write_rtstruct(
        tmp_path / "a.dcm", {"a": ball(5, (0, 0, 0)), "b": ball(5, (9, 0, 0))}, two_scans(tmp_path)[0]
    )
    made = pydicom.dcmread(path)
    del made.RTROIObservationsSequence, made.ApprovalStatus
    made["ROIContourSequence"].is_undefined_length = undefined_length
    made.save_as(path)
    assert [len(structure.contours) for structure in read_structures(path).structures] == [3, 3]
    whole = path.read_bytes()
    for kept in range(200, len(whole), 397):
        path.write_bytes(whole[:kept])
        with pytest.raises(InputError):
            read_structures(path)


def test_structures_that_do_not_belong_are_refused(tmp_path, capsys):
    fixed, moving = two_scans(tmp_path, moving=AXIAL[:, :, 2:])
    other = write_series(tmp_path / "other", noise(moving.grid))
    transform, out = saved(tmp_path / "t.npz", affine(), fixed.grid, moving.grid), tmp_path / "out.dcm"
    source = write_rtstruct(tmp_path / "in.dcm", {"ball": ball(9, (0, 0, 0))}, moving)
    words = "apply", transform, source, "-o", out
    assert "--onto" in refusal(capsys, *words)
    assert "other end of the transform" in refusal(capsys, *words, "--onto", moving.folder)
    assert "was drawn on" in refusal(capsys, *words, "--onto", moving.folder, "--inverse")
    assert "frame of reference" in refusal(capsys, *words, "--onto", fixed.folder, "--source", other.folder)
    write_rtstruct(source, {"ball": [*ball(9, (0, 0, 0)), circle(9, 0, 0, 0) @ TILT]}, moving)
    assert "parallel planes" in refusal(capsys, *words, "--onto", fixed.folder)
    source.write_bytes(source.read_bytes()[:-900])
    assert "damaged" in refusal(capsys, *words, "--onto", fixed.folder)
    assert not out.exists()
