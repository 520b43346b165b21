import hashlib
import re
import subprocess
from dataclasses import replace
from urllib.request import urlopen

import numpy as np
import PIL.Image
import pytest

import kernatomy as ka
from kernatomy.geometry.transform import Affine, Deformation
from kernatomy.report.registration import volumes
from kernatomy.report.registration.outlines import level_set
from kernatomy.report.registration.sections import Section
from kernatomy.report.registration.volumes import Volumes
from tests.report.reading import HOSTILE, cells, numbers, pixels, read, readout, visit, written

PHANTOM, FLAT = ka.Phantom((40, 30, 32)), ka.Phantom((60, 48))
SPOT = np.array([103.5, -58.5, 74.375])  # a voxel's centre to the left, to the front and up


def with_spot(phase):
    """The phantom's labels, and a ball that only the fixed map has."""
    labels = PHANTOM.labels(phase)
    ball = np.linalg.norm(labels.grid.points() - SPOT, axis=-1) < 20 * (phase == 0)
    return replace(labels, data=np.where(ball, 9, labels.data))


@pytest.fixture(scope="module")
def result():
    fixed = replace(PHANTOM.image(), name=HOSTILE).transposed((2, 0, 1))[::-1, :, :]
    return ka.register(fixed, PHANTOM.image(0.5), regions=PHANTOM.regions(), preset="fast")


@pytest.fixture(scope="module")
def marks():
    """The first pair is 40 mm wrong."""
    marks = PHANTOM.landmarks()
    moving = marks.moving + (np.arange(len(marks.moving)) == 0)[:, None] * [0, 40, 0]
    return replace(marks, moving=moving, groups=tuple(name.replace("wall", HOSTILE) for name in marks.groups))


@pytest.fixture(scope="module")
def report(result, marks, tmp_path_factory):
    quality = ka.assess(result, landmarks=marks, labels=(with_spot(0), with_spot(0.5)))
    ka.write_report(result, quality, path := tmp_path_factory.mktemp("report") / "report.html")
    return path, quality


def moved_by(result, transform):
    return replace(result, transform=replace(result.transform, transform=transform))


def test_the_page_states_the_figures_and_keeps_names_as_text(page, result, report, tmp_path):
    path, quality = report
    read(page, path)
    assert page.inner_text("#verdict").lower().startswith(quality.verdict)
    assert [row[1] for row in cells(page, "#checks")] == [check.shown for check in quality.checks]
    assert HOSTILE in page.inner_text("#scans")
    assert HOSTILE in page.inner_text("#landmarks")
    ka.write_transform(result.transform, tmp_path / "transform.npz")
    assert hashlib.sha256((tmp_path / "transform.npz").read_bytes()).hexdigest() in page.inner_text("#scans")
    assert "Largest sampled" in page.inner_text("#deformation")
    table = cells(page, "#tg132")
    assert len(table) == 5
    assert numbers(table[0][1]) == pytest.approx(quality.measured.landmarks.after.mean, abs=0.01)
    assert numbers(table[0][2]) == pytest.approx(9)
    assert numbers(table[4][1]) == pytest.approx(quality.measured.inverse.mean, abs=0.01)


def test_each_worst_place_is_a_click_from_its_slice(page, result, marks, report):
    visit(page, report[0])
    assert all("--" in step or "both maps" in step for step in page.locator(".step").all_inner_texts())
    page.locator(".place", has_text="Scoring landmark").first.click()
    assert abs(numbers(readout(page, "point")) - marks.fixed[0]).max() <= 4.55
    assert abs(page.locator("#viewer").bounding_box()["y"]) < 50

    page.locator(".place", has_text="Error radius").first.click()
    radius, point = result.uncertainty.radius.data[result.uncertainty.seen].max(), numbers(readout(page, "point"))
    assert result.transform.radius_at([point]) == pytest.approx(radius, rel=0.15)
    assert numbers(readout(page, "radius")) == pytest.approx(radius, rel=0.15)
    assert (np.ptp(pixels(page, ".screen"), axis=-1) > 30).mean() > 0.2  # the map lies over the grey scan

    assert page.locator(".place").first.inner_text().startswith("Label 9\nonly in the fixed map")
    page.locator(".place").first.click()
    assert numbers(readout(page, "point")) == pytest.approx(SPOT, abs=0.1)


