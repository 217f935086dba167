"""Cases small enough to work out on paper, and plain versions to compare with."""

from fractions import Fraction

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from stsemi import (
    STDE,
    STDP,
    STDPCEW,
    STFCM,
    SelfLabeling,
    SelfTraining,
    Supervised,
    TriTraining,
    density_peaks,
)
from stsemi.algorithms.tri_training import Lesson
from stsemi.geometry.cut_edges import cut_edge_statistic
from stsemi.geometry.fuzzy import memberships


class Spy(NearestCentroid):
    def fit(self, X, y):
        self.seen_ = X.copy(), y.copy()
        return super().fit(X, y)


def overlapping(seed, n=120):
    X, y = make_blobs(n, 3, centers=3, cluster_std=4, random_state=seed)
    return X, np.where(np.arange(n) < 18, y, -1)


def test_st_dp_carries_a_label_along_a_chain():
    # The cutoff is 1, so every density is 0 and a row's parent is the one before it. Upward from 9
    # the waves are 6, 5, ..., 1, and each is nearest to the last, or as near to 0 in the case of 1.
    X, y = [[0], [1], [2], [3], [4], [5], [6], [9]], [0, -1, -1, -1, -1, -1, -1, 1]
    model = STDP(KNeighborsClassifier(1)).fit(X, y)
    assert model.labeled_iter_.tolist() == [0, 6, 5, 4, 3, 2, 1, 0]
    assert model.transduction_[2:].tolist() == [1] * 6
    assert Supervised(KNeighborsClassifier(1)).fit(X, y).transduction_[4] == 0


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("tested", [False, True])
def test_st_dp_and_cew_match_the_pseudocode(seed, tested):
    X, y = overlapping(seed)
    parent, labels, visited = density_peaks(X).parent, y.copy(), set(np.flatnonzero(y != -1))
    for step in (
        lambda: {parent[row] for row in visited} - {-1},
        lambda: {row for row in range(len(X)) if parent[row] in visited},
    ):
        while wave := sorted(step() - visited):
            known = np.flatnonzero(labels != -1)
            labels[wave] = NearestCentroid().fit(X[known], labels[known]).predict(X[wave])
            if tested:
                graph = np.r_[wave, known]
                u = cut_edge_statistic(X[graph], labels[graph], np.arange(len(wave)))
                labels[np.array(wave)[u > -1.959964]] = -1
            visited.update(wave)
    model = (STDPCEW if tested else STDP)(Spy()).fit(X, y)
    assert 18 < (labels != -1).sum() <= (119 if tested else 120)
    assert np.array_equal(model.estimator_.seen_[0], X[labels != -1])
    assert np.array_equal(model.estimator_.seen_[1], labels[labels != -1])


def test_cut_edge_readings_in_the_first_wave():
    X, y = overlapping(0, n=400)
    left, both, not_right, negative = (
        set(np.flatnonzero(STDPCEW(SVC(), alpha=0.3, accept=a).fit(X, y).labeled_iter_ == 1))
        for a in ("left", "two-sided", "not-right", "negative")
    )
    assert left < negative < not_right
    assert both & not_right == left


@pytest.mark.parametrize("method", [STDP, STFCM, SelfTraining])
def test_pseudo_labels_reach_the_final_model(method):
    X, y = overlapping(1)
    model = method(Spy()).fit(X, y)
    assert np.array_equal(model.estimator_.seen_[0], X)
    assert np.array_equal(model.estimator_.seen_[1], model.transduction_)


def test_self_training_takes_a_tenth_and_breaks_ties_by_row():
    y = [0, 1] + [-1] * 20
    model = SelfTraining(DummyClassifier()).fit(np.arange(22)[:, None], y)
    assert model.labeled_iter_.tolist() == [0, 0, *np.repeat(range(1, 11), 2)]


def test_self_training_goes_from_the_ends_to_the_middle():
    X, y = [[-9], [9], [-1], [2], [-7], [8]], [0, 1, -1, -1, -1, -1]
    model = SelfTraining(LogisticRegression(), share=0.5).fit(X, y)
    assert model.labeled_iter_.tolist() == [0, 0, 2, 2, 1, 1]


def test_memberships_are_a_fixed_point():
    labeled, unlabeled = np.array([[0.0], [10]]), np.array([[1.0], [4], [9], [10]])
    shares = memberships(labeled, np.array([0, 1]), unlabeled)
    centres = (labeled[:, 0] + (shares**2).T @ unlabeled[:, 0]) / (1 + (shares**2).sum(axis=0))
    closeness = (unlabeled - centres) ** -2
    assert shares == pytest.approx(closeness / closeness.sum(axis=1, keepdims=True), abs=1e-4)


