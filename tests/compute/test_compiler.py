import os
import subprocess
import sys

import numpy as np

from kernatomy.compute.compiler import Compiled

HELPER = "from kernatomy.compute.compiler import inlined\n@inlined\ndef value():\n    return {}\n"
MAIN = """
import sys, numpy as np
from helper import value
from kernatomy.compute.launch import Loop
@Loop
def fill(i, j, k, out):
    out[k] = value()
fill((1,), out := np.zeros(1, int))
print(out[0], "numba" in sys.modules)
"""


def combine(first, last, out, parts, factors):
    for n in range(first, last):
        out[n] = parts[0][n, 1] * factors[0] + parts[1][n] * factors[1] + factors[2]


def test_strided_arrays_and_every_kind_of_number_arrive():
    table, flags, out = np.arange(24, dtype=np.int16).reshape(3, 8).T[::-2], np.array([True, False] * 2), np.zeros(4)
    Compiled(combine).bound(out, (table, flags), (np.float32(0.5), 3, -0.25))(0, 4)
    np.testing.assert_array_equal(out, table[:, 1] * 0.5 + flags * 3 - 0.25)


def test_the_cache_spares_numba_heals_and_follows_a_changed_helper(tmp_path):
    def run(cache=tmp_path / "cache"):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(cache), "PYTHONDONTWRITEBYTECODE": "1"}
        return subprocess.check_output([sys.executable, tmp_path / "main.py"], env=environment, text=True).split()

    (tmp_path / "main.py").write_text(MAIN)
    (tmp_path / "helper.py").write_text(HELPER.format(7))
    assert [run(), run()] == [["7", "True"], ["7", "False"]]
    (entry,) = (tmp_path / "cache").iterdir()
    entry.write_bytes(entry.read_bytes()[:-50])
    assert [run(), run()] == [["7", "True"], ["7", "False"]]
    (tmp_path / "helper.py").write_text(HELPER.format(8))
    assert run() == run(cache=tmp_path / "main.py" / "cannot be made") == ["8", "True"]
