import hashlib
import signal

import numpy as np
import pytest
import SimpleITK as sitk

import kernatomy as ka
from kernatomy.io.dicom.spatial import read_registration
from kernatomy.io.transforms.fields import read_field
from kernatomy.io.transforms.saved import read_transform
from kernatomy.synthetic.phantom import Phantom
from tests.cli.scans import PHANTOM, contents, record, start, wait_until_writing, write_landmarks, write_pair
from tests.io.samples import refusal, run, write_series


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return write_pair(tmp_path_factory.mktemp("scans"))


def test_the_plain_command(pair, tmp_path, capsys):
    landmarks, out = write_landmarks(tmp_path), tmp_path / "out"
    labels = tmp_path / "a.nii", tmp_path / "b.nii"
    for path, phase in zip(labels, (0, 0.5), strict=True):
        ka.write_image(PHANTOM.labels(phase), path)
    assert run("register", *pair, "-o", out, "--landmarks", *landmarks, "--labels", *labels) == 0
    found = record(out)
    assert set(contents(out)) == {"transform.npz", "field.nii", "warped.nii.gz", "report.html", "run.json"}
    assert set(found["outputs"]) == set(contents(out))
    assert f"Verdict: {found['verdict']}" in capsys.readouterr().out
    assert found["verdict"] != "failed"
    assert found["inputs"]["moving"]["sha256"] == hashlib.sha256(pair[1].read_bytes()).hexdigest()
    assert found["versions"]["kernatomy"] == ka.__version__
    assert len(found["zero_shares"]) == len(read_transform(out / "transform.npz").transform.levels)
    assert min(found["zero_shares"]) <= found["zero_share"] <= max(found["zero_shares"])
    assert found["quality"]["landmarks"]["groups"]["lung"]["after"]["mean"] < 1.5
    assert min(label["dice"] for label in found["quality"]["labels"]) > 0.9

    assert run("register", *pair, "-o", tmp_path / "unscored", "--write", "none") == 0
    assert record(tmp_path / "unscored")["transform_sha256"] == found["transform_sha256"]


def test_every_output_comes_from_the_one_transform(pair, tmp_path):
    ka.write_image(PHANTOM.regions(), tmp_path / "given.nii")
    out, names = tmp_path / "out", "warped, Regions,jacobian,inverse,slicer,transformix"
    assert run("register", *pair, "-o", out, "--write", names, "--regions", tmp_path / "given.nii") == 0
    transform, grid = read_transform(out / "transform.npz"), PHANTOM.grid
    points = grid.points()
    theirs = sitk.DisplacementFieldTransform(sitk.ReadImage(out / "field.nii", sitk.sitkVectorFloat64))
    some = points[5::9, 5::9].reshape(-1, 2)
    np.testing.assert_allclose([theirs.TransformPoint(point) for point in some], transform(some), atol=1e-2)
    np.testing.assert_array_equal(read_field(out / "slicer_field.nii.gz").data, read_field(out / "field.nii").data)
    assert (out / "field.nii").as_posix() in (out / "TransformParameters.txt").read_text()
    origins = points + read_field(out / "inverse_field.nii").data
    known = np.isfinite(origins).all(-1)
    assert known.mean() > 0.95
    assert np.quantile(abs(transform(origins[known]) - points[known]), 0.999) < 1e-2
    for name, expected in {
        "warped": ka.resample(ka.read_image(pair[1]), transform, transform.fixed),
        "regions": PHANTOM.regions(),
        "jacobian": transform.jacobian_determinant(transform.fixed),
    }.items():
        np.testing.assert_allclose(ka.read_image(out / f"{name}.nii.gz").data, expected.data, atol=1e-5)


