"""The one door for images and transforms, against the libraries' own readers."""

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

import kernatomy as ka
from tests.io.samples import OBLIQUE, noise

PHANTOM = ka.Phantom((40, 30, 32))


class ANTsImage:
    """The attributes of ANTsPy's image, whose array has ITK's order of axes."""

    __module__ = "ants.core.ants_image"
    has_components = False

    def __init__(self, path):
        self._image = sitk.ReadImage(path)
        self.spacing, self.origin = self._image.GetSpacing(), self._image.GetOrigin()
        self.direction = np.reshape(self._image.GetDirection(), (3, 3))

    def numpy(self):
        return sitk.GetArrayFromImage(self._image).T


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    paths = [tmp_path_factory.mktemp("pair") / name for name in ("fixed.nii", "moving.nii")]
    for path, phase in zip(paths, (0, 0.5), strict=True):
        ka.write_image(PHANTOM.image(phase), path)
    return paths


@pytest.fixture(scope="module")
def result(files):
    return ka.register(*files, preset="fast")


@pytest.mark.parametrize("read", [str, sitk.ReadImage, nibabel.load, ANTsImage])
def test_an_oblique_image_is_the_same_from_every_library(read, tmp_path):
    ka.write_image(image := noise(OBLIQUE), tmp_path / "a.nii")
    found = ka.as_image(read(tmp_path / "a.nii"))
    assert found.grid.matches(OBLIQUE) and np.array_equal(found.data, image.data)


@pytest.mark.parametrize("convert", [ka.Image.to_sitk, ka.Image.to_nibabel])
@pytest.mark.parametrize("grid", [OBLIQUE, ka.Grid((7, 5), (2, 3), (1, -4))], ids=["3-D", "2-D"])
def test_an_image_converts_back(convert, grid):
    found = ka.as_image(convert(image := noise(grid)))
    assert found.grid.matches(grid) and np.array_equal(found.data, image.data)


@pytest.mark.parametrize("read", [sitk.ReadImage, nibabel.load])
def test_a_pair_gives_the_same_motion_however_it_is_held(files, result, read):
    points = PHANTOM.landmarks().fixed
    np.testing.assert_allclose(
        ka.register(*map(read, files), preset="fast").transform(points), result.transform(points), atol=1e-3
    )


def test_arrays_have_voxels_of_one_millimetre_and_a_mask_lies_on_its_scan():
    moving = ka.Phantom((90, 70)).image().data
    result = ka.register(np.roll(moving, -2, 0), moving, fixed_mask=np.ones(moving.shape))
    np.testing.assert_allclose(result.transform([[45.0, 35.0]]), [[47, 35]], atol=0.1)
    assert ka.as_image(moving > 0, like=ka.Phantom((90, 70)).image()).grid.spacing[0] == 4


def test_what_is_no_image_is_named():
    with pytest.raises(ka.InputError, match="dict is no image"):
        ka.as_image({})


def test_a_transform_converts_to_simpleitk_and_back(result):
    shift = ka.Affine(np.array([[1, 0.1, 0, 3], [0, 1, 0, -2], [0, 0, 0.9, 1], [0, 0, 0, 1]]))
    points = PHANTOM.grid.points()[5:-5:4, 5:-5:4, 5:-5:4].reshape(-1, 3)
    for transform in result.transform, shift, ka.Chain((result.transform, shift)):
        theirs = transform.to_sitk()
        np.testing.assert_allclose([theirs.TransformPoint(p) for p in points.tolist()], transform(points), atol=1e-3)
        errors = ka.landmark_errors(theirs, ka.LandmarkPair(points, transform(points)))
        assert errors.after.max() < 1e-3


def test_any_transform_is_saved_and_assessed(files, result, tmp_path):
    chain, points = ka.Chain((result.transform, ka.Affine(np.eye(4)))), PHANTOM.landmarks().fixed
    ka.write_transform(chain, tmp_path / "t.npz")
    np.testing.assert_allclose(ka.read_transform(tmp_path / "t.npz")(points), chain(points), atol=1e-4)
    quality = ka.assess(tmp_path / "t.npz", fixed=files[0], moving=files[1])
    assert quality.measured.agreement.after == pytest.approx(ka.assess(result).measured.agreement.after, abs=0.01)
    with pytest.raises(ka.InputError, match="fixed= and moving="):
        ka.assess(chain)


def test_results_are_brief_and_show_themselves(files, result, tmp_path, capsys):
    run = ka.run_registration(*files, tmp_path, write="none", preset="fast")
    assert all(len(repr(record)) < 600 for record in (result, result.transform, run, run.quality, result.fixed))
    assert result._repr_html_().count("<img") == 3
    assert run.record.version == 1 and capsys.readouterr() == ("", "")
