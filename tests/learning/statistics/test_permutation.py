import numpy as np
import pytest
from scipy import special, stats

from kernatomy.learning.grams import FeatureBlock, Features
from kernatomy.learning.statistics.permutation import permutation_test, permute_rows

ROWS = 48
BLOCKS = [FeatureBlock((index, index + 1), "gaussian") for index in (0, 2, 4)]


def p_values(seed, case, effect=0.0, careful=True):
    random = np.random.default_rng(seed)
    values, labels = random.normal(size=(ROWS, 6)), random.permutation(ROWS) % 2
    units, strata, covariates = np.arange(ROWS), np.zeros(ROWS, int), np.zeros((ROWS, 0))
    if case == "families":
        units = np.repeat(np.arange(18), [1, 3, 4] * 6)
        values, labels = 0.3 * values + random.normal(size=(18, 6))[units], (random.permutation(18) % 2)[units]
    elif case == "age":
        covariates = random.normal(size=(ROWS, 1))
        values, labels = values + covariates, 1 * (random.random(ROWS) < special.expit(2 * covariates[:, 0]))
    elif case == "site":
        strata = np.arange(ROWS) % 2
        values, labels = (
            values * (1 + 2 * strata[:, None]) + strata[:, None],
            1 * (random.random(ROWS) < 0.2 + 0.6 * strata),
        )
    if not careful:
        units, strata, covariates = np.arange(ROWS), 0 * strata, covariates[:, :0]
    values[:, 2:4] += effect * labels[:, None]
    return permutation_test(
        Features(values, covariates, np.ones(6, bool)), BLOCKS, labels, units, strata, 99, seed
    ).p_values


@pytest.mark.parametrize("case", ["plain", "families", "age", "site"])
def test_p_values_are_uniform_when_nothing_differs(case):
    values = np.array([p_values(seed, case).min() for seed in range(100)])
    assert stats.kstest(values, "uniform").pvalue > 0.01
    assert np.mean(values <= 0.05) <= 0.1


@pytest.mark.parametrize("case", ["families", "age", "site"])
def test_those_cases_do_fool_a_careless_test(case):
    assert np.median([p_values(seed, case, careful=False).min() for seed in range(9)]) <= 0.05


def test_the_block_that_differs_is_the_one_found():
    first, second, third = p_values(0, "plain", effect=1.5)
    assert second == 0.01 and min(first, third) > 0.05


def test_mixed_families_trade_whole_and_within_strata():
    units, strata = np.repeat(np.arange(6), [2, 2, 2, 3, 3, 1]), np.array([0, 1, 0, 1, 0, 0, 0, 0, 1, 1, 0, 0, 1])
    sources = permute_rows(np.arange(13) % 2, units, strata, 200, 0)
    np.testing.assert_array_equal(sources[0], np.arange(13))
    assert np.all(np.sort(sources) == np.arange(13)) and np.all(strata[sources] == strata)
    assert not np.ptp(units[sources[:, 6:9]], axis=1).any()
    assert len(np.unique(sources, axis=0)) == 32  # 2 trades of pairs × 2 of triples × 2³ swaps inside
