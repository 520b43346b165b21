import csv
import json
import multiprocessing

import numpy as np
import pytest

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.io.points.formats import read_landmark_pair, read_points, write_points

GRID = Grid((50, 50, 50), (0.5, 2, 4), (10, 20, -40))
POINTS = np.array([[11.5, 24, -36], [10, 38, 0]])  # the voxels (3, 2, 1) and (0, 9, 10)
FCSV = """# Markups fiducial file version = 5.2
# CoordinateSystem = {}
# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID
"""


def fcsv(system, sign):
    rows = f'1,{sign}11.5,{sign}24,-36,0,0,0,1,1,1,0,"apex, left",,,2,0\n2,{sign}10,{sign}38,0,0,0,0,1,1,1,0,b,,,2,0\n'
    return FCSV.format(system) + rows


def markups(*parts):
    return json.dumps({"markups": [{"type": "Fiducial", **part} for part in parts]})


FILES = {
    "csv": ("a.csv", "id,Z,y,x\n007,-36,24,11.5\n008,0,38,10\n", None),
    "csv of voxels": ("a.csv", "x;y;z\n3;2;1\n0;9;10\n", "index0"),
    "elastix point": ("a.txt", "point\n2\n1.15e+01 24 -36\n10   38 0 \n", None),
    "elastix overrules the option": ("a.txt", "point\n2\n11.5 24 -36\n10 38 0", "index1"),
    "elastix index": ("a.pts", "index\n2\n3 2 1\n0 9 10", None),
    "popi": ("a.pts", "#X Y Z\n11.5\t24\t-36\n10\t38\t0\n", None),
    "popi without a header": ("a.pts", "11.5 24 -36\r\n10 38 0\r\n", None),
    "dir-lab": ("a.txt", "4\t3\t2\t\n1\t10\t11\t\n", "index1"),
    "dir-lab from a spreadsheet": ("a.txt", 'Case 7\t\t\n\n"4"\t"3"\t"2"\t""\n"1"\t"10"\t"11"\t""\n', "index1"),
    "learn2reg": ("a.csv", "3.0,2.0,1.0\n0.0,9.0,10.0\n", "index0"),
    "csv in centimetres": ("a.csv", "x (cm),Y [cm],z_mm\n1.15,2.4,-36\n1,3.8,0\n", "index0"),
    "spaces under a header": ("a.txt", "x y  z\n11.5 24 -36\n10 38 0\n", None),
    "slicer's table": ("a.csv", "label,r,a,s,defined\na,-11.5,-24,-36,1\nb,-10,-38,0,1\n", None),
    "fcsv with stray returns": ("a.fcsv", fcsv("LPS", "").replace(",2,0", "\r,2,0"), None),
    "fcsv lps": ("a.fcsv", fcsv("LPS", ""), None),
    "fcsv 1": ("a.fcsv", fcsv("1", ""), None),
    "fcsv ras": ("a.fcsv", fcsv("RAS", "-"), None),
    "fcsv 0": ("a.fcsv", fcsv("0", "-"), None),
    "json": (
        "a.mrk.json",
        markups(
            {"coordinateSystem": "RAS", "controlPoints": [{"label": "a", "position": [-11.5, -24, -36]}]},
            {"coordinateSystem": "LPS", "coordinateUnits": "um", "controlPoints": [{"position": [1e4, 38e3, 0]}]},
        ),
        None,
    ),
}
REFUSED = {
    "no units": ("a.txt", "4\t3\t2\n", "give --units"),
    "2-D": ("a.csv", "x,y\n1,2\n", "has 2 coordinates a point, and the scans are 3-D"),
    "six columns": ("a.pts", "1 2 3 4 5 6\n", "has 6 coordinates"),
    "short row": ("a.pts", "#X Y Z\n1 2 3\n4 5\n", "line 3"),
    "spreadsheet error": ("a.pts", "#DIV/0!,2,3\n4,5,6\n", "#DIV/0!"),
    "a word in the first row": ("a.pts", "about 1 2\n4 5 6\n", "about 1 2"),
    "no count": ("a.pts", "index\n4 5 6\n", "needs a header"),
    "wrong count": ("a.txt", "point\n3\n1 2 3\n", "announces 3 points, and holds 1"),
    "other header": ("a.csv", "u,v,w\n1,2,3\n", "needs a header with the columns x, y, z"),
    "total": ("a.csv", "name,x,y,z\na,1,2,3\nTotal,1,2,3\n", "line 3 is a total"),
    "voxels in fcsv": ("a.fcsv", fcsv("2", ""), "CoordinateSystem"),
    "not markups": ("a.json", '{"a": 1}', "not a markups file"),
    "box": ("a.mrk.json", markups({"type": "ROI"}), "holds a ROI"),
}


