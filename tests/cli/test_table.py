from dataclasses import replace

import numpy as np
import pytest

from kernatomy.geometry.grid import Grid
from kernatomy.io import datasets
from kernatomy.io.images.formats import write_image
from kernatomy.io.points.formats import write_points
from kernatomy.synthetic.phantom import Phantom
from kernatomy.workflows.registration import paper_table as table_job
from tests.io.samples import refusal, run

CHEST = Phantom((36, 27, 28), sliding=False)
POINTS = CHEST.landmarks(count=40).fixed[:40]


def lay_out_popi(folder, scan="4DCT-MetaImage/{}0-P.mhd", points="Landmarks/{}0-Landmarks.pts"):
    for number, phase in ((1, 0), (3, 0.3), (6, 0.5)):
        write_image(CHEST.image(phase), folder / scan.format(number))
        write_points([*CHEST.move(POINTS, phase), [0, 0, 20 * number]], folder / points.format(number))


def means(lines):
    return {line.split()[0]: [float(cell) for cell in line.split()[1::2]] for line in lines if line.endswith(")")}


def test_popi_as_published_gives_the_papers_columns(tmp_path, capsys, monkeypatch):
    def brief(method, settings=table_job._settings):
        return settings(method).changed(levels=[replace(settings(method).levels[0], iterations=40)])

    monkeypatch.setattr(table_job, "_settings", brief)
    lay_out_popi(tmp_path)
    assert run("table", tmp_path, "--methods", "skm,ns-skm") == 0
    lines = capsys.readouterr().out.splitlines()
    rows = means(lines[2:5])
    assert lines[1].split() == ["#", "No", "reg.", "SKM", "ns.", "SKM"] and list(rows) == ["3", "6", "mean"]
    assert rows["6"][0] == pytest.approx(np.linalg.norm(CHEST.move(POINTS) - POINTS, axis=1).mean(), abs=0.01)
    np.testing.assert_allclose(rows["mean"], np.mean([rows["3"], rows["6"]], 0), atol=0.011)
    assert max(rows["6"][1:]) < 0.7 * rows["6"][0] and rows["6"][1] != rows["6"][2]
    assert "do not compare" in lines[-1]


def test_a_converted_copy_of_popi_is_found(tmp_path):
    lay_out_popi(tmp_path, "small_{}0.nii.gz", "small_{}0.csv")
    (tmp_path / "other_10.nii.gz").touch()
    name, entries = datasets.find_dataset(tmp_path)
    assert (name, [entry.name for entry in entries]) == ("POPI", ["3", "6"])
    np.testing.assert_allclose(entries[1].landmarks.moving, CHEST.move(POINTS), atol=1e-3)


def test_dirlab_as_published_is_read_in_voxels_from_one(tmp_path, capsys, monkeypatch):
    layouts = {
        1: ("Case1Pack/Images/case1_T{}_s.img", "Case1Pack/ExtremePhases/Case1_300_T{}_xyz.txt"),
        2: ("Case2Pack/Images/case2_T{}-ssm.img", "Case2Pack/ExtremePhases/Case2_300_T{}_xyz.txt"),
        10: ("Case10Pack/Images/case10_T{}.img", "Case10Pack/extremePhases/case10_dirLab300_T{}_xyz.txt"),
    }
    for case, names in layouts.items():
        monkeypatch.setitem(datasets.DIRLAB_GRIDS, case, Grid(CHEST.shape, 10))
        for label, phase in (("00", 0), ("50", 0.5)):
            scan, points = (tmp_path / name.format(label) for name in names)
            for path in (scan, points):
                path.parent.mkdir(parents=True, exist_ok=True)
            (CHEST.image(phase).data.T + 1024).astype("<i2").tofile(scan)
            np.savetxt(points, CHEST.grid.to_index(CHEST.move(POINTS, phase)) + 1, "%.4f", "\t")
    entries = datasets.find_dataset(tmp_path)[1]
    assert [entry.name for entry in entries] == ["1", "2", "10"]
    assert np.array_equal(entries[0].moving().data, CHEST.image(0.5).data)
    np.testing.assert_allclose(entries[0].landmarks.fixed, POINTS - CHEST.grid.origin, atol=1e-2)
    assert run("table", tmp_path, "--methods", "smooth", "--only", "10") == 0
    before, after = means(capsys.readouterr().out.splitlines()[2:])["10"]
    assert after < 0.5 * before


def test_what_is_missing_is_named(tmp_path, capsys):
    assert "neither" in refusal(capsys, "table", tmp_path)
    lay_out_popi(tmp_path)
    assert "its rows are 3, 6" in refusal(capsys, "table", tmp_path, "--only", "4")
    (tmp_path / "4DCT-MetaImage/60-P.mhd").unlink()
    assert "lacks the scan of POPI's phase 60" in refusal(capsys, "table", tmp_path)