def test_scans_and_outlines_lie_where_the_patient_has_them(page, result, tmp_path):
    ball = replace(with_spot(0), data=np.where(with_spot(0).data == 9, 1000, -1000))
    marked = replace(result, fixed=ball.transposed((1, 2, 0))[:, ::-1, :])
    visit(page, written(tmp_path, marked, labels=(with_spot(0), with_spot(0.5))))
    page.locator(".place").first.click()
    shown, (left, back, head) = Volumes.of(marked), np.eye(3)
    for plane, down_and_across in enumerate(np.array([(back, left), (-head, left), (-head, back)])):
        page.select_option("[name=planes]", str(plane))
        screen, offset = pixels(page, ".screen"), down_and_across @ (SPOT - shown.grid.centre)
        size, sides = np.array(screen.shape[:2]), abs(down_and_across @ shown.grid.direction) @ shown.grid.extent
        without_letters = np.pad(np.ones(size - 60, bool), 30)
        for drawn in (screen.min(-1) > 200, np.ptp(screen, axis=-1) > 60):
            expected = size / 2 + (size / sides).min() * offset
            assert np.argwhere(drawn & without_letters).mean(0) == pytest.approx(expected, abs=4)
        section = Section.through(shown, SPOT, plane)
        still = np.asarray(PIL.Image.open(urlopen(section.grey("fixed"))))
        line = numbers(section.lines(level_set(ball.data.T > 0, ball.grid.reversed()))).reshape(-1, 2)[:, ::-1]
        for middle in (np.argwhere(still > 127).mean(0) + 0.5, (line.min(0) + line.max(0)) / 2):
            assert middle == pytest.approx(still.shape * (0.5 + offset / sides), abs=0.2)


