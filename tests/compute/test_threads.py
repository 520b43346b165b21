import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest

from kernatomy.compute.threads import later, thread_count, thread_map, use_threads


def nested(count):
    with use_threads(3):
        return thread_map(lambda n: sum(thread_map(abs, range(-n, 0))) * thread_count(), range(count))


def test_maps_keep_their_order_and_nest_on_a_budget_of_one():
    assert nested(30) == [n * (n + 1) // 2 for n in range(30)]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_survives_several_callers_and_fork():
    with ThreadPoolExecutor(4) as callers:
        assert list(callers.map(nested, [20] * 4)) == [nested(20)] * 4
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(nested, [20]) == nested(20)


def test_an_error_in_any_thread_reaches_the_caller():
    with use_threads(3), pytest.raises(ZeroDivisionError):
        thread_map(lambda n: 1 / (n - 17), range(40))


@pytest.mark.parametrize("threads", [1, 2, 8])
def test_work_for_later_is_done_once_and_does_not_block_maps(threads):
    calls = []
    with use_threads(threads):
        promises = [later(lambda n=n: calls.append(n) or sum(thread_map(abs, range(n)))) for n in range(20)]
        assert thread_map(lambda promise: promise(), promises) == [n * (n - 1) // 2 for n in range(20)]
        assert promises[3]() == 3
    assert sorted(calls) == list(range(20))
