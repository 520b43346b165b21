from dataclasses import replace

import numpy as np
import pytest

import kernatomy as ka
from kernatomy.synthetic.phantom import Phantom
from kernatomy.workflows.registration.recipe import Recipe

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
        ({"preset": "paper", "solver": "lbfgs"}, "l1"),
        ({"preset": "smooth", "sparsity": 0.3}, "sparsity"),
        ({"preset": "smooth", "sliding": True}, "sliding"),
        ({"preset": "smooth", "levels": ka.Settings.preset().levels}, "contact"),
        ({"preset": "smooth", "regions": PHANTOM.regions()}, "compose"),
    ],
)
def test_a_bad_setting_is_named(options, named):
    with pytest.raises(ka.InputError, match=named):
        ka.register(FIXED, MOVING, **options)


def brief(preset, **changes):
    return [
        replace(level, iterations=min(level.iterations, 30), **changes)
        for level in ka.Settings.preset(preset).levels[:2]
    ]


@pytest.mark.parametrize(
    ("base", "change"),
    [
        ({"preset": "smooth", "levels": brief("smooth")}, {"solver": "subgradient"}),
        (
            {"preset": "paper", "levels": brief("paper"), "regions": PHANTOM.regions()},
            {"levels": brief("paper", contact=5)},
        ),
        ({"preset": "paper", "levels": brief("paper")}, {"sparsity": 0.5}),
    ],
    ids=["solver", "contact", "sparsity"],
)
def test_a_setting_that_a_preset_does_not_use_still_counts(base, change):
    points = PHANTOM.landmarks().fixed
    first, second = (ka.register(FIXED, MOVING, **options).transform(points) for options in (base, base | change))
    assert abs(first - second).max() > 1e-3


def test_the_papers_solver_looks_for_regions_when_asked():
    result = ka.register(FIXED, MOVING, preset="paper", levels=brief("paper"), sliding=True)
    assert "smooth motion" in {trace.stage for trace in result.traces}


def test_automatic_weights_suit_the_solver_with_further_phases_too():
    keywords = Recipe.of("paper", weights="auto").keywords({}, FIXED, [MOVING, PHANTOM.image(0.25)])
    assert keywords["weights"].data.min() == pytest.approx(0.1)


def test_initial_registers_the_new_fixed_image():
    later, marks = PHANTOM.image(0.25), PHANTOM.landmarks(0.25)
    result = ka.register(later, MOVING, initial=ka.register(FIXED, MOVING))
    assert np.linalg.norm(result.transform(marks.moving) - PHANTOM.move(marks.fixed), axis=1).mean() < 1
