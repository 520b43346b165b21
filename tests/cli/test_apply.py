import numpy as np
import pytest
import SimpleITK as sitk

from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.io.images.formats import read_image, write_image
from kernatomy.io.points.formats import read_points, write_points
from kernatomy.io.transforms.fields import write_field
from tests.io.samples import GRIDS, OBLIQUE, affine, noise, refusal, run, saved, wave

CUBE = Grid((20, 20, 20), 2, -19)


def warped(folder, image, *words, ending="nii"):
    write_image(image, folder / f"in.{ending}")
    assert run("apply", *words, folder / f"in.{ending}", "-o", folder / f"out.{ending}") == 0
    return read_image(folder / f"out.{ending}", colour=True)


def mapped(folder, points, *words):
    write_points(points, folder / "in.csv")
    assert run("apply", *words, folder / "in.csv", "-o", folder / "out.csv") == 0
    return read_points(folder / "out.csv").points


@pytest.mark.parametrize("name", ["t.npz", "field.nii"])
@pytest.mark.parametrize("grid", GRIDS.values(), ids=GRIDS)
def test_an_image_is_warped_as_simpleitk_warps_it_by_the_field(tmp_path, grid, name):
    image = noise(grid.with_spacing(2.2), np.float32)
    saved(tmp_path / "t.npz", wave(grid), grid, image.grid)
    write_field(wave(grid), grid, tmp_path / "field.nii")
    ours = warped(tmp_path, image, tmp_path / name, "--fill", -5)
    field = sitk.DisplacementFieldTransform(sitk.ReadImage(tmp_path / "field.nii", sitk.sitkVectorFloat64))
    theirs = sitk.Resample(
        sitk.ReadImage(tmp_path / "in.nii"), sitk.ReadImage(tmp_path / "out.nii"), field, sitk.sitkLinear, -5
    )
    assert ours.grid.matches(grid)
    np.testing.assert_allclose(ours.data, sitk.GetArrayFromImage(theirs).T, atol=0.02)


def test_ct_is_filled_with_its_background(tmp_path):
    data = np.full(CUBE.shape, -1000, np.int16)
    data[4:-4, 4:-4] = 40
    found = warped(tmp_path, Image(data, CUBE), saved(tmp_path / "t.npz", affine((0, 0, 10)), CUBE))
    assert set(np.unique(found.data[:, :, -4:])) == {-1000}


@pytest.mark.parametrize("options", [(), ("--labels",), ("--no-labels",)])
@pytest.mark.parametrize(("dtype", "values"), [("u1", (255, 255)), ("i4", (16777217, 3)), ("f4", (1, 7))])
def test_labels_keep_their_values_and_type_and_nothing_wraps_round(tmp_path, options, dtype, values):
    data = np.zeros(CUBE.shape, dtype)
    data[4:16, 4:16, 4:10], data[4:16, 4:16, 10:16] = values
    found = warped(tmp_path, Image(data, CUBE), saved(tmp_path / "t.npz", wave(CUBE), CUBE), *options).data
    assert (found.dtype, found.min(), found.max()) == (data.dtype, 0, max(values))
    assert (set(np.unique(found)) == {0, *values}) == (options != ("--no-labels",))


def test_a_flat_phantom_with_soft_edges_is_interpolated(tmp_path):
    data = np.rint(200 * np.clip(4 - np.linalg.norm(CUBE.points() - 0.3, axis=-1) / 4, 0, 1)).astype(np.uint8)
    found = warped(tmp_path, Image(data, CUBE), saved(tmp_path / "t.npz", affine((1, 0, 0)), CUBE)).data
    np.testing.assert_allclose(found[:-1], data[:-1] / 2 + data[1:] / 2, atol=0.51)


def test_a_colour_picture_keeps_its_colours(tmp_path):
    grid, rgb = Grid((12, 9)), np.random.default_rng(0).integers(0, 256, (12, 9, 3), np.uint8)
    found = warped(tmp_path, Image(rgb, grid), saved(tmp_path / "t.npz", affine((2, 1)), grid), ending="png")
    np.testing.assert_array_equal(found.data[:-2, :-1], rgb[2:, 1:])


