import os

import pytest
from joblib import Parallel, delayed

from kernatomy.compute.cluster import workers
from kernatomy.errors import InputError


@pytest.mark.parametrize(("jobs", "here"), [(1, True), (2, False)])
def test_tasks_run_where_they_are_sent(jobs, here):
    with workers(jobs, None):
        processes = Parallel()(delayed(os.getpid)() for _ in range(3))
    assert (os.getpid() in processes) == here


@pytest.mark.parametrize(("jobs", "scheduler", "words"), [(0, None, "1 or more"), (None, "nonsense://", "tcp://")])
def test_bad_settings_are_refused(jobs, scheduler, words):
    with pytest.raises(InputError, match=words), workers(jobs, scheduler):
        pass
