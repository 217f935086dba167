"""Fits that share their work give the answers that each gives alone."""

import pickle
from itertools import count

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from stsemi import STDE, STDP, STDPCEW, STFCM, SelfTraining, Supervised, TriTraining
from stsemi.algorithms import sharing
from stsemi.algorithms.sharing import Shelf, shared

X, TRUTH = make_blobs(160, 3, centers=3, cluster_std=6, random_state=0)
QUERIES = X[::-1] + 0.5


def labels(known):
    return np.where(np.arange(len(X)) < known, TRUTH, -1)


@pytest.mark.parametrize(
    "bases",
    [
        [SVC(gamma=0.05), SVC(gamma=0.2), SVC(gamma=0.05, C=20), SVC()],
        [KNeighborsClassifier(1), KNeighborsClassifier(5)],
        [DecisionTreeClassifier(max_features=1, random_state=seed) for seed in (0, 1)],
    ],
)
def test_answers_do_not_depend_on_what_was_fitted_before(bases):
    methods = [Supervised(), STFCM(), SelfTraining(share=0.4), TriTraining(), STDP()]
    methods += [STDP(percent=20), STDE(generations=3), STDPCEW(), STDPCEW(accept="not-right")]
    shelf = Shelf()
    for y in (labels(20), np.where(labels(70) < 0, -1, 10 - TRUTH)):
        for base in bases:
            for method in methods:
                alone = clone(method).set_params(estimator=base, random_state=0).fit(X, y)
                with shelf.lent():
                    together = clone(alone).fit(X, y)
                assert np.array_equal(together.transduction_, alone.transduction_)
                assert np.array_equal(together.predict(QUERIES), alone.predict(QUERIES))


def test_an_svc_is_fitted_only_when_it_is_asked_for(monkeypatch):
    kernels, fit = [], SVC.fit
    monkeypatch.setattr(SVC, "fit", lambda self, *a: kernels.append(self.kernel) or fit(self, *a))
    with Shelf().lent():
        model = Supervised(SVC(gamma=0.05)).fit(X, TRUTH)
    model.predict(QUERIES)
    assert "rbf" not in kernels
    assert type(model.estimator_) is SVC
    expected = SVC(gamma=0.05).fit(X, TRUTH).decision_function(QUERIES)
    assert np.array_equal(model.decision_function(QUERIES), expected)


@pytest.mark.parametrize("base", [SVC(gamma=0.05), KNeighborsClassifier()])
def test_changing_a_fitted_classifier_changes_that_model_alone(base):
    shelf = Shelf()
    with shelf.lent():
        changed = Supervised(base, random_state=0).fit(X, TRUTH)
        changed.estimator_.fit(X, TRUTH + 10)
    with shelf.lent():
        later = Supervised(base, random_state=0).fit(X, TRUTH)
        assert later.estimator_.classes_.tolist() == [0, 1, 2]
    assert np.array_equal(changed.predict(QUERIES), later.predict(QUERIES) + 10)


def test_fitted_classifiers_can_be_replaced():
    other = KNeighborsClassifier(1).fit(X, TRUTH)
    with Shelf().lent():
        single, committee = (m(SVC(gamma=0.05)).fit(X, labels(70)) for m in (STDP, TriTraining))
    single.estimator_ = committee.estimators_[0] = committee.estimators_[1] = other
    assert np.array_equal(single.predict(X), TRUTH)
    assert np.array_equal(committee.predict(X), TRUTH)


@pytest.mark.parametrize("bad", [{"C": -1, "gamma": 1}, {"gamma": -1}, {"gamma": "wide"}])
def test_a_bad_parameter_is_still_named(bad):
    with Shelf().lent(), pytest.raises(ValueError, match=f"'{next(iter(bad))}' parameter of SVC"):
        Supervised(SVC(**bad)).fit(X, TRUTH)


@pytest.mark.parametrize("bad", [{"n_neighbors": 0}, {"n_neighbors": 2.0}, {"leaf_size": 0}])
def test_a_bad_parameter_of_knn_is_still_named(bad):
    with Shelf().lent(), pytest.raises(ValueError, match=f"'{next(iter(bad))}' parameter of KN"):
        Supervised(KNeighborsClassifier(**bad)).fit(X, TRUTH)


@pytest.mark.parametrize("method", [Supervised, STDP, SelfTraining, TriTraining])
@pytest.mark.parametrize("k", [2, 3, 30])
def test_a_knn_that_is_put_off_breaks_ties_as_a_fitted_one(method, k):
    tied, y = (X / 4).round(), labels(20)
    alone = method(KNeighborsClassifier(k), random_state=0).fit(tied, y)
    with Shelf().lent():
        deferred = clone(alone).fit(tied, y)
    for row in tied[:60, None]:
        assert pickle.loads(pickle.dumps(deferred)).predict(row) == alone.predict(row)
    assert np.array_equal(deferred.transduction_, alone.transduction_)
    assert np.array_equal(deferred.predict_proba(tied), alone.predict_proba(tied))


def test_only_equal_inputs_share_a_result():
    with Shelf().lent():
        first = shared(X.copy, X, 2)
        assert shared(X.copy, np.asfortranarray(X), 2) is first
        for other in [(X, 9), (X[::-1], 2), (X.reshape(3, -1), 2), (X.view(np.int64), 2)]:
            assert shared(X.copy, *other) is not first
    assert shared(X.copy, X, 2) is not first


def test_a_full_shelf_forgets_the_least_recently_used(monkeypatch):
    monkeypatch.setattr(sharing, "_MAX_BYTES", 2 * X.nbytes)
    with Shelf().lent():
        first, second, _, _ = (shared(X.copy, name) for name in "abac")
        assert shared(X.copy, "a") is first
        assert shared(X.copy, "b") is not second


def test_each_fit_is_charged_once_for_shared_work(monkeypatch):
    monkeypatch.setattr(sharing.time, "perf_counter", count(step=7).__next__)
    shelf, spared = Shelf(), []
    for names in ("aa", "aab", "ab", ""):
        with shelf.lent():
            for name in names:
                shared(X.copy, name)
        spared.append(shelf.spared_seconds)
    assert spared == [0, 7, 14, 0]
