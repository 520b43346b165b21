import re
from dataclasses import replace

import numpy as np
import pytest

import kernatomy as ka
from kernatomy.errors import InputError
from kernatomy.report.registration.treatment import drawn_outlines
from kernatomy.workflows.registration.images import drawings_of
from tests.io.samples import (
    AXIAL,
    affine,
    ball,
    gaussian_dose,
    refusal,
    run,
    two_scans,
    write_rtdose,
    write_rtstruct,
    write_series,
)
from tests.report.reading import HOSTILE, pixels, visit

SHIFT, CENTRE = np.array([5.0, -2.5, 3.0]), np.array([4.0, -3, 0])
SHOWN = AXIAL.reversed()


def anatomy(shift):
    blobs = [((0, 0, 0), 20), ((20, 10, 5), 6), ((-18, 4, -10), 5), ((0, -20, 12), 4)]
    values = sum(gaussian_dose(AXIAL.points() - shift, centre, width) for centre, width in blobs)
    return ka.Image(np.rint(10 * values).astype(np.int16), AXIAL)


def dose_of(path, scan, grid=AXIAL):
    return write_rtdose(path, ka.Image(gaussian_dose(grid.points(), CENTRE), grid), scan)


def crossings(volume):
    """Where an outline's volume crosses its level along x."""
    values = volume.data.astype(float)
    at = np.argwhere(
        ((values[..., :-1] > 127.5) != (values[..., 1:] > 127.5)) & (values[..., :-1] * values[..., 1:] > 0)
    )
    first, second = values[*at.T], values[*(at + np.array([0, 0, 1])).T]
    return volume.grid.to_world(at + np.outer((127.5 - first) / (second - first), [0, 0, 1]))


def test_the_report_names_the_patient_and_draws_the_plan(page, tmp_path):
    fixed = write_series(tmp_path / "fixed", anatomy(0), SeriesDate="20240305", SeriesDescription=HOSTILE)
    moving = write_series(tmp_path / "moving", anatomy(SHIFT), SeriesDate="20191130")
    structures = write_rtstruct(tmp_path / "rs.dcm", {HOSTILE: ball(14, CENTRE), "empty": []}, moving)
    options = "--structures", structures, "--dose", dose_of(tmp_path / "rd.dcm", moving), "--preset", "rigid"
    assert run("register", fixed.folder, moving.folder, "-o", tmp_path / "out", *options) == 0
    visit(page, tmp_path / "out" / "report.html")
    rows = page.locator("#scans tr").all_inner_texts()
    assert "Müller, Zoë · ID 7" in rows[0]
    assert f"CT · 2024-03-05 · {HOSTILE}" in rows[1] and "2019-11-30" in rows[2]
    assert all("moving scan, and warped" in row for row in rows[3:5])
    assert re.search(r'"transform_sha256": "(\w+)"', (tmp_path / "out" / "run.json").read_text())[1] in rows[5]
    assert HOSTILE in page.inner_text("#outlines") and "30 Gy" in page.inner_text("#outlines")
    page.select_option("[name=scans]", "fixed")
    for part in (".screen", "#outlines .planes"):
        for colour in ((3, 0, 9), (245, 240, 58)):  # the structure's own, and that of half the dose
            assert (abs(pixels(page, part) - colour).max(-1) < 2).sum() > 100
    page.get_by_label("30 Gy").uncheck()
    assert (abs(pixels(page, ".screen") - (245, 240, 58)).max(-1) < 2).sum() == 0


@pytest.mark.parametrize("role", ["fixed", "moving"])
def test_lines_lie_where_the_formulas_put_them(tmp_path, role):
    scans = dict(zip(("fixed", "moving"), two_scans(tmp_path), strict=True))
    structures = write_rtstruct(tmp_path / "rs.dcm", {"ball": ball(14, CENTRE)}, scans[role])
    dose = dose_of(tmp_path / "rd.dcm", scans[role], AXIAL[:24, :, :])  # it ends inside the isodose lines
    drawings = drawings_of(*(ka.read_image(scan.folder) for scan in scans.values()), structures, dose)
    lines = {one.name: one for one in drawn_outlines(drawings, affine(SHIFT), SHOWN)}
    for name, radius in (("ball", 14), ("30 Gy", 9 * np.sqrt(2 * np.log(2)))):
        [volume] = lines[name].warped if role == "moving" else lines[name].fixed
        distances = np.linalg.norm(crossings(volume) - CENTRE + SHIFT * (role == "moving"), axis=1)
        np.testing.assert_allclose(distances, radius, atol=0.6)


def test_phases_are_told_apart_by_the_slices_that_were_contoured(tmp_path):
    first = write_series(tmp_path / "a", anatomy(0))
    second = write_series(tmp_path / "b", anatomy(SHIFT), first.shared["FrameOfReferenceUID"])
    images = [ka.read_image(scan.folder) for scan in (first, second)]
    structures, dose = (
        write_rtstruct(tmp_path / "rs.dcm", {"ball": ball(14, CENTRE)}, first),
        dose_of(tmp_path / "rd.dcm", first),
    )
    assert [(one.scan, one.assumed) for one in drawings_of(*images, structures, dose)] == [
        ("fixed", False),
        ("fixed", True),
    ]
    assert [(one.scan, one.assumed) for one in drawings_of(*images, (), dose)] == [("moving", True)]
    with pytest.raises(InputError, match="neither"):
        drawings_of(*(replace(image, identity=None) for image in images), structures, ())


def test_a_dose_of_another_scan_is_refused_before_the_work(tmp_path, capsys):
    fixed, moving = two_scans(tmp_path)
    words = "register", fixed.folder, moving.folder, "-o", tmp_path / "out", "--dose"
    assert "neither" in refusal(capsys, *words, dose_of(tmp_path / "rd.dcm", write_series(tmp_path / "c", anatomy(0))))
    assert "add report" in refusal(capsys, *words, dose_of(tmp_path / "rd.dcm", moving), "--write", "none")
    assert not (tmp_path / "out").exists()