def test_onto_and_inverse_choose_the_grid(tmp_path):
    moving = CUBE.with_spacing(3)
    path, ramp = saved(tmp_path / "t.npz", affine((4, 0, 0)), CUBE, moving), Image(CUBE.points()[..., 0], CUBE)
    back = warped(tmp_path, ramp, path, "--inverse")
    assert back.grid.matches(moving)
    np.testing.assert_allclose(back.data[2:], moving.points()[2:, ..., 0] - 4, atol=0.01)
    write_image(noise(OBLIQUE), tmp_path / "like.nrrd")
    assert warped(tmp_path, ramp, path, "--onto", tmp_path / "like.nrrd").grid.matches(OBLIQUE)


def test_a_chain_runs_from_fixed_to_moving_and_back(tmp_path):
    scale, points = affine(linear=1.2 * np.eye(3)), np.random.default_rng(0).uniform(-10, 10, (50, 3))
    first, second = saved(tmp_path / "a.npz", scale, CUBE), saved(tmp_path / "run" / "transform.npz", wave(CUBE), CUBE)
    there = mapped(tmp_path, points, first, second.parent)
    np.testing.assert_allclose(there, wave(CUBE)(1.2 * points), atol=1e-4)
    np.testing.assert_allclose(mapped(tmp_path, there, first, second, "--inverse"), points, atol=0.02)
    np.testing.assert_allclose(
        mapped(tmp_path, points, first, second, "--invert", 1), wave(CUBE)(points / 1.2), atol=0.02
    )


def test_the_inverse_of_a_scaling_in_a_field_is_not_the_negated_field(tmp_path):
    write_field(affine(linear=1.2 * np.eye(3)), CUBE, tmp_path / "field.nii")
    np.testing.assert_allclose(
        mapped(tmp_path, [[12, -6, 18]], tmp_path / "field.nii", "--inverse"), [[10, -5, 15]], atol=0.01
    )


def test_points_outside_the_image_are_counted(tmp_path, capsys):
    found = mapped(tmp_path, [[0, 0, 0], [99, 0, 0], [np.nan] * 3], saved(tmp_path / "t.npz", affine((1, 2, 3)), CUBE))
    np.testing.assert_allclose(found, [[1, 2, 3], [100, 2, 3], [np.nan] * 3])
    assert "1 of 3 points lie outside the image" in capsys.readouterr().err


def test_bad_requests_get_one_line_and_change_nothing(tmp_path, capsys):
    path, image, out = saved(tmp_path / "t.npz", affine(), CUBE), tmp_path / "a.nii", tmp_path / "out.nii"
    write_image(noise(CUBE), image)
    write_image(noise(Grid((5, 5, 5), 1, 900)), tmp_path / "far.nii")
    write_image(noise(Grid((5, 5))), tmp_path / "flat.nii")
    write_field(affine(), CUBE, tmp_path / "field.nii")
    before = image.read_bytes()
    for words, cause in [
        ((path, image, "-o", image), "would be overwritten"),
        ((image, path, "-o", out), "not a displacement field"),
        ((tmp_path / "none.npz", image, "-o", out), "no such file"),
        ((path, tmp_path / "far.nii", "-o", out), "lies outside"),
        ((path, tmp_path / "flat.nii", "-o", out), "is 2-D"),
        ((path, image, "-o", tmp_path / "out.csv"), "must end in"),
        ((path, image, "-o", out, "--invert", 2), "names no transform"),
        ((path, image, "-o", out, "--fill", 1e6), "does not fit"),
        ((path, image, "-o", out, "--units", "mm"), "does not apply"),
        ((tmp_path / "field.nii", image, "-o", out, "--inverse"), "--onto"),
    ]:
        assert cause in refusal(capsys, "apply", *words)
    assert image.read_bytes() == before
    assert not out.exists()
