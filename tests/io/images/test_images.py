import gzip
from pathlib import Path

import nibabel
import numpy as np
import PIL.Image
import pytest
import SimpleITK as sitk

from kernatomy.compute.threads import use_threads
from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.io.images.bare import read_bare_image
from kernatomy.io.images.formats import read_image, read_phases, write_image
from tests.io.samples import GRIDS, OBLIQUE, TILT, noise, refusal, run

VOLUMES = ["nii", "nii.gz", "nrrd", "nhdr", "mha", "mhd"]
RAS = np.diag([-1, -1, 1, 1])


@pytest.mark.parametrize("ending", VOLUMES)
@pytest.mark.parametrize("grid", GRIDS.values(), ids=GRIDS)
def test_simpleitk_and_we_agree_on_every_voxel_and_its_place(tmp_path, grid, ending):
    image, corner = noise(grid), [n - 1 for n in grid.shape]
    write_image(image, tmp_path / f"ours.{ending}")
    theirs = sitk.ReadImage(tmp_path / f"ours.{ending}")
    np.testing.assert_array_equal(sitk.GetArrayFromImage(theirs).T, image.data)
    np.testing.assert_allclose(theirs.TransformIndexToPhysicalPoint(corner), grid.to_world(corner), atol=1e-4)

    sitk.WriteImage(theirs, tmp_path / f"theirs.{ending}")
    back = read_image(tmp_path / f"theirs.{ending}")
    np.testing.assert_array_equal(back.data, image.data, strict=True)
    assert back.grid.matches(grid)
    assert back.name == str(tmp_path / f"theirs.{ending}")


@pytest.mark.parametrize("ending", ["nii.gz", "NII", "nrrd", "mha"])
@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i4", "u4", "i8", "f4", "f8"])
def test_the_data_type_is_kept(tmp_path, dtype, ending):
    write_image(noise(OBLIQUE, dtype), tmp_path / f"a.{ending}")
    np.testing.assert_array_equal(read_image(tmp_path / f"a.{ending}").data, noise(OBLIQUE, dtype).data, strict=True)


def test_freesurfer_volumes_lie_where_nibabel_puts_them(tmp_path):
    image = noise(GRIDS["permuted"], np.int32)
    write_image(image, tmp_path / "aseg.mgz")
    np.testing.assert_allclose(RAS @ nibabel.load(tmp_path / "aseg.mgz").affine, image.grid.affine, atol=1e-4)
    back = read_image(tmp_path / "aseg.mgz")
    np.testing.assert_array_equal(back.data, image.data, strict=True)
    assert back.grid.matches(image.grid)


def test_gzip_is_the_same_for_any_thread_count_and_any_reader_takes_it(tmp_path):
    image = noise(Grid((128, 128, 90)))
    for count in (1, 4):
        with use_threads(count):
            write_image(image, tmp_path / f"{count}.nii.gz")
    write_image(image, tmp_path / "plain.nii")
    assert (tmp_path / "1.nii.gz").read_bytes() == (tmp_path / "4.nii.gz").read_bytes()
    assert gzip.decompress((tmp_path / "4.nii.gz").read_bytes()) == (tmp_path / "plain.nii").read_bytes()


def test_a_shear_and_nan_are_read_as_they_are(tmp_path):
    affine, data = np.diag([1.0, 2, 3, 1]), np.ones((4, 5, 6), "f4")
    affine[0, 1], data[1, 2, 3] = 1e-3, np.nan
    nibabel.save(nibabel.Nifti1Image(data, affine), tmp_path / "a.nii")
    image = read_image(tmp_path / "a.nii")
    np.testing.assert_allclose(image.grid.affine, RAS @ affine, atol=1e-7)
    np.testing.assert_array_equal(image.data, data)


@pytest.mark.parametrize(("slope", "intercept", "dtype"), [(1, -1024, "i2"), (0.5, 3, "f4"), (1, 32700, "f4")])
def test_scaling_and_byte_order_are_applied(tmp_path, slope, intercept, dtype):
    data = noise(OBLIQUE, ">u2").data
    made = nibabel.Nifti1Image(data, np.eye(4), nibabel.Nifti1Header(endianness=">"), dtype="u2")
    made.header.set_slope_inter(slope, intercept)
    nibabel.save(made, tmp_path / "a.nii")
    expected = (data.astype(float) * slope + intercept).astype(dtype)
    np.testing.assert_array_equal(read_image(tmp_path / "a.nii").data, expected, strict=True)


