"""A damaged file is read or gets one line, and never a traceback, a crash or a hang.

For a longer run with new random damage: FUZZ_EXAMPLES=5000 python -m pytest tests/io/test_fuzz.py
A hang ends the whole run, and `-s` shows where.
"""

import contextlib
import faulthandler
import io
import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings

from tests.io.fuzzing import CHANGES, EXIT_CODES, JOBS, damaged, write_corpus
from tests.io.samples import run

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 0))
HANG_SECONDS = 120


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    with contextlib.chdir(folder := tmp_path_factory.mktemp("corpus")):
        write_corpus()
    return folder


def outcome(name):
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True, file=sys.__stderr__)
    try:
        with contextlib.redirect_stderr(io.StringIO()) as errors, contextlib.redirect_stdout(io.StringIO()):
            return run(*JOBS[name].split()), errors.getvalue().splitlines()
    finally:
        faulthandler.cancel_dump_traceback_later()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", JOBS)
def test_damage_gives_a_result_or_one_line(corpus, name, monkeypatch):
    monkeypatch.chdir(corpus)
    whole, (usual, _) = Path(name).read_bytes(), outcome(name)
    assert usual == EXIT_CODES.get(name, 0)

    @settings(
        max_examples=EXAMPLES or 25,
        derandomize=not EXAMPLES,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(CHANGES)
    def check(changes):
        Path(name).write_bytes(damaged(name, whole, changes))
        code, lines = outcome(name)
        assert code in (0, usual, 2)
        assert code != 2 or len(lines) == 1

    try:
        check()
    finally:
        Path(name).write_bytes(whole)
