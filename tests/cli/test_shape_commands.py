import csv
import json
import os
import signal
import threading

import nibabel
import numpy as np
import pytest
from distributed import Client, LocalCluster
from distributed.diagnostics.plugin import SchedulerPlugin

import kernatomy as ka
from kernatomy.cli.app import main
from kernatomy.io.files.archive import read_archive, write_archive
from kernatomy.io.model import read_model
from kernatomy.learning.grams import Features
from kernatomy.workflows.demo import write_demo_cohort

QUICK = [
    "--scales",
    "3",
    "--folds",
    "3",
    "--repeats",
    "1",
    "--cost",
    "1",
    "--permutations",
    "199",
    "--covariate",
    "age",
]


def run(*words):
    return main([str(word) for word in words])


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """The first 20 subjects of the demo, one of them with a formula for a name."""
    table = write_demo_cohort(tmp_path_factory.mktemp("cohort"))
    header, *lines = table.read_text().splitlines()
    names = ["=1+1", *range(19)]
    table.with_name("new.csv").write_text("\n".join([header.replace("group", "truth"), *lines[20:]]))
    table.write_text("\n".join([f"subject,{header}", *map("{},{}".format, names, lines)]))
    return table


@pytest.fixture(scope="module")
def fitted(cohort):
    assert run("classify", cohort, "-o", cohort.parent / "out", "--jobs", 1, *QUICK) == 0
    return cohort.parent / "out"


def test_classify_finds_the_bumps_and_writes_its_files(fitted):
    results, rows = json.loads((fitted / "results.json").read_text()), rows_of(fitted / "predictions.csv")
    assert results["auc"] > 0.95 and results["volume_auc"] < 0.8 and results["p_value"] == 1 / 200
    assert results["positive"] == "patient"
    assert list(rows[0]) == ["mask", "subject", "group", "predicted", "score_control", "score_patient"]
    assert np.mean([row["group"] == row["predicted"] for row in rows]) >= 0.85
    assert rows[0]["subject"] == "'=1+1"
    with np.load(fitted / "model.npz", allow_pickle=False) as model:
        assert all(array.dtype.kind in "fu" for array in model.values())


@pytest.mark.parametrize("options", [[], ["--descriptor", "histogram", "--covariate-mode", "kernel"]])
def test_predict_needs_no_groups(cohort, fitted, tmp_path, options):
    model = fitted / "model.npz"
    if options:
        model = tmp_path / "model.npz"
        assert run("classify", cohort, "-o", tmp_path, "--cache", fitted / "cache", "--jobs", 1, *QUICK, *options) == 0
    assert run("predict", model, cohort.with_name("new.csv"), "-o", tmp_path / "new.csv", "--jobs", 1) == 0
    rows = rows_of(tmp_path / "new.csv")
    assert list(rows[0]) == ["mask", "predicted", "score_control", "score_patient"]
    assert np.mean(np.array([row["predicted"] for row in rows]) == ["control", "patient"] * 5) >= 0.9


def test_predict_warns_of_voxels_unlike_the_training_ones(cohort, fitted, tmp_path, capsys):
    rough = ka.read_image(cohort.with_name("subject30.nii.gz")).data.repeat(2, 2)
    ka.write_image(ka.Image(rough, ka.Grid(rough.shape, (1, 1, 0.5))), tmp_path / "fine.nrrd")
    (tmp_path / "in.csv").write_text("mask,age\nfine.nrrd,40\n")
    assert run("predict", fitted / "model.npz", tmp_path / "in.csv", "-o", tmp_path / "out.csv") == 0
    assert "voxel size" in capsys.readouterr().err
    assert rows_of(tmp_path / "out.csv")[0]["predicted"] == "patient"


def test_a_model_of_format_1_keeps_its_meaning(tmp_path):
    protocol = {"times": [1], "resampled": False, "volume": None, "walls": "insulating", "tolerance": 1e-3}
    protocol |= {"method": "exact", "modes": 300} | {key: [1, 1, 1] for key in ("spacing", "finest", "coarsest")}
    header = {"groups": ["a", "b"], "structures": {"mask": protocol}, "descriptor": {"kind": "quantiles", "size": 1}}
    header |= {"covariates": {}, "regress": True, "kernels": [{"columns": [0], "gamma": 0.5, "factor": 2}]}
    arrays = {"centre": [1, 0], "slopes": np.zeros((0, 2)), "scale": [2, 1], "support": [[0, 0]], "dual": [[3]]}
    arrays |= {"weights": [1], "bias": [-1]}
    write_archive(tmp_path / "m.npz", "shape-model", 1, header, {k: np.array(v, float) for k, v in arrays.items()})
    scores = read_model(tmp_path / "m.npz").machine.scores(Features(np.array([[5.0, 9]]), np.zeros((1, 0)), None))
    np.testing.assert_allclose(scores, np.outer(6 * np.exp(-2) - 1, [-1, 1]))


