import csv

import nibabel
import numpy as np
import pytest

import kernatomy as ka
from kernatomy.io.transforms.saved import read_transform
from kernatomy.synthetic.phantom import Phantom
from tests.cli.scans import PHANTOM, contents, record, write_pair
from tests.io.samples import refusal, run


def test_files_with_a_reference_in_the_middle(tmp_path):
    phases, out = (0.5, 0, 0.25), tmp_path / "out"
    paths = [tmp_path / f"{number}.nii" for number in range(3)]
    for path, phase in zip(paths, phases, strict=True):
        ka.write_image(PHANTOM.image(phase), path)
    (tmp_path / "points.csv").write_text("label,x,y\n=1+1,-70,-10\nb,80,-40\n")
    assert (
        run("series", *paths, "-o", out, "--reference", 1, "--points", tmp_path / "points.csv", "--write", "field") == 0
    )
    found = record(out)
    assert set(found["outputs"]) == {name for name, content in contents(out).items() if content}
    assert [phase["folder"] for phase in found["phases"]] == ["phase_00", "phase_02"]
    assert found["ventilation"] == {"from_phase": 1, "to_phase": 0}
    rows = list(csv.DictReader((out / "trajectories.csv").read_text().splitlines()))
    assert [(row["point"], row["phase"]) for row in rows] == [(name, n) for name in ("'=1+1", "b") for n in "012"]
    truth = [PHANTOM.move(point, phase) for point in ([-70, -10], [80, -40]) for phase in phases]
    np.testing.assert_allclose([[float(row["x"]), float(row["y"])] for row in rows], truth, atol=2)
    np.testing.assert_allclose(read_transform(out / "mid_position.npz")([-70, -10]), np.mean(truth[:3], 0), atol=1)


def test_one_4d_file(tmp_path):
    phantom = Phantom((32, 24, 24))
    stack = np.stack([phantom.image(phase).data for phase in (0, 0.5)], -1)
    nibabel.Nifti1Image(stack, np.diag([-1, -1, 1, 1]) @ phantom.grid.affine).to_filename(tmp_path / "cycle.nii")
    assert run("series", tmp_path / "cycle.nii", "-o", tmp_path, "--preset", "fast") == 0
    ventilation = ka.read_image(tmp_path / "ventilation.nii.gz")
    assert ventilation.grid.matches(phantom.grid)
    assert 0.05 < np.nanmedian(ventilation.data[phantom.labels().data == 1]) < 0.25
    assert len((tmp_path / "trajectories.csv").read_text().splitlines()) > 1000


@pytest.mark.parametrize(("count", "options", "words"), [(1, (), "only phase"), (2, ("--reference", 2), "from 0 to 1")])
def test_bad_input(tmp_path, capsys, count, options, words):
    assert words in refusal(capsys, "series", *write_pair(tmp_path)[:count], "-o", tmp_path / "out", *options)


def test_an_input_is_never_overwritten(tmp_path, capsys):
    fixed, moving = write_pair(tmp_path)
    assert "also an input" in refusal(
        capsys, "series", fixed, moving.rename(tmp_path / "mid_position.nii.gz"), "-o", tmp_path
    )
