import nibabel
import numpy as np
import pytest

import kernatomy as ka
from kernatomy.io.images.segmentations import parse_structures, read_shapes
from kernatomy.io.tables.cohort import read_cohort


def segmentation():
    labels = np.zeros((14, 12, 10), np.int32)
    labels[1:9, 2:7, 1:5], labels[2:4, 7:11, 2:4], labels[10:13, 1:5, 3:9] = 10, 10, 17
    return labels


def save(path, data, affine=None):
    path.parent.mkdir(exist_ok=True)
    nibabel.save(nibabel.Nifti1Image(data, np.eye(4) if affine is None else affine), path)
    return path


def shapes(path, *structures):
    return read_shapes(path, parse_structures(structures))


@pytest.fixture
def table(tmp_path):
    for name in "abc":
        save(tmp_path / "masks" / f"{name}.nii", segmentation())

    def write(text):
        (tmp_path / "cohort.csv").write_text(text, encoding="utf-8")
        return tmp_path / "cohort.csv"

    return write


def test_freesurfer_nifti_and_nrrd_give_equal_descriptors(tmp_path):
    ras = nibabel.load(save(tmp_path / "ras.nii.gz", segmentation(), np.diag([0.8, 1, 1.5, 1])))
    lia = ras.as_reoriented(
        nibabel.orientations.ornt_transform(*map(nibabel.orientations.axcodes2ornt, ("RAS", "LIA")))
    )
    nibabel.save(nibabel.MGHImage(np.asarray(lia.dataobj), lia.affine), tmp_path / "aseg.mgz")
    ka.write_image(ka.read_image(tmp_path / "aseg.mgz"), tmp_path / "aseg.nrrd")
    masks = [shapes(tmp_path / name, "left-thalamus")[0].mask for name in ("ras.nii.gz", "aseg.mgz", "aseg.nrrd")]
    descriptor = ka.HeatDescriptor()
    first, *others = descriptor.fit_transform(masks)
    assert not descriptor.protocol_.resampled
    np.testing.assert_array_equal(others, [first, first])


@pytest.mark.parametrize(("inside", "outside"), [(np.uint8(255), np.uint8(0)), (1.0, 0.0), (1.0, np.nan)])
def test_a_mask_may_be_stored_in_any_way(tmp_path, inside, outside):
    assert shapes(save(tmp_path / "m.nii", np.where(segmentation() == 17, inside, outside)))[0].volume == 72


def test_a_single_slice_is_a_sheet(tmp_path):
    assert shapes(save(tmp_path / "m.nii", np.ones((5, 4, 1), np.uint8), np.diag([1, 1, 3, 1])))[
        0
    ].volume == pytest.approx(60)


def test_structures_go_by_name_number_or_union(tmp_path):
    found = shapes(save(tmp_path / "m.nii", segmentation()), "Left-Thalamus-Proper", "17", "10+Left-Hippocampus")
    assert [shape.volume for shape in found] == [176, 72, 248]


@pytest.mark.parametrize(
    ("data", "structures", "words"),
    [
        (segmentation(), [], r"m\.nii has the labels 10, 17; choose one with --structure"),
        (segmentation(), ["Right-Thalamus"], r"m\.nii lacks label 49 .* 10, 17"),
        (segmentation(), ["Left-Talamus"], "such as Left-Thalamus"),
        (0 * segmentation(), [], r"m\.nii is empty"),
        (np.ones((4, 4, 4, 2), np.uint8), [], "2 values a voxel"),
    ],
)
def test_a_bad_mask_is_named_with_its_fault(tmp_path, data, structures, words):
    with pytest.raises(ka.InputError, match=words):
        shapes(save(tmp_path / "m.nii", data), *structures)


@pytest.mark.parametrize(
    "text",
    [
        "mask,group,age,sex\nmasks/a.nii,x,31.5,F\nmasks/b.nii,y,40,M\n",
        "\ufeffGroup; Mask ;AGE;Sex\r\n\r\nx;masks\\a.nii;31,5;F\r\n;;;\r\n y ;masks/b.nii;40;M\r\n",
    ],
)
def test_a_table_as_spreadsheets_save_it_reads_as_the_clean_one(table, text):
    cohort, files = read_cohort(table(text), ["10"], {"age": None, "sex": None})
    assert cohort.groups == ["x", "y"] and [file.name for file in files] == ["a.nii", "b.nii"]
    assert {name: values.tolist() for name, values in cohort.covariates.items()} == {
        "age": [31.5, 40],
        "sex": ["F", "M"],
    }


def test_every_bad_row_is_named_at_once(table, tmp_path):
    for name in "de":
        save(tmp_path / f"{name}.nii", segmentation() * (segmentation() == 17))
    path = table("mask,group\nmasks/a.nii,x\nd.nii,x\ngone.nii,y\nmasks/b.nii,NA\ne.nii,y\n")
    with pytest.raises(ka.InputError, match=r"4 bad rows.*3: .*d\.nii lacks.*6 \(e\.nii\).*4: .*gone.*5: no group"):
        read_cohort(path, ["10"])


@pytest.mark.parametrize(
    ("rows", "covariate", "words"),
    [
        ("x,1|X,2|y,3", "age", "'X' here and 'x' above"),
        ("x,1|x,|y,3", "age", "line 3: no age"),
        ("x,1|x,2|y,old", "age", "'old' in column age is not a number"),
        ("x,1|x,2|y,3", "sex", "no column named 'sex'"),
        ("x,1|x,2|y,3", "Group", "what is predicted"),
    ],
)
def test_doubtful_cells_are_refused(table, rows, covariate, words):
    lines = [f"masks/{name}.nii,{row}" for name, row in zip("abc", rows.split("|"), strict=True)]
    with pytest.raises(ka.InputError, match=words):
        read_cohort(table("\n".join(["mask,group,age", *lines])), ["10"], {covariate: None})


def test_rows_are_tied_by_family_and_by_subject(table):
    path = table("mask,group,subject,family\nmasks/a.nii,x,1,f\nmasks/b.nii,x,1,f\nmasks/c.nii,y,2,f\n")
    assert read_cohort(path, ["10"], together="family")[0].ties == [["f", "f", "f"], ["1", "1", "2"]]
