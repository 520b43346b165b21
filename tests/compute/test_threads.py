import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest

from kernatomy.compute.threads import later, shares, thread_count, thread_map, use_threads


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


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize(("count", "least"), [(0, 1), (1, 1), (999, 1), (999, 100), (10**7, 500)])
def test_shares_cover_every_item_once_and_none_is_too_small(threads, count, least):
    with use_threads(threads):
        starts, ends = zip(*shares(count, least), strict=True)
    assert (*starts, count) == (0, *ends)
    assert all(end - start >= min(least, count) for start, end in zip(starts, ends, strict=True))


def test_work_for_later_has_one_budget_whichever_thread_does_it():
    with use_threads(8):
        assert {later(thread_count)() for _ in range(200)} == {2}