@pytest.mark.parametrize("case", ["micron", "meter", "no orientation", "pair", "nifti 2"])
def test_unusual_nifti_headers(tmp_path, case):
    kind = {"pair": nibabel.Nifti1Pair, "nifti 2": nibabel.Nifti2Image}.get(case, nibabel.Nifti1Image)
    made = kind(noise(OBLIQUE).data, None if case == "no orientation" else RAS @ OBLIQUE.affine)
    made.header.set_xyzt_units(case if case in ("micron", "meter") else "mm")
    path = tmp_path / ("a.img" if case == "pair" else "a.nii")
    nibabel.save(made, path)
    image = read_image(path)
    expected = (
        OBLIQUE.to_world([3, 4, 5])
        if case == "nifti 2"
        else sitk.ReadImage(path).TransformIndexToPhysicalPoint([3, 4, 5])
    )
    np.testing.assert_allclose(image.grid.to_world([3, 4, 5]), expected, rtol=1e-4)
    np.testing.assert_array_equal(image.data, noise(OBLIQUE).data)


@pytest.mark.parametrize("shape", [(64, 64, 1), (64, 1, 64), (1, 64, 64)])
@pytest.mark.parametrize("direction", [np.eye(3), TILT])
def test_one_slice_is_2d_and_keeps_its_lengths(tmp_path, shape, direction):
    grid = Grid(shape, (1, 2, 3), (5, 6, 7), direction)
    write_image(noise(grid), tmp_path / "a.nii")
    flat = read_image(tmp_path / "a.nii").grid
    assert flat.shape == (64, 64)
    np.testing.assert_allclose(flat.spacing, grid.spacing[np.array(shape) > 1], rtol=1e-6)
    np.testing.assert_allclose(flat.direction.T @ flat.direction, np.eye(2), atol=1e-6)
    if shape[2] == 1 and direction is not TILT:
        np.testing.assert_allclose(flat.origin, (5, 6))


@pytest.mark.parametrize("ending", ["png", "tif", "nii", "nrrd"])
def test_colour_is_luminance_unless_it_is_asked_for(tmp_path, ending):
    rgb = np.random.default_rng(0).integers(0, 256, (9, 7, 3), np.uint8)
    write_image(Image(rgb, Grid((9, 7))), tmp_path / f"a.{ending}")
    np.testing.assert_array_equal(read_image(tmp_path / f"a.{ending}", colour=True).data, rgb)
    grey = np.asarray(PIL.Image.fromarray(rgb).convert("L"))
    np.testing.assert_allclose(read_image(tmp_path / f"a.{ending}").data, grey.astype(float), atol=1)


@pytest.mark.parametrize("ending", ["png", "jpg", "tiff"])
def test_pictures_count_in_pixels_whatever_their_dots_per_inch(tmp_path, ending):
    rows = np.zeros((16, 24), np.uint8)
    rows[:8, 16:] = 200
    PIL.Image.fromarray(rows).save(tmp_path / f"a.{ending}", dpi=(300, 150))
    image = read_image(tmp_path / f"a.{ending}")
    assert image.grid.matches(Grid((24, 16)))
    np.testing.assert_array_equal(image.data, rows.T)


@pytest.mark.parametrize(("name", "shape", "dtype"), [("a.png", (5, 4), "u2"), ("a.tif", (5, 4, 3), "f4")])
def test_deep_pictures_and_tiff_stacks(tmp_path, name, shape, dtype):
    image = Image(noise(Grid(shape), dtype).data * 300, Grid(shape))
    write_image(image, tmp_path / name)
    np.testing.assert_array_equal(read_image(tmp_path / name).data, image.data, strict=True)


@pytest.mark.parametrize("ending", ["nii.gz", "nrrd", "mha"])
def test_a_4d_file_points_to_series_and_reads_as_phases(tmp_path, ending):
    phases = [noise(OBLIQUE, seed=seed) for seed in range(3)]
    write_image(phases[0], tmp_path / "one.nrrd")
    parts = [sitk.GetImageFromArray(phase.data.T) for phase in phases]
    for part in parts:
        part.CopyInformation(sitk.ReadImage(tmp_path / "one.nrrd"))
    sitk.WriteImage(sitk.JoinSeries(parts), tmp_path / f"all.{ending}")
    with pytest.raises(InputError, match="3 phases; `kernatomy series`"):
        read_image(tmp_path / f"all.{ending}")
    for found, phase in zip(read_phases(tmp_path / f"all.{ending}"), phases, strict=True):
        np.testing.assert_array_equal(found.data, phase.data)
        assert found.grid.matches(OBLIQUE)


