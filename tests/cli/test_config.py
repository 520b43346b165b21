import pytest

from kernatomy.errors import InputError
from kernatomy.io.config import read_config, write_config
from kernatomy.registration.settings import Settings
from tests.io.samples import refusal, run


@pytest.mark.parametrize("name", ["default", "fast", "smooth", "paper"])
@pytest.mark.parametrize("base", ["default", "paper"])
def test_a_printed_or_written_preset_reads_back_over_any_other(name, base, tmp_path, capsys):
    assert run("config", name) == 0
    (tmp_path / "printed.toml").write_text(capsys.readouterr().out, encoding="utf-8-sig", newline="\r\n")
    write_config(Settings.preset(name), tmp_path / "written.toml")
    for file in tmp_path.iterdir():
        assert read_config(file, Settings.preset(base)) == Settings.preset(name)


def test_a_file_changes_only_what_it_names(tmp_path):
    (tmp_path / "c.toml").write_text("seed = 7")
    assert read_config(tmp_path / "c.toml", Settings.preset("paper")) == Settings.preset("paper").changed(seed=7)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"sead = 1", "no setting 'sead'"),
        (b"self = 1", "no setting 'self'"),
        (b'[[levels]]\nkernel = "Gaussian(9)"\ncentres = 4\niterations = 3\neta = 1', "no setting 'eta'"),
        (b'seed = "one"', "seed is 'one'"),
        (b"seed = 0,5", "line 1"),
        (b"\xff\xfe", "UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_file(content, words, tmp_path):
    (tmp_path / "c.toml").write_bytes(content)
    with pytest.raises(InputError, match=rf"c\.toml.*{words}"):
        read_config(tmp_path / "c.toml", Settings.preset())


def test_an_unknown_preset_lists_the_known(capsys):
    assert "paper" in refusal(capsys, "config", "papers")
