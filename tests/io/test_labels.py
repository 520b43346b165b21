"""Labels stay labels, however they are stored."""

import nibabel
import nrrd
import numpy as np
import PIL.Image
import pytest
import SimpleITK as sitk

import kernatomy as ka
from kernatomy.io.images.segmentations import parse_structures, read_shapes
from kernatomy.io.labels import looks_like_labels
from tests.io.samples import affine

GRID = ka.Grid((40, 40, 40))
SHIFT = affine((0.4, 0.3, 0.2))
i, j, k = np.indices(GRID.shape)
RADIUS = np.linalg.norm(GRID.points() - 19.3, axis=-1)
BLOCKS = 7 * (i // 8 + 5 * (j // 8)) * (RADIUS < 18)
LABELS = {
    "negative": np.where(i < 3, -1, BLOCKS),
    "lines": 10 * (i + j) * (i % 4 == 1) * (j % 2),
    "single voxels": 3 * (i + j + k) * (i % 4 == 1) * (j % 4 == 1) * (k % 4 == 1),
    "a few at random": 5 * np.random.default_rng(0).integers(0, 4, GRID.shape),
    "floats, a little off": BLOCKS * 1.00001,
    "NaN outside": np.where(BLOCKS, BLOCKS, np.nan),
}
SCANS = {
    "noise": np.random.default_rng(0).integers(-1000, 200, GRID.shape),
    "noise in a small mask": np.random.default_rng(0).integers(0, 200, GRID.shape) * (RADIUS < 6),
    "a soft ball": np.rint(1000 / (1 + np.exp(RADIUS - 12))) - 1000,
    "a soft cylinder": np.rint(1000 / (1 + np.exp(np.hypot(i - 19.3, j - 19.1) - 12))),
    "a ramp": 10 * k,
    "a faint dose": 1e-3 * np.exp(-RADIUS),
}


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
@pytest.mark.parametrize("name", [*LABELS, *SCANS])
def test_labels_are_told_from_scans_in_any_order_of_axes(name, order):
    assert looks_like_labels(ka.Image((LABELS | SCANS)[name].transpose(order).copy(), GRID)) == (name in LABELS)


@pytest.mark.parametrize("name", LABELS)
def test_no_label_is_made_up(name):
    assert np.isin(ka.resample(LABELS[name], SHIFT, GRID).data, np.append(LABELS[name], 0)).all()


@pytest.mark.parametrize("dtype", ["u1", "i2"])
def test_labels_stored_with_a_slope_are_whole_again(tmp_path, dtype):
    labels = np.where(RADIUS < 9, np.where(i > 19, 53.0, 17), 0)
    nibabel.save(nibabel.Nifti1Image(labels, np.eye(4), dtype=dtype), path := tmp_path / "a.nii")
    assert (nibabel.load(path).get_fdata() != labels).any()
    for source in (path, nibabel.load(path)):
        np.testing.assert_array_equal(ka.as_image(source).data, labels)
    nibabel.save(nibabel.Nifti1Image(labels * 1.0001, np.eye(4)), path)
    assert read_shapes(path, parse_structures(["17"]))[0].volume == (labels == 17).sum()


def test_a_nifti_file_can_declare_its_labels(tmp_path):
    made = nibabel.Nifti1Image(10 * k.astype("i2"), np.diag([-1, -1, 1, 1]))
    made.header.set_intent("label")
    nibabel.save(made, tmp_path / "a.nii")
    ka.apply(SHIFT, tmp_path / "a.nii", tmp_path / "b.nii", onto=GRID)
    np.testing.assert_array_equal(sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "b.nii")).T, 10 * k)
    assert nibabel.load(tmp_path / "b.nii").header.get_intent()[0] == "label"


@pytest.mark.parametrize("mode", ["P", "RGB"])
def test_the_labels_of_a_picture_keep_their_colours(tmp_path, mode):
    picture = PIL.Image.fromarray(BLOCKS[..., 20].astype("u1"))
    picture.putpalette(np.random.default_rng(0).integers(0, 256, 768).tolist())
    picture.convert(mode).save(tmp_path / "a.png")
    ka.apply(affine((0.4, 0.3)), tmp_path / "a.png", tmp_path / "b.png", onto=tmp_path / "a.png")
    with PIL.Image.open(tmp_path / "b.png") as found:
        np.testing.assert_array_equal(found, picture.convert(mode))
        np.testing.assert_array_equal(found.convert("RGB"), picture.convert("RGB"))
    with pytest.raises(ka.InputError, match="would make up labels"):
        ka.convert(tmp_path / "a.png", tmp_path / "a.jpg")


@pytest.fixture
def segmentation(tmp_path):
    layers = np.stack([4 * (RADIUS < 12), RADIUS < 6, RADIUS < 4]).astype("u1")
    header = {"space": "LPS", "space directions": [[np.nan] * 3, *np.eye(3)], "kinds": ["list", *["domain"] * 3]}
    for number, (name, label) in enumerate({"liver": 4, "Lxsion + margin": 1, "core": 1}.items()):
        fields = {"Name": name, "Layer": number, "LabelValue": label, "Extent": "1 2 3 4 5 6"}
        header |= {f"Segment{number}_{key}": value for key, value in fields.items()}
    nrrd.write(str(path := tmp_path / "a.seg.nrrd"), layers, header)
    path.write_bytes(path.read_bytes().replace(b"Lxsion", "Läsion".encode()))
    return path, layers


def test_the_layers_of_a_segmentation_are_warped_with_their_names(tmp_path, segmentation):
    path, layers = segmentation
    ka.apply(affine((1.4, 0, 0)), path, out := tmp_path / "b.seg.nrrd", onto=GRID[:30, :, :])
    found, header = nrrd.read(str(out))
    np.testing.assert_array_equal(found, layers[:, 1:31])
    assert (header["kinds"][0], header["Segment2_Name"], header["Segment2_Extent"]) == (
        "list",
        "core",
        "0 29 0 39 0 39",
    )
    assert "Segment1_Name:=Läsion + margin".encode() in out.read_bytes()
    with pytest.raises(ka.InputError, match="cannot hold the 3 layers"):
        ka.convert(path, tmp_path / "a.nii")
    with pytest.raises(ka.InputError, match="3 layers"):
        ka.read_image(path)


def test_a_structure_is_searched_for_in_every_layer(segmentation):
    path, layers = segmentation
    shapes = read_shapes(path, parse_structures(["4", "läsion + margin", "Core", "core+liver"]))
    assert [shape.volume for shape in shapes] == [np.count_nonzero(layers[n]) for n in (0, 1, 2, 0)]
    for structures in (["1"], ["spleen"], None):
        with pytest.raises(ka.InputError, match=r"its segments are liver, Läsion \+ margin, core"):
            read_shapes(path, parse_structures(structures))
