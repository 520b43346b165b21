import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference

from kernatomy.learning.grams import FeatureBlock, Features, Scaling
from kernatomy.learning.statistics import metrics
from kernatomy.learning.statistics.folds import stratified_folds
from kernatomy.learning.training import COSTS, Method
from kernatomy.learning.validation import HeldOut, compare, cross_validate, plan_folds

BLOCKS = tuple(FeatureBlock((index, index + 1), "gaussian") for index in range(0, 8, 2))


def held_out(values, labels, method, plan, covariates=None):
    table = Features(values, np.zeros((len(values), 0)) if covariates is None else covariates, np.ones(8, bool))
    return cross_validate(lambda rows: table, labels, np.arange(len(labels)), {"": method}, plan, COSTS[::2])[""]


@pytest.mark.parametrize("folds", [None, 4])
def test_noise_scores_near_one_half(folds):
    random, labels, areas = np.random.default_rng(0), np.arange(20) % 2, []
    plan = plan_folds(labels, np.arange(20), folds, 1, 0)
    for _ in range(15):
        outcome = held_out(random.normal(size=(20, 8)), labels, Method("best", BLOCKS[:2]), plan)
        areas.append(metrics.auc(labels, outcome.scores[0]))
    assert plan.leave_one_out == (folds is None)
    assert abs(np.mean(areas) - 0.5) < 0.1


@pytest.mark.parametrize("method", [Method("mkl", BLOCKS), Method("best", BLOCKS), Method("mean", BLOCKS, keep=2)])
def test_test_rows_do_not_reach_the_model(method):
    random, labels = np.random.default_rng(1), np.arange(30) % 2
    values, ages = random.normal(size=(30, 8)) + labels[:, None], random.normal(size=(30, 1))
    plan = plan_folds(labels, np.arange(30), 3, 1, 0)
    before = held_out(values, labels, method, plan, ages)
    witness, *others = plan.splits[0][1]
    values[others], ages[others], labels[others] = 50 * random.normal(size=(9, 8)), 99, 1 - labels[others]
    after = held_out(values, labels, method, plan, ages)
    np.testing.assert_array_equal(after.scores[0, witness], before.scores[0, witness])
    np.testing.assert_array_equal(after.weights[0], before.weights[0])


def test_scaling_leaves_no_trace_of_the_covariates():
    random = np.random.default_rng(2)
    covariates = np.column_stack([random.normal(60, 9, 30), np.eye(3)[np.arange(30) % 3]])
    table = Features(
        random.normal(size=(30, 2)) + covariates @ random.normal(size=(4, 2)), covariates, np.ones(2, bool)
    )
    rows = Scaling.fit(table)(table)
    np.testing.assert_allclose(covariates.T @ rows, 0, atol=1e-8)
    np.testing.assert_allclose(rows.std(0), 1)


@pytest.mark.parametrize("seed", range(5))
def test_folds_keep_units_whole_and_classes_even(seed):
    random = np.random.default_rng(seed)
    units = random.integers(0, 50, 120)
    labels = (units % 5 == 0) * 1
    splits = stratified_folds(labels, units, 5, seed)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(120))
    assert all(set(units[train]).isdisjoint(units[test]) for train, test in splits)
    assert np.ptp([np.bincount(labels[test]) for _, test in splits], axis=0).max() <= 4


@pytest.mark.parametrize("classes", [2, 3])
def test_metrics_match_scikit_learn_with_ties_and_counts(classes):
    random = np.random.default_rng(3)
    labels, counts = np.arange(40) % classes, random.integers(1, 4, 40)
    scores = (random.normal(size=(40, classes)) + np.eye(classes)[labels]).round()
    areas = [reference.roc_auc_score(labels == c, scores[:, c], sample_weight=counts) for c in range(classes)]
    assert metrics.auc(labels, scores, counts) == pytest.approx(np.mean(areas[classes == 2 :]))
    expected = reference.recall_score(labels, scores.argmax(1), average=None, sample_weight=counts)
    np.testing.assert_allclose(metrics.recalls(labels, scores, counts), expected)
    false, true = metrics.roc_curve(labels == 1, scores[:, 1])
    assert np.trapezoid(true, false) == pytest.approx(reference.roc_auc_score(labels == 1, scores[:, 1]))


def test_intervals_cover_the_true_auc_and_never_shrink_to_a_point():
    random, labels = np.random.default_rng(4), np.arange(40) % 2
    counts, variances = metrics.bootstrap_counts(labels, np.arange(40), 0), metrics.auc_variances(np.bincount(labels))
    truth, covered = stats.norm.cdf(1.5 / 2**0.5), []
    for _ in range(100):
        scores = np.outer(random.normal(size=40) + 1.5 * labels, [-1, 1])
        interval = metrics.estimate(metrics.auc(labels, scores, counts), variances)
        covered.append(interval.low < truth < interval.high and interval.high - interval.low < 0.4)
    assert np.mean(covered) >= 0.93
    wilson = stats.binomtest(15, 15).proportion_ci(method="wilson")
    assert metrics.estimate(np.ones(9), metrics.recall_variances(15)).low == pytest.approx(wilson.low, abs=1e-3)


def test_comparisons_are_the_paired_t_test_and_its_correction():
    random, labels = np.random.default_rng(5), np.arange(40) % 2
    plan = plan_folds(labels, np.arange(40), 5, 1, 0)
    outcomes = [HeldOut(random.normal(size=(1, 40, 2)) + gain * np.eye(2)[labels], None, None) for gain in (0, 2)]
    test = stats.ttest_rel(
        *([np.mean(o.scores[0, t].argmax(1) == labels[t]) for _, t in plan.splits] for o in outcomes)
    )
    corrected = 2 * stats.t.sf(abs(test.statistic) / np.sqrt(1 + 5 / 4), 4)
    assert compare(*outcomes, labels, plan) == pytest.approx((test.pvalue, corrected))
