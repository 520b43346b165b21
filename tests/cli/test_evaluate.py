import json
import statistics

import numpy as np
import pytest

from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.transform import Deformation
from kernatomy.io.images.formats import write_image
from kernatomy.io.tables.table import read_table
from kernatomy.io.transforms.fields import write_field
from kernatomy.registration.quality.landmarks import LandmarkPair, landmark_errors
from tests.io.samples import affine, noise, refusal, run, saved

GRID = Grid((30, 30, 30), (1, 1, 2.5))


@pytest.fixture
def files(tmp_path):
    (tmp_path / "f.csv").write_text("x,y,z,group\n1,1,0,lung\n2,2,0,lung\n3,3,0,rib\n4,99,0,lung\n")
    (tmp_path / "m.csv").write_text("x,y,z\n4,1,0\n6,2,0\n6,3,4\n9,99,0\n")
    return saved(tmp_path / "t.npz", affine((3, 0, 0)), GRID), tmp_path / "f.csv", tmp_path / "m.csv"


@pytest.mark.parametrize("options", [(), ("--inverse",)])
def test_the_figures_are_those_of_the_distances(tmp_path, capsys, files, options):
    assert run("evaluate", *files, "-o", tmp_path / "e.json", *options) == 0
    found = json.loads((tmp_path / "e.json").read_text())
    for stage, distances in (("before", [3, 4, 5, 5]), ("after", [0, 1, 4, 2])):
        assert list(found[stage].values()) == pytest.approx(
            [
                4,
                statistics.mean(distances),
                statistics.stdev(distances),
                statistics.median(distances),
                statistics.quantiles(distances, n=20, method="inclusive")[-1],
                max(distances),
            ],
            abs=1e-3,
        )
    assert [group["after"]["mean"] for group in found["groups"].values()] == pytest.approx([1, 4], abs=1e-3)
    printed = capsys.readouterr()
    assert ["all", "after", "4", "1.75", "1.71", "1.50", "3.70", "4.00"] in [
        line.split() for line in printed.out.splitlines()
    ]
    assert "1 of 4 pairs have a point outside" in printed.err


def test_each_point_can_go_to_a_table(tmp_path, files):
    assert run("evaluate", *files, "-o", tmp_path / "e.csv") == 0
    np.testing.assert_allclose(
        read_table(tmp_path / "e.csv").numbers("point", "after"), [[1, 0], [2, 1], [3, 4], [4, 2]]
    )


def test_dir_lab_landmarks_snapped_to_voxels(tmp_path, capsys):
    (tmp_path / "f.txt").write_text("5\t5\t5\n9\t9\t9\n")
    (tmp_path / "m.txt").write_text("5\t5\t6\n9\t9\t11\n")
    write_field(affine((0.3, 0, 2.9)), GRID, tmp_path / "field.nii")
    write_image(noise(GRID), tmp_path / "scan.nii")
    words = "evaluate", tmp_path / "field.nii", tmp_path / "f.txt", tmp_path / "m.txt", "-o", tmp_path / "e.csv"
    assert "--units" in refusal(capsys, *words)
    words = *words, "--units", "index1"
    assert "--grid" in refusal(capsys, *words, "--snap")
    for options, after in (((), [0.5, np.hypot(0.3, 2.1)]), (("--snap",), [0, 2.5])):
        assert run(*words, "--grid", tmp_path / "scan.nii", *options) == 0
        np.testing.assert_allclose(
            read_table(tmp_path / "e.csv").numbers("before", "after").T, [[2.5, 5], after], atol=1e-5
        )


def test_points_that_cannot_be_mapped_are_counted_and_left_out():
    shifts = np.zeros((*GRID.shape, 3), np.float32)
    shifts[20:] = np.nan
    points = np.array([[1.0, 1, 1], [25, 1, 1]])
    pair = LandmarkPair(points, points + np.array([0, 2, 0]), ("a", "b"))
    summary = landmark_errors(Deformation.from_field(Image(shifts, GRID)), pair).summary()
    assert (summary["unmapped"], summary["after"]["count"], summary["after"]["mean"]) == (1, 1, 2)
    assert summary["groups"]["b"]["after"] is None
