import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from stsemi import KNN, Supervised, TriTraining, load_dataset
from stsemi.experiment.methods import make_algorithm


@parametrize_with_checks([KNN()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@given(st.integers(0, 10**6), st.integers(1, 7), st.sampled_from([2, 20]))
def test_a_tie_goes_to_the_nearest_tied_class(seed, k, width):
    rng = np.random.default_rng(seed)
    X, y, queries = (
        rng.normal(size=(30, width)),
        rng.choice(list("abcd"), 30),
        rng.normal(size=(20, width)),
    )
    model = KNN(k).fit(X, y)
    for query, answer in zip(queries, model.predict(queries), strict=True):
        voters = y[np.argsort(np.linalg.norm(X - query, axis=1))[:k]].tolist()
        assert answer == max(voters, key=voters.count)
    expected = KNeighborsClassifier(k).fit(X, y).predict_proba(queries)
    assert model.predict_proba(queries) == pytest.approx(expected, abs=1e-8)


def test_weighted_votes_are_scikit_learns():
    X, y = [[0], [3], [4]], [0, 1, 1]
    assert KNN(3, weights="distance").fit(X, y).predict([[0.5]]).tolist() == [0]


def test_one_label_a_class_gives_the_nearest_label():
    iris = load_dataset("iris")
    y = np.full(len(iris.y), -1)
    y[np.unique(iris.y, return_index=True)[1]] = range(3)
    answers = make_algorithm("supervised", "knn").fit(iris.X, y).predict(iris.X)
    distances = cdist(iris.X, iris.X[y >= 0][np.argsort(y[y >= 0])])
    assert distances[range(len(y)), answers] == pytest.approx(distances.min(axis=1))


@pytest.mark.parametrize("method", [Supervised, TriTraining])
def test_the_default_favours_no_class_for_its_name(method):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 2)), np.r_[np.arange(20) % 5, [-1] * 180]
    own, renamed = (method(random_state=0).fit(X, c) for c in (y, np.where(y < 0, y, 4 - y)))
    assert np.array_equal(own.predict(X), 4 - renamed.predict(X))
    assert np.array_equal(own.predict(X), own.predict_proba(X).argmax(axis=1))
