import inspect
import pkgutil
import re
import runpy
import subprocess
import sys
from pathlib import Path

import kernatomy as ka
from kernatomy.cli import commands

ROOT = Path(__file__).parents[1]


def benchmark(*words):
    return subprocess.run([sys.executable, "-m", "benchmarks", *words], cwd=ROOT, capture_output=True, text=True)


def test_a_command_and_a_function_are_timed_beside_their_peers():
    run = benchmark("convert", "ka.read_image", "--size", "tiny")
    assert run.returncode == 0, run.stderr
    header, _, *rows = ([cell.strip() for cell in line.split("|")] for line in run.stdout.splitlines()[2:])
    rows = [dict(zip(header, row, strict=True)) for row in rows]
    assert [row["case"] for row in rows] == ["`convert`", "· SimpleITK", "`ka.read_image`", "· SimpleITK"]
    cells = [re.fullmatch(r"([\d.e-]+) s, [1-9][\d,]* MB", row["tiny"]) for row in rows]
    assert all(cell and float(cell[1]) > 0 for cell in cells)


def test_an_unknown_case_is_refused():
    run = benchmark("regsiter")
    assert run.returncode == 2
    assert "no case matches 'regsiter'" in run.stderr


def test_every_command_and_public_function_has_a_case(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    cases = runpy.run_module("benchmarks.cases")["CASES"]
    timed = {case.work.split()[0] for case in cases if isinstance(case.work, str)}
    assert timed >= {module.name for module in pkgutil.iter_modules(commands.__path__)}
    functions = {name for name in ka.__all__ if inspect.isfunction(getattr(ka, name))}
    wrappers = {"read_bare_image", "read_grid", "read_landmark_pair", "read_phases", "read_route", "write_transformix"}
    jobs = {name for name in functions if name.removeprefix("run_") in timed}  # timed through their commands
    jobs |= {"run_registration", "run_tuning", "paper_table", "preset_config", "as_image"}
    assert {case.name for case in cases} >= {f"ka.{name}" for name in functions - wrappers - jobs}
