"""The built-in base classifiers."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from stsemi.experiment.methods import algorithms, base_parameter, make_algorithm

WRAPPERS = [name for name, spec in algorithms().items() if base_parameter(spec.load())]


@pytest.mark.parametrize("classifier", ["nb", "forest", "logistic", "boosting"])
def test_it_learns_from_few_labels_in_every_method(classifier):
    X, truth = make_blobs(36, centers=[[0, 0], [8, 0], [0, 8]], shuffle=False, random_state=0)
    y = np.where(np.arange(36) % 3 == 0, truth, -1)
    for name in WRAPPERS:
        model = make_algorithm(name, classifier)
        if "estimator__n_estimators" in model.get_params():
            model.set_params(estimator__n_estimators=5)
        assert model.fit(X, y).score(X, truth) > 0.8, name


@pytest.mark.parametrize("classifier", ["forest", "boosting"])
def test_it_gets_the_seed(classifier):
    assert make_algorithm("supervised", classifier, seed=7).estimator.random_state == 7


def test_a_feature_that_is_constant_in_a_class_does_not_decide_naive_bayes():
    X = [[0, 0], [0.1, 0], [0.2, 0], [1, 0], [1.1, 0], [1.2, 1]]
    model = make_algorithm("supervised", "nb").fit(X, [0, 0, 0, 1, 1, 1])
    assert model.predict([[0.1, 0.1]]) == [0]
