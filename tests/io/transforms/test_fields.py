import h5py
import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk

from kernatomy.compute.threads import use_threads
from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.io.images.formats import write_image
from kernatomy.io.transforms.chains import read_route
from kernatomy.io.transforms.fields import read_field, write_field
from tests.io.samples import GRIDS, OBLIQUE, TILT, affine, refusal, wave

RAS = np.array([-1, -1, 1])


def mapped_by(transform, points):
    return np.array([transform.TransformPoint(point) for point in points.tolist()])


def centres(grid):
    return grid.points().reshape(-1, grid.ndim)[::7]


@pytest.mark.parametrize("name", ["field.nii", "field.nii.gz", "field.nrrd", "field.mha"])
@pytest.mark.parametrize("grid", GRIDS.values(), ids=GRIDS)
def test_simpleitk_maps_voxel_centres_as_we_do_and_we_read_its_fields(tmp_path, grid, name):
    transform, points = wave(grid.with_spacing(5)), centres(grid)
    write_field(transform, grid, tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert sitk.ReadImage(tmp_path / name).GetPixelID() == sitk.sitkVectorFloat32
    field = sitk.ReadImage(tmp_path / name, sitk.sitkVectorFloat64)
    sitk.WriteImage(field, tmp_path / f"their_{name}")
    np.testing.assert_allclose(mapped_by(sitk.DisplacementFieldTransform(field), points), transform(points), atol=1e-4)
    np.testing.assert_allclose(read_route([tmp_path / f"their_{name}"]).transform(points), transform(points), atol=1e-4)


@pytest.mark.parametrize("grid", GRIDS.values(), ids=GRIDS)
def test_the_slicer_field_holds_ras_vectors(tmp_path, grid):
    transform = wave(grid)
    write_field(transform, grid, tmp_path / "a.nii", slicer=True)
    stored, truth = nibabel.load(tmp_path / "a.nii"), transform(grid.points()) - grid.points()
    assert (stored.header["intent_code"], stored.shape[3:]) == (1006, (1, 3))
    np.testing.assert_allclose(-stored.get_fdata()[..., :2].squeeze(), truth[..., :2], atol=1e-5)
    np.testing.assert_allclose(read_field(tmp_path / "a.nii").data, truth, atol=1e-5)
    if grid.ndim == 3:
        np.testing.assert_allclose(
            sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "a.nii")).swapaxes(0, 2), truth, atol=1e-5
        )


def test_a_field_of_many_slabs_is_the_same_on_any_number_of_threads(tmp_path):
    grid = Grid((90, 80, 101), 0.3, OBLIQUE.origin, OBLIQUE.direction)
    for count in (1, 4):
        with use_threads(count):
            write_field(wave(OBLIQUE), grid, tmp_path / f"{count}.nii")
    assert (tmp_path / "1.nii").read_bytes() == (tmp_path / "4.nii").read_bytes()
    np.testing.assert_allclose(read_field(tmp_path / "4.nii").data, wave(OBLIQUE).displacement(grid).data, atol=1e-5)


@pytest.mark.parametrize(
    ("shape", "intent", "cause"),
    [
        ((4, 4, 4, 3), (0,), "fourth axis"),
        ((4, 4, 4, 1, 3), (0,), "does not mark as ITK's"),
        ((4, 4, 4, 3), (2006,), "warp of FSL"),
        ((4, 4, 4), (0,), "not a displacement field"),
    ],
)
def test_fields_of_unknown_convention_are_refused(tmp_path, shape, intent, cause):
    made = nibabel.Nifti1Image(np.ones(shape, "f4"), np.eye(4))
    made.header.set_intent(*intent)
    nibabel.save(made, tmp_path / "a.nii")
    with pytest.raises(InputError, match=cause):
        read_field(tmp_path / "a.nii")


@pytest.mark.parametrize("name", ["a.mat", "a.tfm", "composite.h5"])
def test_itk_transform_files(tmp_path, name):
    theirs = sitk.AffineTransform([1.1, 0.1, 0, -0.2, 0.9, 0, 0, 0.1, 1], (1, 2, 3), (10, -5, 20))
    if name.endswith(".h5"):
        write_field(wave(OBLIQUE), OBLIQUE, tmp_path / "field.nii")
        field = sitk.DisplacementFieldTransform(sitk.ReadImage(tmp_path / "field.nii", sitk.sitkVectorFloat64))
        theirs = sitk.CompositeTransform([theirs, field])
    sitk.WriteTransform(theirs, tmp_path / name)
    points = centres(OBLIQUE)
    np.testing.assert_allclose(read_route([tmp_path / name]).transform(points), mapped_by(theirs, points), atol=1e-4)


@pytest.mark.parametrize(
    ("intent", "positions", "unit"),
    [
        ((1007, (), "Mapping"), True, "mm"),
        ((1007, (0,), "NREG_TRANS"), True, "mm"),
        ((1007, (1,), "NREG_TRANS"), False, "mm"),
        ((1006, (), ""), False, "micron"),
    ],
)
def test_the_fields_of_spm_and_niftyreg_are_in_ras_and_may_hold_positions(tmp_path, intent, positions, unit):
    truth, scale = wave(OBLIQUE).displacement(OBLIQUE).data, 1000 if unit == "micron" else 1
    stored = scale * RAS * (truth + positions * OBLIQUE.points())
    made = nibabel.Nifti1Image(stored[:, :, :, None], np.diag([*scale * RAS, 1]) @ OBLIQUE.affine)
    made.header["intent_code"], made.header["intent_p1"], made.header["intent_name"] = (
        intent[0],
        sum(intent[1]),
        intent[2],
    )
    made.header.set_xyzt_units(unit)
    nibabel.save(made, tmp_path / "a.nii")
    np.testing.assert_allclose(read_field(tmp_path / "a.nii").data, truth, atol=1e-4)


