import json

import numpy as np
import pytest

import kernatomy as ka
from kernatomy.cli.app import main

SCRIPT = "<script>alert(1)</script>"
GROUPS = ["<b>$x^$", "long", "flat"]


def classify(folder, groups, *options):
    """Boxes of a kind a group, with two structures each. The first subject's are far too thin."""
    random, lines = np.random.default_rng(0), ["subject,mask,group"]
    for index in range(12):
        kind, labels = index % len(groups), np.zeros((30, 30, 30), np.uint8)
        x, y, z = (1, 1, 25) if index == 0 else [(5, 5, 5), (3, 3, 12), (8, 8, 2)][kind] + random.integers(0, 2, 3)
        labels[:x, :y, :z], labels[15 : 18 + index, 15:18, 15:18] = 10, 17
        ka.write_image(ka.Image(labels, ka.Grid(labels.shape)), folder / f"{index}.nii")
        lines.append(f"{index or SCRIPT},{index}.nii,{groups[kind]}")
    (folder / "cohort.csv").write_text("\n".join(lines))
    words = ["classify", str(folder / "cohort.csv"), "-o", str(folder), "--jobs", "1", "--cost", "1", *options]
    assert main(words) == 0
    return json.loads((folder / "results.json").read_text())


def test_the_report_shows_the_results_and_keeps_names_as_text(page, tmp_path):
    results = classify(tmp_path, GROUPS, "--structure", "10", "--structure", "Left-Hippocampus", "--scales", "3")
    page.goto((tmp_path / "report.html").as_uri())
    assert page.inner_text(".verdict") == results["verdict"]
    assert page.inner_text("#methods .chosen td:nth-child(2)").startswith(f"{results['auc']:.2f}")
    assert "Volume alone" in page.inner_text("#methods") and "Left-Hippocampus alone" in page.inner_text("#methods")
    assert page.locator(".scales tbody tr").count() == 6
    assert SCRIPT in page.inner_text("#outliers") and GROUPS[0] in page.inner_text("#cohort")
    assert page.locator("script, b").count() == 0
    assert "leave-one-out" in page.inner_text("#citation")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 200)") == [True] * 6
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_the_paper_preset_shows_its_tables_and_labels_the_leak(page, tmp_path):
    results = classify(tmp_path, GROUPS[:2], "--structure", "10", "--preset", "paper", "--scales", "6")
    page.goto((tmp_path / "report.html").as_uri())
    assert results["descriptor"] == {"kind": "histogram", "size": 100, "kernel": "linear"}
    assert page.locator("#table-1 td").count() == 6
    assert page.locator("#table-3 td:first-child").all_inner_texts() == ["nested", "leaky, as published"]
    entry = results["paper"]["table_2"]["simplemkl"]
    assert entry["accuracy"] > 0.8 and f"{100 * entry['accuracy']:.2f}" in page.inner_text("#table-2")
    assert entry["accuracy"] + entry["false_positives"] + entry["false_negatives"] == pytest.approx(1)
    assert [sum(weights) for weights in results["paper"]["figure_2"].values()] == pytest.approx([1, 1])
