"""Small scans on disk, for the tests of the registration commands."""

import json
import subprocess
import sys
import time

from kernatomy.io.images.formats import write_image
from kernatomy.io.tables.table import write_table
from kernatomy.synthetic.phantom import Phantom

PHANTOM = Phantom((96, 76))


def write_pair(folder, phantom=PHANTOM):
    paths = folder / "fixed.nii.gz", folder / "moving.nii.gz"
    for path, phase in zip(paths, (0, 0.5), strict=True):
        write_image(phantom.image(phase), path)
    return paths


def write_landmarks(folder):
    marks, paths = PHANTOM.landmarks(count=20), (folder / "fixed.csv", folder / "moving.csv")
    for path, points in zip(paths, (marks.fixed, marks.moving), strict=True):
        write_table(dict(zip("xy", points.T, strict=True)) | {"group": marks.groups}, path)
    return paths


def record(folder):
    return json.loads((folder / "run.json").read_text())


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def start(*words, before="pass"):
    """The command in a process of its own, after a line of Python."""
    code = f"import sys; {before}; from kernatomy.cli.app import main; sys.exit(main())"
    return subprocess.Popen([sys.executable, "-c", code, *map(str, words)], stderr=subprocess.PIPE, text=True)


def wait_until_writing(folder):
    deadline = time.monotonic() + 90
    while not any(path.is_dir() for path in folder.glob(".partial-*")):
        assert time.monotonic() < deadline
        time.sleep(0.003)