def test_bad_models_and_outputs_are_refused_in_one_line(cohort, fitted, tmp_path, capsys):
    archive = read_archive(fitted / "model.npz", "shape-model", 1)
    write_archive(tmp_path / "cut.npz", "shape-model", 1, archive.header, archive.arrays | {"dual": np.ones((1, 1))})
    write_archive(tmp_path / "later.npz", "shape-model", 99, archive.header, archive.arrays)
    np.savez(tmp_path / "pickled.npz", header=np.array([{}], object))
    before = cohort.read_bytes()
    for model, output, words in [
        (tmp_path / "cut.npz", tmp_path / "out.csv", "damaged"),
        (tmp_path / "later.npz", tmp_path / "out.csv", "upgrade"),
        (tmp_path / "pickled.npz", tmp_path / "out.csv", "not a kernatomy"),
        (fitted / "model.npz", cohort, "also an input"),
    ]:
        assert run("predict", model, cohort, "-o", output) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert words in line
    assert cohort.read_bytes() == before and not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--times", "1;2"], "--times"),
        (["--voxel-size", "1,2"], "one number or three"),
        (["--voxel-size", "0.01"], "the limit is"),
        (["--cost", "0"], "above 0"),
        (["--structure", "7"], "20 bad rows"),
        (["--groups", "family"], "no column named 'family'"),
    ],
)
def test_a_refused_run_leaves_earlier_results(cohort, fitted, capsys, options, words):
    before = {path: path.read_bytes() for path in fitted.glob("*.*")}
    assert run("classify", cohort, "-o", fitted, *options) == 2
    assert words in capsys.readouterr().err
    assert {path: path.read_bytes() for path in fitted.glob("*.*")} == before


def test_describe_writes_maps_in_place_and_the_librarys_descriptors(cohort, tmp_path):
    files = sorted(cohort.parent.glob("*.nii.gz"))[0:4:2]
    assert run("describe", *files, "-o", tmp_path, "--times", "1,10", "--jobs", 1) == 0
    rows, masks = rows_of(tmp_path / "descriptors.csv"), [ka.read_image(file) for file in files]
    values = [[float(text) for name, text in row.items() if "_q" in name] for row in rows]
    np.testing.assert_allclose(values, ka.HeatDescriptor(times=[1, 10], flatten=True).fit_transform(masks))
    written, source = nibabel.load(tmp_path / rows[0]["heat"]), nibabel.load(files[0])
    heat = written.get_fdata()
    inside = heat[..., 0] > 0
    places = nibabel.affines.apply_affine(np.linalg.inv(source.affine) @ written.affine, np.argwhere(inside))
    np.testing.assert_allclose(places, np.argwhere(masks[0].data))
    np.testing.assert_allclose(heat[inside], ka.autodiffusion(masks[0], [1, 10]), rtol=1e-5)
    assert json.loads((tmp_path / "settings.json").read_text())["mask"]["times"] == [1, 10]


def test_a_cluster_that_loses_a_worker_gives_the_same_bytes(cohort, fitted, tmp_path):
    lost = threading.Event()

    class LoseAWorker(SchedulerPlugin):
        def transition(self, key, start, finish, *_, worker=None, **__):
            if finish == "memory" and worker and not lost.is_set():
                lost.set()
                os.kill(processes[worker], signal.SIGKILL)

    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        with Client(cluster) as client:
            processes = client.run(os.getpid)
        cluster.scheduler.add_plugin(LoseAWorker())
        assert run("classify", cohort, "-o", tmp_path, "--scheduler", cluster.scheduler_address, *QUICK) == 0
    assert lost.is_set()
    for name in "model.npz", "predictions.csv", "report.html":
        assert (tmp_path / name).read_bytes() == (fitted / name).read_bytes()