def test_the_viewer_reaches_every_slice_and_compares_the_scans(page, result, report):
    visit(page, report[0])
    heights = page.evaluate("""() => Array.from({length: 32}, (_, slice) => {
        const form = document.forms[0], slider = Object.assign(form.elements["slice-2"], {value: slice});
        slider.dispatchEvent(new Event("input", {bubbles: true}));
        return +form.elements.point.value.split(",")[2];
    })""")
    assert heights == pytest.approx(PHANTOM.grid.points()[0, 0, :, 2], abs=0.06)
    assert (abs(pixels(page, "#motion") - (255, 214, 0)).max(-1) < 60).any()  # the sliding surface
    page.select_option("[name=planes]", "1")
    page.fill("[name=slice-1]", str(Volumes.of(result).grid.shape[1] // 2))
    for box in page.locator("[name=group]").all():
        box.uncheck()
    seen = {}
    for mode in ("before", "after", "checkerboard", "fixed", "warped", "moving"):
        page.select_option("[name=scans]", mode)
        seen[mode] = pixels(page, ".screen")
    for pictures in ((seen["before"], seen["after"]), (pixels(page, "#before"), pixels(page, "#after"))):
        before, after = (np.ptp(picture[: len(picture) * 4 // 5], axis=-1) > 40 for picture in pictures)
        assert after.mean() < 0.6 * before.mean()  # above where the motion leaves the moving scan
    assert len({picture.tobytes() for picture in seen.values()}) == 6


def test_a_file_name_need_not_be_unicode(result, tmp_path):
    path = written(tmp_path, replace(result, moving=replace(result.moving, name="M\udcfcller.nii")))
    assert "M?ller.nii" in path.read_text(encoding="utf-8")


def test_a_large_scan_keeps_every_slice_and_loses_pixels(result, monkeypatch):
    monkeypatch.setattr(volumes, "_VOXELS", 20_000)
    monkeypatch.setattr(volumes, "_SHORTEST", 8)
    thick = replace(result, fixed=ka.Phantom((80, 60, 32)).image())
    shown = Volumes.of(thick)
    assert shown.whole and shown.grid.shape[0] == 32 and shown.grid.size <= 20_000
    np.testing.assert_allclose(shown.grid.spacing, [8.75, 13.5, 13.5])


def test_arrows_follow_the_patient_whatever_the_order_of_storage(page, report):
    read(page, report[0])
    path = page.locator("#motion .planes > div:nth-child(2) path").last.get_attribute("d")
    corners = numbers(path).reshape(-1, 5, 2)
    across, down = (corners[:, 1] - corners[:, 0]).mean(0)
    assert down > 3 * abs(across)  # the lungs descend
    assert page.locator("#after .side").all_inner_texts() == list("RARSAS")


def test_a_known_rigid_move_is_given_apart_from_the_deformation(page, result, tmp_path):
    matrix = np.eye(4)
    matrix[:3, 3] = 3, -5, 7
    read(page, written(tmp_path, moved_by(result, Affine(matrix))))
    assert [row[1] for row in cells(page, "#rigid")] == ["+3.00", "+7.00", "+5.00"]
    assert [row[1] for row in cells(page, "#deformation")[:2]] == ["0.0", "9.1"]
    assert [row[3] for row in cells(page, "#tg132")[:4]] == ["not measured"] * 3 + ["within"]


def test_a_fold_comes_first_and_is_outside_the_tolerance(page, result, tmp_path):
    offsets = PHANTOM.grid.points() - (centre := np.array([40.0, 0, 20]))
    field = -2.5 * offsets * [1, 0, 0] * np.exp(-(offsets**2).sum(-1, keepdims=True) / 800)
    visit(page, written(tmp_path, moved_by(result, Deformation.from_field(ka.Image(field, PHANTOM.grid)))))
    assert "--preset smooth" in page.locator(".step").first.inner_text()
    page.locator(".place").first.click()
    assert abs(numbers(readout(page, "point")) - centre).max() < 10
    assert readout(page, "jacobian") == "folded"
    assert cells(page, "#tg132")[3][3] == "outside"
    assert ((pixels(page, ".screen") @ (-1, 2, -1)) > 200).any()  # green


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_it_prints_whole(page, report, tmp_path, paper):
    read(page, report[0])
    page.pdf(path=tmp_path / "page.pdf", format=paper)
    page.emulate_media(media="print")
    printed = subprocess.run(["pdftotext", "-raw", tmp_path / "page.pdf", "-"], capture_output=True, text=True).stdout
    letters = re.sub(r"\s", "", printed)
    assert [word for word in page.inner_text("main").split() if word not in letters] == []
    subprocess.run(["pdftoppm", "-r", "70", "-png", tmp_path / "page.pdf", tmp_path / "sheet"], check=True)
    sheets = [np.asarray(PIL.Image.open(path).convert("RGB"), int) for path in tmp_path.glob("sheet*.png")]
    for end_of_key in ((33, 102, 172), (178, 24, 43), (40, 60, 200), (220, 0, 30)):
        assert any((abs(sheet - end_of_key).max(-1) < 3).sum() > 20 for sheet in sheets)


def test_it_reads_on_a_phone(page, report):
    page.set_viewport_size({"width": 390, "height": 800})
    visit(page, report[0])
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    parts = page.locator("td, th, svg.still, select")
    assert max(parts.evaluate_all("all => all.map(one => one.getBoundingClientRect().right)")) <= 390
    assert min(parts.evaluate_all("all => all.map(one => parseFloat(getComputedStyle(one).fontSize))")) >= 11
    assert (pixels(page, ".screen").max(-1) > 60).mean() > 0.2


def test_without_webgl_the_page_says_so_and_keeps_its_slices(page, report):
    read(page, report[0])
    assert "WebGL" in page.wait_for_selector("#viewer .unable").inner_text()
    assert pixels(page, "#after").std() > 20


def test_pictures_count_in_pixels_and_guides_do_not_score(page, tmp_path):
    paths = tmp_path / "fixed.png", tmp_path / "moving.png"
    for path, phase in zip(paths, (0, 0.5), strict=True):
        PIL.Image.fromarray(np.clip(FLAT.image(phase).data.T / 6 + 170, 0, 255).astype(np.uint8)).save(path)
    ends = [FLAT.grid.to_index(points) for points in (FLAT.landmarks(count=6).fixed, FLAT.landmarks(count=6).moving)]
    result = ka.register(*paths, guide_landmarks=(ends[0][:2], ends[1][:2]))
    visit(page, written(tmp_path, result, landmarks=ends))
    assert not re.search(r"\bmm\b|LPS|voxels of", page.inner_text("main"))
    assert "px" in page.inner_text("#checks")
    assert cells(page, "#guide-landmarks")[0][1] == "2"
    assert cells(page, "#landmarks")[0][1] == str(len(ends[0]) - 2)
    page.select_option("[name=scans]", "fixed")
    screen = pixels(page, ".screen")[..., 0]
    shown = Volumes.of(result).fixed.data
    margin = (screen.shape[1] - round(screen.shape[0] * shown.shape[1] / shown.shape[0])) // 2
    small = PIL.Image.fromarray(screen[:, margin:-margin].astype(np.uint8)).resize(shown.shape[::-1])
    assert np.corrcoef(np.ravel(small), shown.ravel())[0, 1] > 0.97


def test_guide_labels_are_listed_apart_from_scoring_ones(page, tmp_path):
    labels = FLAT.labels(), FLAT.labels(0.5)
    result = ka.register(FLAT.image(), FLAT.image(0.5), guide_labels=[one.data == 1 for one in labels], check=False)
    read(page, written(tmp_path, result, labels=labels))
    assert [row[0] for row in cells(page, "#guide-labels")] == ["1"]
    assert sorted(row[0] for row in cells(page, "#labels")) == ["2", "3"]
    assert cells(page, "#tg132")[4][3] == "not measured"


def test_a_failed_run_without_orientation_is_not_reassured_and_names_no_sides(page, tmp_path):
    noise = np.random.default_rng(0).random(PHANTOM.shape)
    scans = (ka.Image(data, ka.Grid(PHANTOM.shape, 9.0)) for data in (PHANTOM.image().data, noise))
    visit(page, written(tmp_path, ka.register(*scans, preset="rigid")))
    text = page.inner_text("main")
    assert page.inner_text("#verdict").startswith("Failed")
    assert not re.search(r"plausible|passes|9 times in 10|\bok\b", text, re.IGNORECASE)
    assert not re.search(r"Axial|Lateral|\bleft\b|LPS", text)
    assert page.locator(".ok, .side").count() == 0
    assert "--box" in page.inner_text("#places")
    page.select_option("[name=planes]", "0")
    assert pixels(page, ".screen")[2:-2, 2:40].max() == 0  # where the viewer would put its R