def test_options_replace_the_file_which_replaces_the_preset(pair, tmp_path):
    (tmp_path / "mine.toml").write_text('loss = "squared"\nseed = 4\n')
    ka.write_image(PHANTOM.regions(), tmp_path / "mask.nii")
    options = "--config", tmp_path / "mine.toml", "--loss", "charbonnier", "--start", "none", "--sparsity", 0
    masks = "--fixed-mask", tmp_path / "mask.nii", "--moving-mask", tmp_path / "mask.nii"
    assert run("register", *pair, "-o", tmp_path / "out", "--write", "none", "--threads", 1, *options, *masks) == 0
    found = record(tmp_path / "out")
    assert [found["settings"][name] for name in ("loss", "seed", "start", "sparsity")] == ["charbonnier", 4, "none", 0]
    assert found["threads"] == 1
    assert found["quality"]["body_volume"] == pytest.approx(260 * 280, rel=0.05)


def test_weights_change_the_motion(pair, tmp_path):
    ka.write_image(PHANTOM.image(0.25), tmp_path / "between.nii")
    ka.write_image(ka.Image(1 - 0.5 * PHANTOM.regions().data, PHANTOM.grid), tmp_path / "weights.nii")
    auto, hashes = ("--weights", "auto"), set()
    for options in ((), ("--weights", tmp_path / "weights.nii"), auto, (*auto, "--phase", tmp_path / "between.nii")):
        assert run("register", *pair, "-o", tmp_path / "out", "--write", "none", "--preset", "fast", *options) == 0
        hashes.add(record(tmp_path / "out")["transform_sha256"])
    assert len(hashes) == 4


def test_unrelated_images_are_called_failed_everywhere(pair, tmp_path, capsys):
    ka.write_image(ka.Image(np.random.default_rng(0).random(PHANTOM.shape), PHANTOM.grid), tmp_path / "noise.nii")
    assert run("register", pair[0], tmp_path / "noise.nii", "-o", tmp_path) == 3
    assert record(tmp_path)["verdict"] == "failed"
    assert "Verdict: failed" in capsys.readouterr().out
    assert 'class="verdict failed"' in (tmp_path / "report.html").read_text()


def test_the_same_run_gives_the_same_bytes(pair, tmp_path):
    for name, threads in (("a", 1), ("b", 1), ("c", 4)):
        assert run("register", *pair, "-o", tmp_path / name, "--threads", threads) == 0
    assert contents(tmp_path / "a") | {"run.json": None} == contents(tmp_path / "b") | {"run.json": None}
    marks = PHANTOM.landmarks()
    one, four = (read_transform(tmp_path / name / "transform.npz")(marks.fixed) - marks.moving for name in "ac")
    assert np.linalg.norm(one, axis=1).mean() == pytest.approx(np.linalg.norm(four, axis=1).mean(), abs=0.02)


def test_outputs_of_a_replaced_transform_go_but_never_inputs_or_other_files(pair, tmp_path):
    assert run("register", *pair, "-o", tmp_path, "--write", "field,warped") == 0
    assert run("register", *pair, "-o", tmp_path, "--write", "regions") == 0
    assert set(contents(tmp_path)) == {"transform.npz", "run.json", "field.nii", "warped.nii.gz", "regions.nii.gz"}
    (tmp_path / "report.html").write_text("not ours")
    assert run("register", pair[0], tmp_path / "warped.nii.gz", "-o", tmp_path, "--write", "none") == 0
    assert set(contents(tmp_path)) == {"transform.npz", "run.json", "warped.nii.gz", "report.html"}


