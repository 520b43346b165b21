import numpy as np
import pytest

from kernatomy.compute.launch import Loop
from kernatomy.compute.threads import use_threads


@Loop
def visit(i, j, k, counts):
    counts[i, j, k] += 1


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("cost", [0.1, 1, 5000])
@pytest.mark.parametrize("shape", [(0,), (1,), (300_001,), (7, 9001), (31, 1, 47), (40, 50, 60), (3, 0, 2)])
def test_each_element_of_the_box_is_visited_once_and_none_beyond(shape, cost, threads):
    box = (1, 1, *shape)[-3:]
    counts = np.zeros(np.add(box, 1), np.uint8)
    with use_threads(threads):
        visit(shape, counts, cost=cost)
    np.testing.assert_array_equal(counts, np.pad(np.ones(box), (0, 1)))