@pytest.mark.parametrize("kind", ["vector", "list", "point"])
@pytest.mark.parametrize("frame", [None, TILT], ids=["no frame", "a measurement frame"])
def test_nrrd_vectors_follow_the_space_and_the_measurement_frame(tmp_path, frame, kind):
    truth = wave(OBLIQUE).displacement(OBLIQUE).data
    stored = RAS * (truth + (kind == "point") * OBLIQUE.points()) / 10 @ (np.eye(3) if frame is None else frame)
    header = {
        "space": "right-anterior-superior",
        "space units": ["cm"] * 3,
        "space directions": [[np.nan] * 3, *(RAS * OBLIQUE.affine[:3, :3].T / 10)],
        "space origin": RAS * OBLIQUE.origin / 10,
        "kinds": [kind, *["domain"] * 3],
    } | ({} if frame is None else {"measurement frame": frame.T})
    nrrd.write(str(tmp_path / "a.nrrd"), np.moveaxis(stored, -1, 0), header)
    found = read_field(tmp_path / "a.nrrd")
    assert found.grid.matches(OBLIQUE)
    np.testing.assert_allclose(found.data, truth, atol=1e-4)


@pytest.mark.parametrize("name", ["a.nrrd", "a.mha"])
def test_a_modeling_field_is_inverted(tmp_path, name):
    grid = Grid((21, 21, 21), 2, -20)
    field = affine(linear=1.25 * np.eye(3)).displacement(grid).to_sitk()
    field.SetMetaData("displacement field type", "modeling")
    sitk.WriteImage(field, tmp_path / name)
    np.testing.assert_allclose(read_route([tmp_path / name]).transform([[10, -5, 0]]), [[8, -4, 0]], atol=0.01)
    np.testing.assert_allclose(read_field(tmp_path / name).data, -0.2 * grid.points(), atol=0.02)


def test_itk_finds_a_field_and_a_scan_on_a_tilted_grid_where_they_are(tmp_path, caplog):
    grid = Grid((30, 30, 20), (3, 3, 4), -40, [[1, 0, 0], [0, 0.96, 0], [0, -0.28, 1]])
    turn, points = affine(linear=TILT), centres(grid[2:-2, 2:-2, :])[::20]
    for ending in ("nii", "nrrd", "mha"):
        write_field(turn, grid, tmp_path / f"field.{ending}")
        field = sitk.DisplacementFieldTransform(sitk.ReadImage(tmp_path / f"field.{ending}", sitk.sitkVectorFloat64))
        np.testing.assert_allclose(mapped_by(field, points), turn(points), atol=0.01)
        write_image(Image(grid.points() @ [1, 2, 3], grid), tmp_path / f"scan.{ending}")
        scan = sitk.ReadImage(tmp_path / f"scan.{ending}")
        found = [scan.EvaluateAtPhysicalPoint(point) for point in points.tolist()]
        np.testing.assert_allclose(found, points @ [1, 2, 3], atol=0.01)
    assert [record.getMessage().split()[0] for record in caplog.records] == ["field.nii", "scan.nii"]


@pytest.mark.parametrize("ending", ["tfm", "mat", "h5"])
@pytest.mark.parametrize(
    "theirs",
    [
        sitk.Euler3DTransform((1, 2, 3), 0.1, 0.2, 0.3, (4, 5, 6)),
        sitk.Similarity2DTransform(1.2, 0.3, (4, 5), (1, 2)),
        sitk.ScaleTransform(3, (1, 2, 3)),
        sitk.ScaleSkewVersor3DTransform((1, 2, 3), [0.1] * 6, (0, 0, 1), 0.3, (4, 5, 6), (1, 2, 3)),
        sitk.TranslationTransform(2, (4, 5)),
        sitk.Transform(3, sitk.sitkIdentity),
    ],
    ids=lambda theirs: theirs.GetName(),
)
def test_every_linear_kind_maps_as_in_simpleitk(tmp_path, theirs, ending):
    sitk.WriteTransform(theirs, tmp_path / f"a.{ending}")
    points = centres(OBLIQUE)[:5, : theirs.GetDimension()]
    found = read_route([tmp_path / f"a.{ending}"]).transform(points)
    np.testing.assert_allclose(found, mapped_by(theirs, points), atol=1e-4)


def test_several_transforms_and_one_cut_short_are_refused(tmp_path, capfd):
    for name in ("a.tfm", "a.mat", "a.h5"):
        sitk.WriteTransform(sitk.AffineTransform(3), tmp_path / name)
    whole = {name: (tmp_path / name).read_bytes() for name in ("a.tfm", "a.mat", "a.h5")}
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        file.copy("TransformGroup/0", "TransformGroup/1")
    for name, content in whole.items():
        words = "export", tmp_path / name, "-o", tmp_path / "out.nii"
        if name != "a.h5":
            (tmp_path / name).write_bytes(2 * content)
        assert "lists 2 transforms" in refusal(capfd, *words)
        (tmp_path / name).write_bytes(content[:-30])
        assert "is damaged" in refusal(capfd, *words)


def test_a_damaged_text_in_an_hdf5_file_is_refused_before_the_library_loops_on_it(tmp_path):
    sitk.WriteTransform(sitk.AffineTransform(3), path := tmp_path / "a.h5")
    content = bytearray(path.read_bytes())
    content[content.index(b"GCOL") + 24] = 255  # the length of the first text
    path.write_bytes(content)
    with pytest.raises(InputError, match="wrong length"):
        read_route([path])
