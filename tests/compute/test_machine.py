import threading

import numpy as np  # noqa: F401  (it loads BLAS)
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from kernatomy.compute import machine
from kernatomy.compute.threads import thread_count, use_threads


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "max 100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
    ],
)
def test_a_containers_quota_limits_the_threads(files, cores, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "CGROUP", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8), raising=False)
    assert thread_count() == cores


def test_blas_gets_its_threads_back_after_calls_that_overlap():
    def blas_threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    inside, may_leave = threading.Event(), threading.Event()

    def other_call():
        with use_threads(None):
            inside.set()
            may_leave.wait()

    with threadpool_limits(2):
        with use_threads(None):
            (other := threading.Thread(target=other_call)).start()
            inside.wait()
            during = blas_threads()
        may_leave.set()
        other.join()
        assert (during, blas_threads()) == ({1}, {2})