@pytest.mark.parametrize("ending", ["nii", "nii.gz", "mgz", "nrrd", "mha", "png", "jpg", "tif"])
@pytest.mark.parametrize("fault", ["missing", "empty", "cut short", "cut in the header", "text"])
def test_a_bad_file_gets_one_line_that_names_it(tmp_path, capfd, fault, ending):
    path = tmp_path / f"scan.{ending}"
    write_image(noise(Grid((40, 40) if ending in ("png", "jpg") else (20, 20, 8)), np.uint8), path)
    whole = path.read_bytes()
    path.unlink()
    content = {
        "empty": b"",
        "cut short": whole[: len(whole) * 2 // 3],
        "cut in the header": whole[:30],
        "text": b"a,b\n" * 200,
    }
    if fault != "missing":
        path.write_bytes(content[fault])
    assert path.name in refusal(capfd, "convert", path, "-o", tmp_path / "out.nii")
    assert not (tmp_path / "out.nii").exists()


@pytest.mark.parametrize(
    ("ending", "fault"),
    [
        ("nii.gz", "changed"),
        ("nii.gz", "cut"),
        ("nrrd", "cut"),
        ("mha", "cut"),
        ("nrrd", "changed"),
        ("mha", "changed"),
    ],
)
def test_damage_inside_compressed_data_is_noticed(tmp_path, ending, fault):
    path = tmp_path / f"a.{ending}"
    sitk.WriteImage(sitk.GetImageFromArray(noise(Grid((30, 30, 30))).data), path, useCompression=True)
    whole = path.read_bytes()
    path.write_bytes(whole[:-5000] + (b"" if fault == "cut" else bytes(100) + whole[-4900:]))
    with pytest.raises(InputError, match="damaged"):
        read_image(path)


def test_sizes_past_the_limit_are_refused_from_the_header(tmp_path):
    header = nibabel.Nifti1Header()
    header.set_data_shape((30000, 30000, 30000))
    (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(4))
    lines = "NDims = 3\nDimSize = 2000 2000 2000\nElementType = MET_SHORT\nElementDataFile = LOCAL\n"
    (tmp_path / "a.mha").write_text(lines)
    for name in ("a.nii", "a.mha"):
        with pytest.raises(InputError, match="the limits are 1,073,741,824 voxels and 8 GB"):
            read_image(tmp_path / name)


def test_a_full_disk_leaves_the_earlier_file(tmp_path, monkeypatch):
    def fail(parts, path):
        Path(path).write_bytes(b"half")
        raise OSError(28, "No space left on device")

    write_image(noise(OBLIQUE), tmp_path / "a.nii.gz")
    monkeypatch.setattr("kernatomy.io.images.nifti.write_gzip", fail)
    with pytest.raises(OSError, match="No space"):
        write_image(noise(OBLIQUE, seed=1), tmp_path / "a.nii.gz")
    assert [path.name for path in tmp_path.iterdir()] == ["a.nii.gz"]
    np.testing.assert_array_equal(read_image(tmp_path / "a.nii.gz").data, noise(OBLIQUE).data)


@pytest.mark.parametrize(("name", "cause"), [("a.png", "PNG cannot hold"), ("a.bmp", "must end in")])
def test_a_format_that_cannot_hold_the_image_is_refused(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        write_image(noise(OBLIQUE), tmp_path / name)


def test_a_header_does_not_take_over_the_data_file_of_another(tmp_path):
    write_image(noise(OBLIQUE), tmp_path / "a.nhdr")
    with pytest.raises(InputError, match=r"would overwrite .*a\.raw"):
        write_image(noise(OBLIQUE, seed=1), tmp_path / "a.mhd")


def test_a_bare_scan_needs_its_size_and_spacing(tmp_path, capsys):
    image, path = noise(Grid((8, 6, 4), (0.97, 0.97, 2.5))), tmp_path / "case1_T00.img"
    image.data.T.astype("<i2").tofile(path)
    assert "kernatomy convert" in refusal(capsys, "convert", path, "-o", tmp_path / "a.nii")
    with pytest.raises(InputError, match=r"384 bytes, and 8 x 6 x 5 voxels of int16 take 480"):
        read_bare_image(path, Grid((8, 6, 5)))
    assert run("convert", path, "-o", tmp_path / "a.nii", "--size", 8, 6, 4, "--spacing", 0.97, 0.97, 2.5) == 0
    np.testing.assert_array_equal(read_image(tmp_path / "a.nii").data, image.data)
    assert read_image(tmp_path / "a.nii").grid.matches(image.grid)
