import numpy as np
import pytest

import kernatomy as ka
from kernatomy.synthetic.phantom import Phantom

PHANTOM = Phantom((96, 76), sliding=False, descent=12)
FIXED, MOVING = PHANTOM.image(0), PHANTOM.image(0.5)


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "squared"},
        {"loss": "charbonnier"},
        {"preset": "fast"},
        {"kernel": ka.WendlandC4(60) * ka.WendlandC0(90)},
        {"kernel": ka.Gaussian(15), "sparsity": 0},
        {"kernel": ka.RegionKernel(ka.WendlandC2(50), PHANTOM.regions(), coupling=0.3)},
    ],
)
def test_each_way_recovers_a_known_motion(options):
    marks, shares = PHANTOM.landmarks(), []
    result = ka.register(FIXED, MOVING, progress=lambda stage, share: shares.append(share), **options)
    after, before = (
        np.linalg.norm(p - marks.moving, axis=1).mean() for p in (result.transform(marks.fixed), marks.fixed)
    )
    assert after < 0.3 * before
    assert shares == sorted(shares) and shares[-1] == 1


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"preset": "best"}, "best"),
        ({"los": "mind"}, "los"),
        ({"loss": "l2"}, "l2"),
        ({"sparsity": -1}, "sparsity"),
        ({"sparsity": "much"}, "much"),
        ({"sliding": 1}, "sliding"),
        ({"threads": 0}, "threads"),
        ({"levels": []}, "levels"),
        ({"levels": [{"kernel": "Cubic(3)", "centres": 5, "iterations": 1}]}, "Cubic"),
        ({"levels": [{"kernel": "Gaussian(3)", "centres": 5}]}, "iterations"),
        ({"kernel": [ka.Gaussian(5)]}, "1 kernels"),
        ({"regions": FIXED}, "label map"),
        ({"preset": "smooth", "regions": PHANTOM.regions()}, "compose"),
    ],
)
def test_a_bad_setting_is_named(options, named):
    with pytest.raises(ka.InputError, match=named):
        ka.register(FIXED, MOVING, **options)
