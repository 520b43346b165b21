from tests.cli.scans import record
from tests.io.samples import run


def test_the_demo_does_both_jobs_and_prints_its_error(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert run("demo") == 0
    found, printed = record(tmp_path / "kernatomy-demo/registration"), capsys.readouterr().out
    error = found["quality"]["landmarks"]["after"]["mean"]
    assert (found["verdict"], found["quality"]["sliding"]["regions"]) == ("ok", 2)
    assert error < 1.2
    assert f"{error:.2f} mm" in printed
    assert "Shape differs between the groups" in printed
    assert len(list(tmp_path.glob("kernatomy-demo/*/report.html"))) == 2
