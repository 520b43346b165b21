"""A header field that changes what the numbers mean is honoured."""

import nibabel
import nrrd
import numpy as np
import PIL.Image
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

import kernatomy as ka
from kernatomy.io.images.nifti_header import qform, usual_header
from tests.io.samples import OBLIQUE, noise, refusal, run

RAS = np.diag([-1, -1, 1, 1])
VALUES = np.arange(24, dtype="<i2").reshape(4, 3, 2).T  # 2 x 3 x 4, with the first axis fastest


def test_our_nifti_header_is_the_one_that_nibabel_reads(tmp_path):
    turns = [*Rotation.random(20, random_state=0).as_matrix(), np.eye(3), np.diag([1, -1, -1]), np.eye(3)[[1, 0, 2]]]
    for number, turn in enumerate(turns):
        grid = ka.Grid((3, 4, 5), (1, 2, 3), (7, -8, 9), turn * (1, 1, (-1) ** number))
        ka.write_image(noise(grid), tmp_path / "a.nii")
        theirs, block = nibabel.load(tmp_path / "a.nii").header, (tmp_path / "a.nii").read_bytes()[:352]
        assert nibabel.Nifti1Header.diagnose_binaryblock(block[:348]) == ""
        for found in (theirs.get_sform(), theirs.get_qform(), qform(usual_header(block))):
            np.testing.assert_allclose(found, RAS @ grid.affine, atol=1e-4)


def test_an_axis_too_long_for_nifti_1(tmp_path):
    ka.write_image(image := noise(ka.Grid((40_000, 2), (0.5, 2))), tmp_path / "a.nii")
    np.testing.assert_array_equal(nibabel.load(tmp_path / "a.nii").dataobj, image.data)
    assert ka.read_grid(tmp_path / "a.nii").matches(image.grid)


def with_forms(path, sform, code, kind=nibabel.Nifti1Image):
    made = kind(noise(OBLIQUE).data, None)
    made.header.set_qform(RAS @ OBLIQUE.affine, 1)
    made.header.set_sform(RAS @ sform, code)
    nibabel.save(made, path)
    return path


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("change", [np.diag([-1, 1, 1, 1]), np.eye(4) + 10 * np.eye(4, k=3)], ids=["mirror", "shift"])
def test_two_orientations_that_disagree_are_refused_until_one_is_chosen(tmp_path, capsys, change, kind):
    path, out = with_forms(tmp_path / "a.nii", OBLIQUE.affine @ change, 2, kind), tmp_path / "out.nii"
    assert "an sform and a qform" in refusal(capsys, "convert", path, "-o", out)
    for form, expected in (("sform", OBLIQUE.affine @ change), ("qform", OBLIQUE.affine)):
        assert run("convert", path, "-o", out, "--orientation", form) == 0
        np.testing.assert_allclose(ka.read_grid(out).affine, expected, atol=1e-4)


def test_the_scanners_sform_counts_as_in_itk_with_a_warning(tmp_path, capsys):
    path = with_forms(tmp_path / "a.nii", OBLIQUE.affine + 10 * np.eye(4, k=3), 1)
    assert run("convert", path, "-o", tmp_path / "out.nii") == 0
    assert "qform" in capsys.readouterr().err
    np.testing.assert_allclose(ka.read_grid(tmp_path / "out.nii").origin, sitk.ReadImage(path).GetOrigin(), atol=1e-4)


def test_a_qform_may_lack_the_shear_of_its_sform(tmp_path, caplog):
    sheared = np.eye(4) + 0.3 * np.diag([0, 1, 0], 1)
    made = nibabel.Nifti1Image(noise(OBLIQUE).data, sheared)
    made.header.set_qform(sheared, 1)
    nibabel.save(made, tmp_path / "a.nii")
    np.testing.assert_allclose(ka.read_grid(tmp_path / "a.nii").affine, RAS @ sheared, atol=1e-6)
    assert not caplog.text


