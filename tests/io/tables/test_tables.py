import csv
import io
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernatomy.errors import InputError
from kernatomy.io.tables.pairs import read_pairs
from kernatomy.io.tables.rows import write_coordinates
from kernatomy.io.tables.splitting import split_rows
from kernatomy.io.tables.table import read_table, write_table

CLEAN = "name,x,y\na,1.5,-2\nb,1003.25,4\n"
SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'name,x,y\na,"1,5",-2\nb,"1003,25",4',
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "header case": CLEAN.replace("name,x,y", "Name,X, Y "),
    "blank rows": "\n" + CLEAN.replace("\nb", "\n\n  \nb") + ",,\n\n",
    "title": "Case 7, exported today\n\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "quoted": '"name","x","y"\n"a","1.5","-2"\n"b","1003.25","4"\n',
    "other order": "y,name,x\n-2,a,1.5\n4,b,1003.25\n",
    "stray carriage returns": CLEAN.replace("a,", "a\r,").replace("y\n", "y\r\r\n").replace(",4", ",\r4"),
    "spaces after quotes": 'name,x,y\n"a" , 1.5,-2\n "b" ,1003.25,"4" \n',
    "padded with NUL": CLEAN.replace("a,", "a\0\0,"),
    "minus sign": CLEAN.replace("-", "−"),
}
REFUSED = {
    "empty": ("", "is empty"),
    "no rows": ("name,x,y\n", "has no rows"),
    "no column": ("name,x\na,1\n", "needs a header with the columns x, y"),
    "twice": ("x,X,y\n1,2,3\n", "2 columns named 'x'"),
    "word": (CLEAN.replace("4", "n/a"), "line 3: 'n/a' in column y is not a number"),
    "empty cell": (CLEAN.replace("1.5", ""), "line 2: '' in column x"),
    "underscore": (CLEAN.replace("1.5", "1_5"), "line 2: '1_5' in column x"),
    "misspelt": ("Case 7\nname,x,why\na,1,2\n", "it has 'name,x,why'"),
    "nan": (CLEAN.replace("1.5", "nan"), "line 2: 'nan' in column x"),
    "thousands or decimals": ('x,y\n"1,003",4\n', "line 2: '1,003' in column x may have a decimal comma"),
    "both marks": ("x;y\n1.003;4,5\n", "line 2: '4,5' in column y may have"),
    "long row": (CLEAN.replace("1.5", "1,5"), "line 2 has more than 3 cells"),
    "long row after an empty cell": (CLEAN + "c,1,2,,,7\n", "line 4 has more than 3 cells"),
    "open quote": (CLEAN.replace("a,1", '"a,1'), "quotation mark"),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_tables_as_users_save_them(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    table = read_table(tmp_path / "t.csv", ["x", "y"])
    assert table.texts("name") == ["a", "b"]
    assert len(table.header) == 3
    np.testing.assert_array_equal(table.numbers("x", "y"), [[1.5, -2], [1003.25, 4]])


@pytest.mark.parametrize(("text", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_bad_or_ambiguous_table_names_the_cause(tmp_path, text, cause):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / "t.csv", ["x", "y"]).numbers("x", "y")


def test_another_encoding_is_named(tmp_path):
    (tmp_path / "t.csv").write_text("name\nZoë\n", encoding="cp1252")
    with pytest.raises(InputError, match="CSV UTF-8"):
        read_table(tmp_path / "t.csv")


def test_paths_start_at_the_table(tmp_path):
    (tmp_path / "t.csv").write_text(f"mask\nmasks\\a.nii\n{tmp_path.parent / 'b.nii'}\n")
    assert read_table(tmp_path / "t.csv").paths("mask") == [tmp_path / "masks" / "a.nii", tmp_path.parent / "b.nii"]


def test_formulas_stay_text_and_come_back_unchanged(tmp_path):
    names = ["=1+1", "@SUM(A1)", "-2+3", "+cmd", "-2.5", 'a,"b"\nc', "<script>", "Zoë"]
    write_table({"=name": names, "score": np.linspace(-1, 1, 8)}, tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(encoding="utf-8", newline="") as file:
        cells = [row[0] for row in csv.reader(file)]
    assert cells == ["'=name", "'=1+1", "'@SUM(A1)", "'-2+3", "'+cmd", *names[4:]]
    table = read_table(tmp_path / "t.csv")
    assert table.texts("'=name") == names
    np.testing.assert_array_equal(table.numbers("score")[:, 0], np.linspace(-1, 1, 8))


@pytest.mark.parametrize("stored", ["NFC", "NFD"])
@pytest.mark.parametrize("typed", ["NFC", "NFD"])
def test_a_file_is_found_however_its_accents_are_stored(tmp_path, stored, typed):
    path = tmp_path / "Zürich" / unicodedata.normalize(stored, "Zoë.nii")
    path.parent.mkdir()
    path.touch()
    (tmp_path / "t.csv").write_text(unicodedata.normalize(typed, "mask\nZürich/Zoë.nii\n"), encoding="utf-8")
    assert read_table(tmp_path / "t.csv").paths("mask")[0].samefile(path)


def test_a_misspelt_column_is_refused_and_an_unknown_one_is_named(tmp_path, caplog):
    (path := tmp_path / "t.csv").write_text("fixed,moving,fixed_maks\na,b,c\n")
    with pytest.raises(InputError, match="'fixed_maks'; if it is not fixed_mask misspelt"):
        read_pairs(path)
    path.write_text("fixed,moving,Fixed Mask,site\na,b,c,d\n")
    assert read_pairs(path)[0].files["fixed_mask"] == tmp_path / "c"
    assert "'site' is not used" in caplog.text


@settings(derandomize=True, database=None, max_examples=60)
@given(st.lists(st.lists(st.text('a1,;"\n', min_size=1), min_size=3, max_size=3), min_size=1), st.sampled_from(",;\t"))
def test_rows_are_split_as_the_csv_module_wrote_them(rows, separator):
    rows = [[f"x{cell}x" for cell in row] for row in rows]
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator="\n").writerows(rows)
    assert np.transpose(split_rows("t.csv", text.getvalue(), 0, "abc", separator).columns).tolist() == rows


@settings(derandomize=True, database=None, max_examples=60)
@given(st.lists(st.tuples(*[st.floats(-1e8, 1e8) | st.sampled_from([np.nan, -0.0, 10, 0.9999999])] * 2), min_size=1))
def test_coordinates_are_written_to_six_decimals(points):
    write_coordinates(np.array(points), file := io.BytesIO(), ",")
    found = np.loadtxt(file.getvalue().decode().split(), delimiter=",", ndmin=2)
    np.testing.assert_allclose(found, points, atol=5.2e-7, rtol=0)
