"""Each of the paper's figures is drawn, small."""

import importlib
from pathlib import Path

import pytest


@pytest.fixture
def draw(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "examples")

    def draw(name, numbers, *options):
        found = importlib.import_module(name).main(["-o", str(tmp_path), *map(str, options)])
        assert all((tmp_path / f"figure_{number}.png").stat().st_size > 5000 for number in numbers)
        return found

    return draw


@pytest.mark.parametrize("number", [1, 2])
def test_the_kernels_are_drawn(draw, number):
    draw(f"figure_{number}", [number])


def test_the_disc_is_registered_as_well_as_in_the_paper(draw):
    assert draw("figure_3", [3], "--pixels", 60, "--effort", 0.5) < 1.24


def test_the_default_method_follows_the_textured_disc(draw):
    assert draw("figure_3", [3], "--textured", "--preset", "default") < 0.3


def test_the_gap_between_the_projections_is_round_off(draw):
    smooth, product = draw("figure_4", [4], "--pixels", 24, "--radii", 8, 30).values()
    assert 100 * product[-1, 0] < smooth[-1, 0] < 1e-8
    assert 0.5 < product[-1, 1] / smooth[-1, 1] < 1


@pytest.mark.parametrize("shape", [(90, 70), (36, 27, 28)])
def test_the_chest_is_registered_with_and_without_weights(draw, shape):
    strains = draw("figures_5_and_6", [5, 6], "--shape", *shape, "--preset", "fast")
    assert 0 < min(strains.values()) < max(strains.values()) < 0.3