def made(folder, name, text):
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.mark.parametrize(("name", "text", "units"), FILES.values(), ids=FILES)
def test_every_format_gives_lps_millimetres_and_is_written_back_in_kind(tmp_path, name, text, units):
    landmarks = read_points(made(tmp_path, name, text), GRID, units)
    np.testing.assert_allclose(landmarks.points, POINTS)
    other, path = Grid((9, 9, 9), 3, 7), tmp_path / "out" / name
    moved = POINTS + np.array([[1.25, -2, 3], [np.nan] * 3])
    write_points(moved, path, landmarks, other)
    np.testing.assert_allclose(read_points(path, other, units).points, moved, atol=1e-5)


@pytest.mark.parametrize("ending", ["csv", "txt", "pts", "fcsv", "mrk.json"])
@pytest.mark.parametrize("ndim", [2, 3])
def test_points_go_to_any_format_with_their_labels(tmp_path, ending, ndim):
    header, rows = "xyz"[:ndim], [",".join(map(str, point[:ndim])) for point in POINTS]
    like = read_points(made(tmp_path, "a.tsv", f'{",".join(header)},label\n{rows[0]},"a, b"\n{rows[1]},c\n'))
    write_points(like.points, tmp_path / f"b.{ending}", like)
    back = read_points(tmp_path / f"b.{ending}", ndim=ndim)
    np.testing.assert_allclose(back.points, POINTS[:, :ndim])
    assert back.column("label") == ([] if ending in ("txt", "pts") else ["a, b", "c"])


def test_other_columns_pass_through_as_text(tmp_path):
    like = read_points(made(tmp_path, "a.csv", "id;Z;note;y;x\n007;1;=1+1;2;3\n008;4;a, b;5;6,5\n"))
    write_points(like.points + 1, tmp_path / "b.csv", like)
    assert list(csv.reader((tmp_path / "b.csv").read_text().splitlines())) == [
        ["id", "Z", "note", "y", "x"],
        ["007", "2.0", "'=1+1", "3.0", "4.0"],
        ["008", "5.0", "a, b", "6.0", "7.5"],
    ]


def test_imagej_counts_pixels(tmp_path):
    path = made(tmp_path, "a.csv", " ,Area,X,Y\n1,0,59,72\n2,0,122,108\n")
    np.testing.assert_array_equal(read_points(path).points, [[59, 72], [122, 108]])
    np.testing.assert_array_equal(read_points(path, Grid((200, 200), 0.5, 1)).points, [[30.5, 37], [62, 55]])


@pytest.mark.parametrize(("name", "text", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_bad_file_names_the_cause(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read_points(made(tmp_path, name, text), GRID)


def test_a_pair_matches_by_label_and_takes_groups_from_either_file(tmp_path):
    fixed = made(tmp_path, "f.csv", "name,x,y,z\na,1,0,0\nb,2,0,0\nc,3,0,0\n")
    moving = made(tmp_path, "m.csv", "name,x,y,z,group\nc,30,0,0,lung\na,10,0,0,Lung\nb,20,0,0,rib\n")
    pair = read_landmark_pair(fixed, moving)
    np.testing.assert_array_equal(pair.moving, 10 * pair.fixed)
    assert pair.groups == ("Lung", "rib", "Lung")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y,z\n1,2,3\n", "has 2 points and .* has 1"),
        ("x,y\n1,2\n3,4\n", "2 coordinates"),
        ("x,y,z\n1,2,3\nnan,1,1\n", "point 2 has no position"),
    ],
)
def test_files_that_do_not_pair_up_are_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_landmark_pair(made(tmp_path, "f.csv", "x,y,z\n1,2,3\n4,5,6\n"), made(tmp_path, "m.csv", text))


@pytest.mark.parametrize("ending", ["fcsv", "mrk.json"])
def test_an_unplaced_markup_is_left_out_of_its_pair_and_stays_unplaced(tmp_path, caplog, ending):
    controls = [{"position": [0, 0, 0], "positionStatus": "missing"}, {"position": [10, 38, 0]}]
    text = fcsv("LPS", "").replace(",2,0", ",3,0", 1) if ending == "fcsv" else markups({"controlPoints": controls})
    moving = made(tmp_path, f"m.{ending}", text)
    pair = read_landmark_pair(made(tmp_path, "f.csv", "x,y,z,group\n1,2,3,a\n4,5,6,b\n"), moving)
    assert (pair.fixed.tolist(), pair.moving.tolist(), pair.groups) == ([[4, 5, 6]], [[10, 38, 0]], ("b",))
    assert "1 of 2 landmarks are not placed" in caplog.text
    write_points(read_points(moving).points + 1, tmp_path / f"out.{ending}", read_points(moving))
    np.testing.assert_array_equal(read_points(tmp_path / f"out.{ending}").points, [[np.nan] * 3, [11, 39, 1]])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_points_are_read_and_written_after_a_fork(tmp_path):
    def copy(name):
        write_points(read_points(tmp_path / "a.csv").points, tmp_path / name)

    write_points(np.tile(POINTS, (20_000, 1)), tmp_path / "a.csv")
    copy("parent.csv")
    child = multiprocessing.get_context("fork").Process(target=copy, args=["child.csv"], daemon=True)
    child.start()
    child.join(60)
    assert (tmp_path / "child.csv").read_bytes() == (tmp_path / "a.csv").read_bytes()
