import errno
import subprocess
import sys

import psutil
import pytest

from kernatomy.errors import InputError
from kernatomy.io.files.atomic import atomic_folder, atomic_path, write_json

KILLED = """
import os, sys, time, joblib, pathlib
from kernatomy.compute.cluster import workers
from kernatomy.io.files.atomic import atomic_folder, atomic_path
folder = pathlib.Path(sys.argv[1])
with workers(2, None), atomic_folder(folder) as scratch, atomic_path(folder / "alone.txt") as alone:
    (scratch / "half.txt").touch(), alone.touch()
    tasks = joblib.Parallel(return_as="generator", batch_size=1)(joblib.delayed(time.sleep)(n) for n in (0, 99, 99))
    print(next(tasks), flush=True)
    list(tasks)
"""


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_second_run_into_a_folder_is_refused_and_other_files_are_not(tmp_path):
    with atomic_folder(tmp_path) as scratch:
        write_json("first", scratch / "run.json")
        with pytest.raises(InputError, match="another run is writing"), atomic_folder(tmp_path):
            pass
        write_json("beside", tmp_path / "other.json")
    assert names(tmp_path) == ["other.json", "run.json"]


def test_a_killed_run_leaves_no_workers_and_the_next_clears_its_leftovers(tmp_path):
    process = subprocess.Popen(
        [sys.executable, "-c", KILLED, tmp_path], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    with process:
        process.stdout.readline()
        children = psutil.Process(process.pid).children(recursive=True)
        with pytest.raises(InputError, match="another run"), atomic_folder(tmp_path):
            pass
        left = names(tmp_path)
        process.kill()
        assert process.communicate(timeout=60)[0] == b""  # the pipe closes once the last worker has ended
    assert len(children) >= 2
    assert len(left) == 4
    with atomic_folder(tmp_path) as scratch:
        (scratch / "new.txt").touch()
    assert names(tmp_path) == ["new.txt"]


def test_a_full_disk_names_the_output(tmp_path):
    with (
        pytest.raises(OSError, match="No space") as raised,
        atomic_folder(tmp_path) as scratch,
        atomic_path(scratch / "a"),
    ):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert (raised.value.filename, names(tmp_path)) == (str(tmp_path), [])


def test_a_file_that_cannot_be_moved_in_leaves_the_earlier_ones(tmp_path):
    write_json("old", tmp_path / "a.json")
    (tmp_path / "b.json").mkdir()
    with pytest.raises(InputError, match="is a folder"), atomic_folder(tmp_path) as scratch:
        write_json("new", scratch / "a.json"), write_json("new", scratch / "b.json")
    assert "old" in (tmp_path / "a.json").read_text()
