import io
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest

import kernatomy as ka
from kernatomy import assess
from kernatomy.report.registration.planes import planes
from kernatomy.report.registration.report import write_report
from kernatomy.synthetic.phantom import Phantom

HOSTILE = "<script>alert(1)</script>"
PHANTOM = Phantom((40, 30, 32))


@pytest.fixture(scope="module")
def result():
    fixed = replace(PHANTOM.image(), name=HOSTILE).transposed((2, 0, 1))[::-1, :, :]
    return ka.register(fixed, PHANTOM.image(0.5), regions=PHANTOM.regions(), preset="fast")


@pytest.fixture(scope="module")
def report(result, tmp_path_factory):
    marks, path = PHANTOM.landmarks(), tmp_path_factory.mktemp("report") / "report.html"
    marks = replace(marks, groups=tuple(name.replace("wall", HOSTILE) for name in marks.groups))
    quality = assess(result, landmarks=marks, labels=(PHANTOM.labels(), PHANTOM.labels(0.5)))
    write_report(result, quality, path)
    return path.as_uri(), quality


def pixels(page, selector):
    return np.asarray(PIL.Image.open(io.BytesIO(page.locator(selector).screenshot())).convert("RGB"), float)


def test_the_page_states_the_figures_and_keeps_names_as_text(page, report):
    address, quality = report
    page.goto(address)
    assert page.inner_text("#verdict").lower().startswith(quality.verdict)
    assert page.locator("#checks tbody td:nth-child(2)").all_inner_texts() == [check.shown for check in quality.checks]
    assert HOSTILE in page.inner_text("#scans")
    assert HOSTILE in page.inner_text("#landmarks")
    assert page.locator("#labels tbody tr").count() == 3
    page.set_viewport_size({"width": 380, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_the_pictures_show_the_alignment_and_follow_the_controls(page, report):
    page.goto(report[0])
    before, after = (np.ptp(pixels(page, row), axis=-1) for row in ("#before", "#after"))
    assert (after > 25).mean() < 0.7 * (before > 25).mean()
    assert (abs(pixels(page, "#motion") - (255, 214, 0)).max(-1) < 40).any()  # the sliding surface
    seen = []
    for mode, control, value in (
        ("blend", "mix", "0"),
        ("blend", "mix", "1"),
        ("checkerboard", "mix", "0.3"),
        ("checkerboard", "Coronal", "0"),
    ):
        page.check(f"[value={mode}]")
        page.fill(f"[name={control}]", value)
        seen.append(pixels(page, "#before").tobytes())
    assert len(set(seen)) == 4


def test_planes_follow_the_patient_whatever_the_order_of_storage(result):
    _, coronal, _ = planes(result)
    shafts = [part.split("l")[1].split() for part in coronal.slices[3].arrows.split("M")[1::3]]
    across, down = -np.array(shafts, float).mean(0)
    assert down > 3 * abs(across)  # the lungs descend


def test_a_2d_pair_has_one_picture_a_row(page, tmp_path):
    phantom = Phantom((60, 48))
    result = ka.register(phantom.image(), phantom.image(0.5))
    write_report(result, assess(result), tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    page.check("[value=blend]")
    assert page.locator("#after .slice:visible").count() == 1
