"""Open a registration report in the browser, and read what it shows."""

import io
import re

import numpy as np
import PIL.Image

import kernatomy as ka

HOSTILE = "</script><script>alert(1)</script>"


def visit(page, path):
    page.goto(path.as_uri())
    assert page.wait_for_selector("#viewer[data-state]", state="attached").get_attribute("data-state") == "ready"


def read(page, path):
    """Without WebGL, whose start takes most of a test's time."""
    page.add_init_script("HTMLCanvasElement.prototype.getContext = () => null")
    page.goto(path.as_uri())


def written(folder, result, **scoring):
    ka.write_report(result, ka.assess(result, **scoring), folder / "report.html")
    return folder / "report.html"


def pixels(page, selector):
    return np.asarray(PIL.Image.open(io.BytesIO(page.locator(selector).screenshot())).convert("RGB"), int)


def readout(page, name):
    return page.locator(f"output[name={name}]").text_content()


def numbers(text):
    return np.array(re.findall(r"[-+]?\d+\.?\d*", text), float)


def cells(page, selector):
    return [row.locator("td").all_inner_texts() for row in page.locator(f"{selector} tbody tr").all()]
