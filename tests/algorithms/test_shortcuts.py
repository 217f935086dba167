"""The fast paths give the answers of the general one, which a subclass always takes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import rankdata
from sklearn.datasets import make_blobs
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from stsemi import SETRED, STDE, STDP, SelfTraining, TriTraining
from stsemi.algorithms import gram
from stsemi.algorithms.kernel_matrix import computed, matrix
from stsemi.algorithms.learner import confidence
from stsemi.algorithms.neighbour_lists import NeighbourLists
from stsemi.algorithms.neighbour_vote import neighbour_vote
from stsemi.algorithms.sharing import Shelf
from stsemi.algorithms.shortcuts import shortcut_for
from stsemi.algorithms.solution import Solution


class PlainKNN(KNeighborsClassifier):
    pass


class PlainSVC(SVC):
    pass


class PlainTree(DecisionTreeClassifier):
    pass


@settings(max_examples=40)
@given(
    st.integers(0, 10**6), st.sampled_from([1, 3, 20]), st.sampled_from([0, 1e8]), st.integers(1, 4)
)
def test_knn_on_tied_and_distant_rows(seed, width, offset, k):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 4, (60, width)) + offset
    y = np.r_[0, 1, 2, rng.integers(0, 3, 7), [-1] * 50]
    fast, plain = (STDP(knn(k)).fit(X, y) for knn in (KNeighborsClassifier, PlainKNN))
    assert np.array_equal(fast.transduction_, plain.transduction_)


def test_neighbour_vote_declines_only_a_tie_that_matters():
    X = np.array([[-1.0], [1], [5]])
    assert neighbour_vote(1, X, np.array([0, 1, 0]), np.array([[0.0]])) is None
    assert neighbour_vote(1, X, np.array([1, 1, 0]), np.array([[0.0], [4]])).tolist() == [1, 0]


@settings(max_examples=60)
@given(
    st.integers(0, 10**6),
    st.sampled_from([2, 20]),
    st.sampled_from([(0, 12), (0, 1), (0, 0), (1e5, 2), (1e8, 0)]),
    st.integers(1, 5),
    st.sampled_from([0, 0.3]),
)
def test_neighbour_lists_give_a_refits_probabilities_or_none(seed, width, grid, k, left_out):
    rng, (offset, digits) = np.random.default_rng(seed), grid
    X = rng.normal(offset, 3, (90, width)).round(digits)
    y = np.r_[0, 1, 2, rng.integers(3, size=87)]
    lists = NeighbourLists(k, X)
    for size in (5, 6, 6, 20, 22, 60):
        rows = size + np.flatnonzero(rng.random(90 - size) >= left_out)
        answer = lists.judge(np.arange(size), X[:size], y[:size], rows)
        if answer is not None or digits == 12:
            expected = PlainKNN(k).fit(X[:size], y[:size]).predict_proba(X[rows])
            assert np.array_equal(answer, [expected.max(axis=1), expected.argmax(axis=1)])


@pytest.mark.parametrize("method", [SelfTraining, SETRED])
@pytest.mark.parametrize("k", [3, 9])
def test_ranking_by_neighbour_lists(method, k):
    X, y = make_blobs(200, 3, cluster_std=7, random_state=0)
    y[8:] = -1
    fast, plain = (
        method(knn(k), random_state=0).fit(X, y) for knn in (KNeighborsClassifier, PlainKNN)
    )
    assert np.array_equal(fast.labeled_iter_, plain.labeled_iter_)
    assert np.array_equal(fast.transduction_, plain.transduction_)


@pytest.mark.parametrize("method", [STDP, STDE])
@pytest.mark.parametrize("classes", [2, 4])
def test_svm(method, classes):
    X, y = make_blobs(500, 4, centers=classes, cluster_std=6, random_state=classes)
    y[60:] = -1
    fast, plain = (
        method(svm(gamma=0.02, C=2), random_state=0).fit(X, y) for svm in (SVC, PlainSVC)
    )
    assert shortcut_for(SVC(gamma=0.02), X) is not None
    assert np.array_equal(fast.transduction_, plain.transduction_)
    assert np.array_equal(fast.predict(X + 1), plain.predict(X + 1))


@pytest.mark.parametrize("classes", [2, 3, 7])
def test_svm_vote_is_libsvms(classes):
    X, y = make_blobs(700, 3, centers=classes, cluster_std=5, random_state=0)
    machine = SVC(gamma=0.05).fit(X[:400], y[:400])
    solution = Solution.of(machine, 0.05)
    assert np.array_equal(solution.vote(X), machine.predict(X))


@pytest.mark.parametrize("classes", [2, 4])
def test_svm_vote_near_the_boundary_is_not_left_to_single_precision(classes):
    X, y = make_blobs(1200, 3, centers=classes, cluster_std=8, random_state=0)
    X += 70
    machine = SVC(gamma=0.01, decision_function_shape="ovo").fit(X[:600], y[:600])
    near, far = X[:600], X[600:]
    own = machine.predict(near)
    for _ in range(16):
        middle = (near + far) / 2
        is_near = (machine.predict(middle) == own)[:, None]
        near, far = np.where(is_near, middle, near), np.where(is_near, far, middle)
    decisions = machine.decision_function(near).reshape(len(near), -1)
    queries = near[abs(decisions).min(axis=1) > 1e-5]  # clear enough for double precision
    winners = Solution.of(machine, 0.01).vote(queries)
    assert np.array_equal(winners, machine.predict(queries))


@settings(max_examples=80)
@given(
    st.integers(0, 10**6),
    st.sampled_from([2, 3, 9]),
    st.sampled_from([0.3, 3, 8, 100]),  # the wider, the more values are lost beside the intercept
    st.sampled_from([0, 1, 12]),
)
def test_svm_confidence_has_scikit_learns_order_and_ties(seed, classes, width, digits):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(0, width, (300, 4)).round(digits), rng.integers(classes, size=80)
    machine = SVC(gamma=0.25).fit(X[:80], y)
    queries = np.r_[X[80:], X[80:90]]
    if (judged := Solution.of(machine, 0.25).judge(queries)) is not None:
        expected = confidence(machine, queries)
        assert np.array_equal(rankdata(judged[0]), rankdata(expected))
        assert judged[0] == pytest.approx(expected, abs=1e-9)
        assert np.array_equal(machine.classes_[judged[1]], machine.predict(queries))


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("width", [1, 8])
def test_svm_confidence_needs_no_refit_on_untied_rows(classes, width):
    X = np.random.default_rng(0).normal(0, width, (300, 4))
    machine = SVC(gamma=0.25).fit(X[:81], np.arange(81) % classes)
    assert Solution.of(machine, 0.25).judge(X[81:]) is not None


@pytest.mark.parametrize("method", [SelfTraining, SETRED])
@pytest.mark.parametrize(
    "options", [{}, {"gamma": 3}, {"decision_function_shape": "ovo"}, {"probability": True}]
)
@pytest.mark.filterwarnings("ignore:.*probability.*:FutureWarning")
def test_ranking_by_the_kernel_matrix(method, options):
    X, y = make_blobs(200, 3, centers=4, cluster_std=7, random_state=0)
    y[25:] = -1
    bases = [svm(**{"gamma": 0.02} | options) for svm in (SVC, PlainSVC)]
    fast, plain = (method(base, random_state=0).fit(X, y) for base in bases)
    assert np.array_equal(fast.labeled_iter_, plain.labeled_iter_)
    assert np.array_equal(fast.transduction_, plain.transduction_)


def test_svm_vote_declines_a_row_on_the_boundary():
    machine = SVC(gamma=1).fit([[-1], [1]], [0, 1])
    assert Solution.of(machine, 1).vote(np.zeros((1, 1))) is None
    assert Solution.of(machine, 1).judge(np.zeros((1, 1))) is None


@pytest.mark.parametrize("scale", [1e-140, 1e-45, 1e-40, 1e40, 1e140])
@pytest.mark.filterwarnings("error")
def test_svm_vote_beyond_the_range_of_single_precision(scale):
    rng = np.random.default_rng(0)
    X, queries = rng.uniform(0.1, 2, (300, 1)), rng.uniform(-2, 2, (1000, 1)) * scale
    machine = SVC(gamma=scale**-2).fit(X * scale, X[:, 0] + rng.normal(0, 0.7, 300) > 1)
    assert np.array_equal(Solution.of(machine, scale**-2).vote(queries), machine.predict(queries))


def test_svm_vote_on_kernel_values_that_single_precision_barely_holds():
    # 1.4 outweighs 0.6 + 0.6, but each of them rounds to 1.
    similar = np.array([[1.4], [0.6], [0.6]]) * 2.0**-149
    support, weights = np.sqrt(-np.log(similar)), np.array([[-1.0, 1, 1]])
    solution = Solution(support, np.array([1, 2]), weights, np.zeros(1), 1)
    assert set(solution.vote(np.zeros((30_000, 1)))) == {0}


@pytest.mark.parametrize(("spread", "has_matrix"), [(0.3, False), (9, True)])
def test_few_support_vectors_need_no_kernel_matrix(monkeypatch, spread, has_matrix):
    made = []
    monkeypatch.setattr(gram, "computed", lambda *given: made.append(1) or computed(*given))
    X, y = make_blobs(2100, centers=2, cluster_std=spread, random_state=0)
    y[300:] = -1
    with Shelf().lent():
        SelfTraining(SVC(gamma=0.05), share=0.5).fit(X, y)
    assert bool(made) == has_matrix


def test_a_small_integer_type_may_count_the_neighbours():
    X, y = make_blobs(300, 3, cluster_std=5, random_state=0)
    y[30:] = -1
    small, usual = (STDP(KNeighborsClassifier(k)).fit(X, y) for k in (np.int8(20), 20))
    assert np.array_equal(small.transduction_, usual.transduction_)


@settings(max_examples=40)
@given(
    st.integers(0, 10**6),
    st.sampled_from([1, 2, 9, 40]),
    st.sampled_from([0, 30, 400]),
    st.sampled_from([1, 100]),
    st.sampled_from([1, 12]),
)
def test_the_kernel_matrix_leads_to_libsvms_own_solution(seed, width, offset, cost, digits):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(offset, 1, (150, width)).round(digits), rng.integers(3, size=150)
    ours = SVC(kernel="precomputed", C=cost).fit(matrix(len(X), computed(X, 1 / width)), y)
    libsvms = SVC(gamma=1 / width, C=cost).fit(X, y)
    assert np.array_equal(ours.dual_coef_, libsvms.dual_coef_)
    assert np.array_equal(ours.intercept_, libsvms.intercept_)


def test_rows_moved_far_from_the_origin_take_the_general_path():
    class Exile(STDP):
        def admit(self, state, batch):
            return batch._replace(X=batch.X + 1e9)

    X, y = make_blobs(200, 3, cluster_std=5, random_state=0)
    y[30:] = -1
    fast, plain = (Exile(svm(gamma=0.05)).fit(X, y) for svm in (SVC, PlainSVC))
    assert np.array_equal(fast.transduction_, plain.transduction_)


@pytest.mark.parametrize("method", [SelfTraining, SETRED, TriTraining])
@pytest.mark.parametrize(
    "pair",
    [
        (KNeighborsClassifier(4), PlainKNN(4)),
        (DecisionTreeClassifier(min_samples_split=10), PlainTree(min_samples_split=10)),
    ],
)
def test_labels_read_from_probabilities_break_draws_as_predict_does(method, pair):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 4, (120, 3)), np.array(["c", "a", "b"] * 10 + [-1] * 90, dtype=object)
    fast, plain = (method(base, random_state=0).fit(X, y) for base in pair)
    assert np.array_equal(fast.transduction_, plain.transduction_)
    assert np.array_equal(fast.predict(X), plain.predict(X))


@pytest.mark.parametrize(
    "estimator",
    [
        SVC(),
        SVC(gamma=1, kernel="poly"),
        SVC(gamma=1, class_weight="balanced"),
        SVC(gamma=1, break_ties=True),
        KNeighborsClassifier(p=1),
        KNeighborsClassifier(weights="distance"),
    ],
)
def test_other_settings_take_the_general_path(estimator):
    assert shortcut_for(estimator, np.eye(3)) is None