def test_an_input_is_never_overwritten(pair, tmp_path, capsys):
    (tmp_path / "warped.nii.gz").write_bytes(pair[1].read_bytes())
    (tmp_path / "link.nii.gz").symlink_to(tmp_path / "warped.nii.gz")
    before = contents(tmp_path)
    for words in ((tmp_path / "link.nii.gz",), (pair[1], "--moving-mask", tmp_path / "warped.nii.gz")):
        assert "also an input" in refusal(capsys, "register", pair[0], *words, "-o", tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (("missing.nii",), "missing.nii"),
        (("cut.nii.gz",), "cut.nii.gz"),
        (("fixed.csv",), "fixed.csv"),
        (("flat.nii",), "flat.nii"),
        (("solid.nii",), "solid.nii"),
        (("phases.nii",), "series"),
        (("moving.nii.gz", "--fixed-mask", "flat.nii"), "flat.nii"),
        (("moving.nii.gz", "--landmarks", "fixed.csv", "short.csv"), "short.csv"),
        (("moving.nii.gz", "--labels", "flat.nii", "solid.nii"), "solid.nii"),
        (("moving.nii.gz", "--config", "fixed.csv"), "fixed.csv"),
        (("moving.nii.gz", "--preset", "best"), "best"),
        (("moving.nii.gz", "--write", "feild"), "feild"),
        (("moving.nii.gz", "--write", "dicom"), "not DICOM"),
        (("moving.nii.gz", "--loss", "best"), "loss"),
        (("moving.nii.gz", "--sparsity", "-1"), "sparsity"),
        (("moving.nii.gz", "--threads", "0"), "threads"),
        (("moving.nii.gz", "--phase", "moving.nii.gz"), "--weights auto"),
    ],
)
def test_bad_input_gets_one_line_that_names_it(tmp_path, monkeypatch, capsys, words, named):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cut.nii.gz").write_bytes(write_pair(tmp_path)[1].read_bytes()[:2000])
    (tmp_path / "short.csv").write_text("\n".join(write_landmarks(tmp_path)[1].read_text().splitlines()[:5]))
    ka.write_image(ka.Image(np.zeros(PHANTOM.shape), PHANTOM.grid), "flat.nii")
    ka.write_image(Phantom((8, 8, 8)).image(), "solid.nii")
    sitk.WriteImage(sitk.Image([4, 4, 4, 3], sitk.sitkInt16), "phases.nii")
    assert named in refusal(capsys, "register", "fixed.nii.gz", *words, "-o", "out")
    assert not contents(tmp_path / "out")


@pytest.fixture
def earlier(pair, tmp_path):
    assert run("register", *pair[::-1], "-o", tmp_path / "out", "--write", "field,warped") == 0
    return tmp_path / "out"


def test_a_full_disk_leaves_earlier_results_intact(pair, earlier):
    before, room = (
        contents(earlier),
        2 * (earlier / "field.nii").stat().st_size + 50_000,
    )  # enough for all but the report
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    process = start("register", *pair, "-o", earlier, before=limit)
    message = process.communicate()[1]
    assert (process.returncode, len(message.splitlines())) == (2, 1)
    assert contents(earlier) == before


def test_ctrl_c_leaves_earlier_results_intact(pair, earlier):
    before, listen = contents(earlier), "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    process = start("register", *pair, "-o", earlier, before=listen)
    wait_until_writing(earlier)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert contents(earlier) == before


def test_a_field_alone_imports_no_needless_library(pair, tmp_path):
    listing = "import atexit; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    modules = set(start("register", *pair, "-o", tmp_path, "--write", "field", before=listing).communicate()[1].split())
    assert "llvmlite" in modules
    assert not modules & {"matplotlib", "SimpleITK", "sklearn", "pandas", "polars", "rich", "jinja2", "joblib"}


def test_dicom_in_and_out(tmp_path):
    phantom = Phantom((24, 18, 18))
    scans = [tmp_path / "exhale", tmp_path / "inhale"]
    for folder, phase in zip(scans, (0, 0.5), strict=True):
        write_series(folder, ka.Image(phantom.image(phase).data + 1100, phantom.grid))
    assert run("register", *scans, "-o", tmp_path / "out", "--write", "dicom", "--preset", "fast") == 0
    theirs, grid = read_registration(tmp_path / "out/registration.dcm")
    points = grid.points()
    np.testing.assert_allclose(theirs(points), read_transform(tmp_path / "out/transform.npz")(points), atol=1e-2)
