import pytest

from tests.kernels.zoo import lattice, zoo


@pytest.fixture(params=[2, 3], ids=["2-D", "3-D"])
def grid(request):
    return lattice(request.param)


@pytest.fixture(params=list(zoo(2)))
def kernel(request, grid):
    return zoo(grid.ndim)[request.param]
