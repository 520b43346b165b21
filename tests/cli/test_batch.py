import csv
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import LocalCluster

import kernatomy as ka
from kernatomy.workflows.registration import batch as batch_job
from tests.cli.scans import PHANTOM, record, wait_until_writing, write_landmarks, write_pair
from tests.io.samples import refusal, run

PAIR = "fixed.nii.gz,moving.nii.gz"


@pytest.fixture
def table(tmp_path):
    write_pair(tmp_path)
    return tmp_path / "pairs.csv"


def batch(table, *options):
    """The exit code, and the summary's rows."""
    code = run("batch", table, "-o", table.parent / "out", "--write", "field", "--preset", "fast", *options)
    return code, list(csv.DictReader((table.parent / "out/summary.csv").read_text().splitlines()))


def column(rows, name):
    return [row[name] for row in rows]


def test_bad_pairs_stop_nothing_and_a_second_run_does_only_what_is_left(table, capsys):
    write_landmarks(table.parent)
    lines = ["fixed.nii.gz;later.nii;;", "fixed.nii.gz;moving.nii.gz;fixed.csv;moving.csv", "", "fixed.nii.gz;;;"]
    table.write_text("\n".join(["\ufeffFixed;Moving;Fixed landmarks;movingLandmarks", *lines]))
    code, rows = batch(table)
    assert (code, column(rows, "status")) == (1, ["error", "done", "error"])
    assert "later.nii: no such file" in rows[0]["message"]
    assert "column moving is empty" in capsys.readouterr().out
    folder = table.parent / "out" / rows[1]["folder"]
    assert float(rows[1]["landmark_error"]) == pytest.approx(
        record(folder)["quality"]["landmarks"]["after"]["mean"], 1e-4
    )

    ka.write_image(PHANTOM.image(0.3), table.parent / "later.nii")
    table.write_text("\n".join(["fixed;moving;fixed_landmarks;moving_landmarks", lines[1], lines[0]]))
    code, again = batch(table)
    assert (code, column(again, "status")) == (0, ["kept", "done"])
    assert again[0] | {"status": "done"} == rows[1]


def test_a_pair_is_done_again_if_anything_has_changed(table):
    table.write_text(f"name,fixed,moving\na,{PAIR}")
    assert [batch(table)[1][0]["status"] for _ in range(2)] == ["done", "kept"]
    for change in (
        lambda: (table.parent / "out/a/field.nii").unlink(),
        lambda: (table.parent / "out/a/run.json").write_text("{"),
        lambda: ka.write_image(PHANTOM.image(0.3), table.parent / "moving.nii.gz"),
    ):
        change()
        assert batch(table)[1][0]["status"] == "done"
    assert batch(table, "--start", "none")[1][0]["status"] == "done"


def test_names_stay_text_and_inside_the_folder(table):
    table.write_text(
        "\n".join(["name,fixed,moving", *(f"{name},x,y" for name in ("../A", "a", "=1+1", "summary.csv"))])
    )
    rows = batch(table)[1]
    assert column(rows, "folder") == ["A", "a-2", "1_1", "summary.csv-2"]
    assert rows[2]["name"] == "'=1+1"


def test_one_pair_cannot_overwrite_the_input_of_another(table, capsys):
    (table.parent / "a").mkdir()
    (table.parent / "a/warped.nii.gz").write_text("precious")
    table.write_text(f"name,fixed,moving\na,{PAIR}\nb,fixed.nii.gz,a/warped.nii.gz")
    assert "also an input" in refusal(capsys, "batch", table, "-o", table.parent)


def test_a_pair_that_kills_its_worker_is_reported(table, monkeypatch):
    def run_or_die(index, job, folder, threads):
        return os._exit(1) if index == 1 else (index, batch_job.BatchRow(status="done", verdict="ok"))

    monkeypatch.setattr(batch_job, "_run_one", run_or_die)
    table.write_text("\n".join(["fixed,moving", *[PAIR] * 3]))
    code, rows = batch(table, "--jobs", 2)
    assert (code, column(rows, "status")) == (1, ["done", "error", "done"])


def test_a_cluster_that_loses_a_worker_finishes(table):
    table.write_text("\n".join(["name,fixed,moving", *(f"{name},{PAIR}" for name in "abcd")]))
    out = table.parent / "out"
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(**settings) as cluster, ThreadPoolExecutor() as background:
        victim = cluster.workers[0].pid

        def lose_a_worker():
            wait_until_writing(out / "a")
            os.kill(victim, signal.SIGKILL)

        lost = background.submit(lose_a_worker)
        code, rows = batch(table, "--scheduler", cluster.scheduler_address)
        lost.result()
    assert code == 0
    assert len({record(out / folder)["transform_sha256"] for folder in column(rows, "folder")}) == 1
    assert not list(out.rglob(".partial-*"))
