import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.utils.estimator_checks import check_estimator

import kernatomy as ka


def blocks(seed, sizes):
    """Four blocks of three features. Only block 2 tells the classes."""
    labels = np.repeat(np.arange(len(sizes)), sizes)
    x = np.random.default_rng(seed).normal(size=(len(labels), 4, 3))
    x[:, 2] += 2.8 * np.eye(3)[labels]
    return x, np.array(["x", "y", "z"])[labels]


def test_scikit_learns_checks_pass():
    check_estimator(ka.MultipleKernelClassifier(C=(0.3, 3)), on_skip=None)


@pytest.mark.parametrize("kernel", ["gaussian", "linear"])
@pytest.mark.parametrize("method", ["mkl", "best", "concatenation", "sum", "mean"])
def test_each_method_handles_three_unbalanced_classes(method, kernel):
    model = ka.MultipleKernelClassifier(method, kernel=kernel).fit(*blocks(0, [90, 30, 12]))
    x, y = blocks(1, [60, 60, 60])
    assert balanced_accuracy_score(y, model.predict(x)) > 0.85
    expected = {"best": [0, 0, 1, 0], "sum": [1] * 4, "mean": [0.25] * 4, "concatenation": [0] * 4}
    assert model.weights_[2] > 0.5 if method == "mkl" else model.weights_.tolist() == expected[method]


def test_a_flat_table_with_blocks_is_the_same_as_the_stacked_one_in_any_units():
    x, y = blocks(2, [20, 20])
    flat = x.reshape(40, 12) * np.logspace(-3, 3, 12) + 7
    stacked = ka.MultipleKernelClassifier(C=1).fit(x, y)
    listed = ka.MultipleKernelClassifier(C=1, blocks=np.arange(12).reshape(4, 3)).fit(flat, y)
    np.testing.assert_allclose(listed.decision_function(flat), stacked.decision_function(x), atol=0.02)


@pytest.mark.parametrize("options", [{"method": "x"}, {"kernel": "x"}, {"solver": "x"}, {"C": 0}, {"blocks": [[99]]}])
def test_bad_settings_are_refused(options):
    with pytest.raises(ka.InputError, match=next(iter(options))):
        ka.MultipleKernelClassifier(**options).fit(*blocks(3, [5, 5]))


def test_too_many_rows_are_refused_at_once():
    with pytest.raises(ka.InputError, match="at most 10,000"):
        ka.MultipleKernelClassifier().fit(*blocks(4, [6000, 6000]))