def test_spms_analyze_has_a_scale_and_a_place(tmp_path):
    nibabel.save(nibabel.Spm2AnalyzeImage(VALUES / 7, RAS @ OBLIQUE.affine, dtype="i2"), tmp_path / "a.img")
    found = ka.read_image(tmp_path / "a.hdr")
    np.testing.assert_allclose(found.data, VALUES / 7, atol=1e-3)
    np.testing.assert_allclose(found.grid.affine, OBLIQUE.affine, atol=1e-4)
    nibabel.save(nibabel.AnalyzeImage(VALUES, np.diag([2, 3, 4, 1])), tmp_path / "plain.img")
    assert ka.read_grid(tmp_path / "plain.img").matches(ka.Grid(VALUES.shape, (2, 3, 4)))


def test_a_download_that_was_unpacked_under_its_old_name(tmp_path):
    ka.write_image(noise(OBLIQUE), tmp_path / "a.nii")
    np.testing.assert_array_equal(
        ka.read_image((tmp_path / "a.nii").rename(tmp_path / "a.nii.gz")).data, noise(OBLIQUE).data
    )


STEPS = "space directions: (1,0,0) (0,2,0) (0,0,3)\nspace origin: (4,5,6)\n"
NRRDS = {
    "LAS": (f"space: left-anterior-superior\n{STEPS}", (1, -2, 3), (4, -5, 6)),
    "RAS in short": (f"SPACE: RAS\n{STEPS.replace(',', ', ')}", (-1, -2, 3), (-4, -5, 6)),
    "microns": (f'space: LPS\nspace units: "µm" "um" "microns"\n{STEPS}', (1e-3, 2e-3, 3e-3), (4e-3, 5e-3, 6e-3)),
    "spacings": ('spacings: 1 2 3\nunits: "cm" "cm" "mm"\n', (10, 20, 3), (0, 0, 0)),
    "ranges": ("axis mins: 0 0 1\naxis maxs: 4 4 7\ncenters: cell node node\n", (2, 2, 2), (1, 0, 1)),
}
METAIMAGES = {
    "centimetres": ("ElementSpacing = 1 2 3\nOffset = 4 5 6\nDistanceUnits = cm\n", (10, 20, 30), (40, 50, 60)),
    "older names": ("ElementSize = 1 2 3\nPosition = 4 5 6\nOrientation = -1 0 0 0 1 0 0 0 1\n", (-1, 2, 3), (4, 5, 6)),
}


def nrrd_file(folder, fields, content=b""):
    top = "NRRD0004\ntype: short\ndimension: 3\nsizes: 2 3 4\nendian: little\nencoding: raw\n"
    (folder / "a.nrrd").write_bytes(f"{top}{fields}\n".encode() + content)
    return folder / "a.nrrd"


def metaimage_file(folder, fields, content=b""):
    top = f"NDims = 3\nDimSize = 2 3 4\nElementType = MET_SHORT\n{fields}"
    (folder / "a.mha").write_bytes((top + "ElementDataFile = LOCAL\n" * ("DataFile" not in fields)).encode() + content)
    return folder / "a.mha"


@pytest.mark.parametrize("case", [*NRRDS, *METAIMAGES])
def test_spaces_and_units(tmp_path, case):
    fields, steps, origin = (NRRDS | METAIMAGES)[case]
    found = ka.read_image((nrrd_file if case in NRRDS else metaimage_file)(tmp_path, fields, VALUES.tobytes("F")))
    np.testing.assert_array_equal(found.data, VALUES)
    np.testing.assert_allclose(found.grid.affine[:3], np.column_stack([np.diag(steps), origin]))


def test_a_unit_or_a_space_that_is_unknown_is_named(tmp_path):
    for fields, cause in (('space units: "s" "s" "s"\n', "'s' in space units"), ("space: up\n", "the space 'up'")):
        with pytest.raises(ka.InputError, match=cause):
            ka.read_image(nrrd_file(tmp_path, fields + STEPS, VALUES.tobytes("F")))


