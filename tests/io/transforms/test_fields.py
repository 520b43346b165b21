import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from kernatomy.compute.threads import use_threads
from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.io.transforms.chains import read_route
from kernatomy.io.transforms.fields import read_field, write_field
from tests.io.samples import GRIDS, OBLIQUE, wave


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
        ((4, 4, 4, 1, 3), (1007, (), "NREG_TRANS"), "does not mark as ITK's"),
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
