"""Cases small enough to work out on paper, and plain versions to compare with."""

from collections import defaultdict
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
    KNN,
    STDE,
    STDP,
    STDPCEW,
    STDPNF,
    STFCM,
    SelfLabeling,
    SelfTraining,
    Supervised,
    TriTraining,
    density_peaks,
)
from stsemi.algorithms.st_dp_cew import cut_edge_statistic
from stsemi.algorithms.st_fcm import memberships
from stsemi.algorithms.tri_training import Update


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


@pytest.mark.parametrize("method", [STDP, STDPCEW, STDE, STDPNF])
def test_percent_decides_the_tree_that_is_walked(method):
    X, y = overlapping(0)
    given, first_waves = np.flatnonzero(y != -1), []

    class Admitting(method):
        def admit(self, state, batch):
            return batch

    for percent in (2, 30):
        first_waves.append(set(density_peaks(X, percent).parent[given]) - {-1, *given})
        model = Admitting(NearestCentroid(), percent=percent).fit(X, y)
        assert set(np.flatnonzero(model.labeled_iter_ == 1)) == first_waves[-1]
    assert first_waves[0] != first_waves[1]


def test_cut_edge_interpretations_in_the_first_wave():
    X, y = overlapping(0, n=400)
    y[:60] = np.random.default_rng(0).integers(3, size=60)  # so that u falls on both sides
    plain, known = STDP(SVC()).fit(X, y), np.flatnonzero(y != -1)
    wave = np.flatnonzero(plain.labeled_iter_ == 1)
    labels = np.r_[SVC().fit(X[known], y[known]).predict(X[wave]), y[known]]
    u = cut_edge_statistic(X[np.r_[wave, known]], labels, np.arange(len(wave)))
    z = 0.524401  # the normal quantile at 1 - 0.6 / 2
    assert np.histogram(u, [-9, -z, 0, z, 9])[0].all()
    regions = {"left": u <= -z, "two-sided": abs(u) >= z, "not-right": u < z, "negative": u < 0}
    for accept, admitted in regions.items():
        model = STDPCEW(SVC(), alpha=0.6, accept=accept).fit(X, y)
        assert np.array_equal(np.flatnonzero(model.labeled_iter_ == 1), wave[admitted])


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


def test_self_training_rounds_its_share_up():
    model = SelfTraining(DummyClassifier(), share=0.5).fit(np.arange(7)[:, None], [0, 1] + [-1] * 5)
    assert model.labeled_iter_.tolist() == [0, 0, 1, 1, 1, 2, 2]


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


def test_st_fcm_takes_the_clear_rows_round_after_round():
    X, y = overlapping(0)
    model = STFCM(NearestCentroid(), threshold=0.9).fit(X, y)
    rounds = model.labeled_iter_
    assert rounds.min() == 0
    bars = []
    for number in range(1, rounds.max() + 1):
        known = rounds < number
        top = memberships(X[known], model.transduction_[known], X[~known]).max(axis=1)
        bars.append(next(bar for bar in np.arange(9, 2, -1) / 10 if top.max() >= bar))
        assert np.array_equal(top >= bars[-1], rounds[~known] == number)
    assert min(bars) < 0.7


def test_st_fcm_lowers_its_threshold_by_tenths_and_for_one_round(monkeypatch):
    # Round 1 goes down to 0.7, and takes two rows. Round 2 is back at 0.9, and takes one.
    tops = iter([[0.78, 0.71, 0.69, 0.6], [0.95, 0.85], [0.55]])
    monkeypatch.setattr("stsemi.algorithms.st_fcm.memberships", lambda *_: np.c_[next(tops)])
    model = STFCM(threshold=0.9).fit(np.arange(6)[:, None], [0, 1, -1, -1, -1, -1])
    assert model.labeled_iter_.tolist() == [0, 0, 1, 1, 2, 3]


def test_st_de_leaves_a_wave_that_it_cannot_better():
    X, truth = make_blobs(200, centers=[[0, 0], [50, 50]], random_state=0)
    y = np.where(np.arange(200) < 40, truth, -1)
    model = STDE(Spy(), random_state=0).fit(X, y)
    first = model.labeled_iter_ == 1
    assert np.bincount(truth[first]).min() > 1  # so its vote on L is already faultless
    assert np.array_equal(model.estimator_.seen_[0][first], X[first])


def test_st_de_moves_rows_within_range_and_only_for_the_better():
    X, y = overlapping(2)
    model = STDE(Spy(), random_state=0).fit(X, y)
    moved, labels = model.estimator_.seen_
    assert np.array_equal(moved[y != -1], X[y != -1])
    assert not np.array_equal(moved, X)
    for number in range(1, model.n_iter_ + 1):
        wave, before = model.labeled_iter_ == number, model.labeled_iter_ < number
        assert np.array_equal(moved[wave].clip(X[wave].min(0), X[wave].max(0)), moved[wave])
        if not np.array_equal(moved[wave], X[wave]):
            after, at_first = (
                KNN(3).fit(points[wave], labels[wave]).score(moved[before], labels[before])
                for points in (moved, X)
            )
            assert after > at_first
    assert np.array_equal(STDE(Spy(), generations=0).fit(X, y).estimator_.seen_[0], X)


@pytest.mark.parametrize(
    ("last", "error", "offered", "expected"),
    [
        (Update(), "1/2", 100, 0),  # no better than chance
        (Update(), "0", 100, 100),
        (Update(), "1/10", 100, 4),  # l' = 1, and the most rows with n / 10 < 1 / 2
        (Update(Fraction(1, 5), 10), "1/10", 19, 19),
        (Update(Fraction(1, 5), 10), "1/10", 20, 19),
        (Update(Fraction(1, 5), 10), "1/10", 10, 0),  # the set must grow
        (Update(Fraction(1, 5), 10), "19/100", 50, 0),  # too small a gain to add a row
    ],
)
def test_tri_training_update_condition(last, error, offered, expected):
    assert last.next_size(Fraction(error), offered) == expected


def test_tri_training_updates_its_members():
    X, y = make_blobs(100, centers=[[0, 0], [9, 9]], random_state=0)
    model = TriTraining(Spy(), random_state=0).fit(X, np.where(np.arange(100) < 10, y, -1))
    for member in model.estimators_:
        assert np.array_equal(member.seen_[1], y)


def test_tri_training_adds_what_the_other_two_agree_on():
    cuts = defaultdict([6, 4, 2].pop)

    class Cut(DummyClassifier):
        """Predicts 1 above the cut of its seed, whatever it is trained on."""

        def fit(self, X, y):
            self.cut_ = cuts[self.random_state]
            self.taught_ = {x: code for x, code in zip(X[:, 0], y, strict=True) if 0 < x < 10}
            return super().fit(X, y)

        def predict(self, X):
            return (X[:, 0] > self.cut_).astype(int)

    X, y = [[0], [10], [1], [3], [5], [7]], [0, 1, -1, -1, -1, -1]
    members = TriTraining(Cut(), random_state=0).fit(X, y).estimators_
    assert {member.cut_: member.taught_ for member in members} == {
        2: {1: 0, 3: 0, 7: 1},
        4: {1: 0, 7: 1},
        6: {1: 0, 5: 1, 7: 1},
    }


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