@pytest.mark.parametrize("named", ["z%02d 1 4 1", "LIST\nz01\nz02\nz03\nz04"], ids=["pattern", "list"])
def test_a_data_file_for_each_slice(tmp_path, named):
    for plane in range(4):
        (tmp_path / f"z{plane + 1:02}").write_bytes(b"top" + VALUES[:, :, plane].tobytes("F"))
    paths = (
        nrrd_file(tmp_path, f"byte skip: 3\ndata file: {named}\n"),
        metaimage_file(tmp_path, f"HeaderSize = -1\nElementDataFile = {named}\n"),
    )
    for path in paths:
        np.testing.assert_array_equal(ka.read_image(path).data, VALUES)


@pytest.mark.parametrize(
    ("fields", "content"),
    [
        ("ElementByteOrderMSB = True\n", VALUES.astype(">i2").tobytes("F")),
        ("BinaryData = False\n", " ".join(map(str, range(24))).encode()),
        (
            "ElementToIntensityFunctionSlope = 0.5\nElementToIntensityFunctionOffset = -1\n",
            (2 * VALUES + 2).tobytes("F"),
        ),
    ],
    ids=["byte order", "text", "scale"],
)
def test_the_encodings_of_a_metaimage(tmp_path, fields, content):
    np.testing.assert_array_equal(ka.read_image(metaimage_file(tmp_path, fields, content)).data, VALUES)


@pytest.mark.parametrize("kind", ["list", "time"])
@pytest.mark.parametrize("axis", [0, 3])
def test_a_sequence_of_three_scans_is_no_colour_picture(tmp_path, axis, kind):
    phases = [noise(OBLIQUE, np.uint8, seed).data for seed in range(3)]
    steps, kinds = np.insert(OBLIQUE.affine[:3, :3].T, axis, np.nan, axis=0), ["domain"] * 3
    kinds.insert(axis, kind)
    nrrd.write(
        str(tmp_path / "a.nrrd"), np.stack(phases, axis), {"space": "LPS", "space directions": steps, "kinds": kinds}
    )
    np.testing.assert_array_equal([phase.data for phase in ka.read_phases(tmp_path / "a.nrrd")], phases)


@pytest.mark.parametrize("ending", ["png", "tif"])
def test_a_picture_is_turned_as_its_exif_says(tmp_path, ending):
    rows, exif = noise(ka.Grid((5, 8)), np.uint8).data, PIL.Image.Exif()
    exif[0x0112] = 6  # it is shown a quarter turn clockwise
    PIL.Image.fromarray(rows).save(tmp_path / f"a.{ending}", exif=exif)
    np.testing.assert_array_equal(ka.read_image(tmp_path / f"a.{ending}").data.T, np.rot90(rows, -1))


def test_the_channels_of_a_hyperstack_are_not_taken_for_slices(tmp_path, caplog):
    page = PIL.Image.new("L", (4, 4))
    page.save(tmp_path / "a.tif", save_all=True, append_images=[page] * 5, description="ImageJ=1\nchannels=2\nslices=3")
    with pytest.raises(ka.InputError, match="channels=2"):
        ka.read_image(tmp_path / "a.tif")
    page.save(tmp_path / "a.tif", save_all=True, append_images=[page], description="ImageJ=1\nslices=2\nspacing=2.5")
    assert ka.read_image(tmp_path / "a.tif").grid.shape == (4, 4, 2)
    assert "without its spacing" in caplog.text


def test_a_picture_does_not_drop_the_geometry_in_silence(tmp_path, capsys):
    for grid, warned in ((OBLIQUE, True), (ka.Grid((4, 5, 6)), False)):
        ka.write_image(noise(grid), tmp_path / "a.nii")
        assert run("convert", tmp_path / "a.nii", "-o", tmp_path / "a.tif") == 0
        assert ("warning: a.tif lacks the spacing" in capsys.readouterr().err) == warned
