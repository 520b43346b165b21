import numpy as np
import pytest

from kernatomy.io.config import read_config
from kernatomy.io.images.formats import write_image
from kernatomy.io.points.formats import write_points
from kernatomy.io.tables.table import read_table
from kernatomy.registration.settings import Settings
from kernatomy.registration.tuning import Case
from kernatomy.synthetic.phantom import Phantom
from tests.io.samples import refusal, run

CHESTS = [Phantom((60, 48), seed, sliding=False) for seed in range(3)]
HEADER = "fixed,moving,fixed_landmarks,moving_landmarks"
ROWS = [f"f{n}.nii,m{n}.nii,f{n}.csv,m{n}.csv" for n in range(3)]


@pytest.fixture
def pairs(tmp_path):
    for n, chest in enumerate(CHESTS):
        for name, phase, points in (("f", 0, chest.landmarks().fixed), ("m", 0.5, chest.landmarks().moving)):
            write_image(chest.image(phase), tmp_path / f"{name}{n}.nii")
            write_points(points, tmp_path / f"{name}{n}.csv")
    (tmp_path / "pairs.csv").write_text("\n".join([HEADER, *ROWS]))
    return tmp_path / "pairs.csv"


def test_a_penalty_that_is_far_too_great_is_tuned_down(pairs, tmp_path, capsys):
    level = 'kernel = "WendlandC2(120)", centres = 15, spacing = 6, iterations = 20, ridge = 3000'
    (tmp_path / "c.toml").write_text(f"sliding = false\nlevels = [{{ {level} }}]")
    assert run("tune", pairs, "-o", tmp_path, "--config", tmp_path / "c.toml", "--try", "ridge=.0001, 10") == 0
    tuned = read_config(tmp_path / "tuned.toml", Settings.preset("paper"))
    left_out, untuned = read_table(tmp_path / "errors.csv").numbers("left out", "untuned").T
    assert tuned.levels[0].ridge == 0.3 and left_out.mean() < 0.6 * untuned.mean()
    again = [Case(chest.image(0), chest.image(0.5), chest.landmarks()).errors(tuned).mean() for chest in CHESTS]
    np.testing.assert_allclose(left_out, again, atol=0.05)
    assert f"{left_out.mean():.2f} mm tuned, {untuned.mean():.2f} mm untuned" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("lines", "options", "words"),
    [
        ([HEADER, ROWS[0]], (), "2 or more"),
        (["fixed,moving", "f0.nii,m0.nii"], (), "fixed_landmarks"),
        ([HEADER, ROWS[0], "f1.nii,m1.nii,,m1.csv"], (), "line 3"),
        ([HEADER, ROWS[0], "f1.nii,gone.nii,f1.csv,m1.csv"], (), "gone.nii"),
        ([HEADER, *ROWS], ("--try", "radius"), "has no values"),
        ([HEADER, *ROWS], ("--units", "index0"), "outside their scan"),
    ],
)
def test_bad_input_is_refused_before_any_work(pairs, tmp_path, capsys, lines, options, words):
    pairs.write_text("\n".join(lines))
    assert words in refusal(capsys, "tune", pairs, "-o", tmp_path / "out", *options)
    assert not (tmp_path / "out").exists()