def test_st_de_moves_rows_within_range_and_only_for_the_better():
    X, y = overlapping(2)
    model = STDE(Spy(), random_state=0).fit(X, y)
    moved, labels = model.estimator_.seen_
    assert np.array_equal(moved[y != -1], X[y != -1])
    assert not np.array_equal(moved, X)
    assert ((X.min(axis=0) <= moved) & (moved <= X.max(axis=0))).all()
    for number in range(1, model.n_iter_ + 1):
        wave, before = model.labeled_iter_ == number, model.labeled_iter_ < number
        if not np.array_equal(moved[wave], X[wave]):
            after, at_first = (
                KNeighborsClassifier(3)
                .fit(at[wave], labels[wave])
                .score(moved[before], labels[before])
                for at in (moved, X)
            )
            assert after > at_first
    assert np.array_equal(STDE(Spy(), generations=0).fit(X, y).estimator_.seen_[0], X)


@pytest.mark.parametrize(
    ("last", "error", "offered", "expected"),
    [
        (Lesson(), "1/2", 100, 0),  # no better than chance
        (Lesson(), "0", 100, 100),
        (Lesson(), "1/10", 100, 4),  # l' = 1, and the most rows with n / 10 < 1 / 2
        (Lesson(Fraction(1, 5), 10), "1/10", 19, 19),
        (Lesson(Fraction(1, 5), 10), "1/10", 20, 19),
        (Lesson(Fraction(1, 5), 10), "1/10", 10, 0),  # the set must grow
        (Lesson(Fraction(1, 5), 10), "19/100", 50, 0),  # too small a gain to add a row
    ],
)
def test_tri_training_update_condition(last, error, offered, expected):
    assert last.next_size(Fraction(error), offered) == expected


def test_tri_training_teaches_its_members():
    X, y = make_blobs(100, centers=[[0, 0], [9, 9]], random_state=0)
    model = TriTraining(Spy(), random_state=0).fit(X, np.where(np.arange(100) < 10, y, -1))
    for member in model.estimators_:
        assert np.array_equal(member.seen_[1], y)


def test_a_method_cannot_overwrite_a_given_label():
    class Greedy(SelfLabeling):
        def select(self, state):
            yield [0, 2]

    with pytest.raises(ValueError, match="unlabeled rows"):
        Greedy().fit([[0], [1], [2]], [0, 1, -1])


def few_labels():
    X, truth = make_blobs(90, centers=[[20, 20], [26, 20], [20, 26]], random_state=0)
    return X, np.where(np.arange(90) % 3, -1, truth), truth


@pytest.mark.parametrize("method", [STDP, SelfTraining, TriTraining])
def test_a_classifier_that_scales_in_place_changes_nothing(method):
    X, y, _ = few_labels()
    copying, in_place = (
        method(make_pipeline(StandardScaler(copy=copy), SVC()), random_state=0).fit(X, y)
        for copy in (True, False)
    )
    assert np.array_equal(in_place.predict(X), copying.predict(X))
    assert np.array_equal(X, few_labels()[0])


def test_a_prediction_that_is_no_class_is_refused():
    X, y, _ = few_labels()
    with pytest.raises(ValueError, match="must predict classes of y"):
        TriTraining(LinearRegression()).fit(X, y)


def test_minus_one_wrapped_by_an_unsigned_type_is_no_class():
    X, y, _ = few_labels()
    with pytest.raises(ValueError, match="what -1 becomes in uint8"):
        STDP().fit(X, y.astype(np.uint8))


def test_score_leaves_out_unlabeled_rows():
    model = Supervised(NearestCentroid()).fit([[0], [1], [8], [9]], ["a", "a", "b", "b"])
    X, y = [[0], [1], [8], [9]], ["a", -1, "a", "b"]
    assert model.score(X, y) == pytest.approx(2 / 3)
    assert model.score(X, y, sample_weight=[1, 9, 2, 1]) == 0.5


def test_grid_search_with_text_labels():
    X, y, _ = few_labels()
    names = np.array(["a", "b", "c", -1], dtype=object)[y]
    search = GridSearchCV(STDP(SVC()), {"estimator__C": [1e-6, 1]}, cv=KFold(3)).fit(X, names)
    assert search.best_params_ == {"estimator__C": 1}
    assert search.best_score_ > 0.9
