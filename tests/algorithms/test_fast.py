"""The fast paths give the answers of the general one, which a subclass always takes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_blobs
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from stsemi import KNN, SETRED, STDE, STDP, CoBagging, SelfTraining, Supervised, TriTraining
from stsemi.algorithms import _fast
from stsemi.algorithms._fast import Solution, fill, learner_for
from stsemi.algorithms.learner import Learner


class PlainSVC(SVC):
    pass


class PlainTree(DecisionTreeClassifier):
    pass


class PlainKNN(KNN):
    pass


@settings(max_examples=30)
@given(
    st.integers(0, 10**6), st.sampled_from([1, 3, 20]), st.sampled_from([0, 1e8]), st.integers(1, 4)
)
def test_knn_on_tied_and_distant_rows(seed, width, offset, k):
    class OneByOne(STDP):
        def select(self, state):
            return state.unlabeled[:, None]

    rng = np.random.default_rng(seed)
    X = rng.integers(0, 9, (30, width)) + offset
    y = np.r_[0, 1, rng.integers(0, 2, 8), [-1] * 20]
    fast, plain = (OneByOne(knn(k)).fit(X, y) for knn in (KNN, PlainKNN))
    assert np.array_equal(fast.transduction_, plain.transduction_)


class PlainNeighbors(KNeighborsClassifier):
    pass


KNN_PAIRS = [(KNN, PlainKNN), (KNeighborsClassifier, PlainNeighbors)]


def table_with(ties, rng, width):
    X = rng.normal(size=(150, width))
    if ties == "grid":
        return X.round() / 3
    if ties == "distant":
        return X + 3e6  # scikit-learn's brute force search then rounds some neighbors out of order
    n_copies = {"none": 0, "few duplicates": 3, "many duplicates": 70, "near duplicates": 3}[ties]
    X[:n_copies] = X[len(X) - n_copies :] + (1e-7 if ties == "near duplicates" else 0)
    return X


@pytest.mark.parametrize(
    "ties", ["none", "grid", "distant", "few duplicates", "many duplicates", "near duplicates"]
)
@settings(max_examples=12, deadline=None)
@given(
    st.integers(0, 10**6), st.sampled_from([2, 20]), st.integers(1, 5), st.sampled_from(KNN_PAIRS)
)
def test_knn_while_the_training_set_changes(ties, seed, width, k, pair):
    rng = np.random.default_rng(seed)
    X = table_with(ties, rng, width)
    fast, plain = (learner_for(knn(k), np.arange(4), X) for knn in pair)
    rows, codes = rng.choice(150, 4), rng.choice([0, 1, 3], 150)
    for step in ["add", "add", "relabel", "add", "remove", "add", rng.choice(["move", "clash"])]:
        if step == "add":
            rows = np.r_[rows, rng.choice(150, rng.integers(1, 40))]
        elif step == "remove":
            rows = rows[len(rows) // 2 :]
        elif step == "relabel":
            codes = rng.permutation(codes)
        labels = rng.permutation(codes[rows]) if step == "clash" else codes[rows]
        for learner in (fast, plain):
            learner.set_training_data(rows, labels, X[rows] + (step == "move"))
        for queries in (np.arange(150), rng.choice(150, 20), rng.choice(150, 2)):
            assert np.array_equal(fast.predict(queries), plain.predict(queries))
            assert np.array_equal(fast.probabilities(queries), plain.probabilities(queries))


@pytest.mark.parametrize("method", [Supervised, SelfTraining, SETRED, CoBagging, TriTraining, STDP])
@pytest.mark.parametrize("pair", KNN_PAIRS)
def test_knn_without_ties_gives_the_same_fit_without_the_classifier(method, pair, monkeypatch):
    X, y = make_blobs(200, 20, centers=3, cluster_std=12, random_state=0)
    y[40:] = -1
    plain = method(pair[1](3), random_state=0).fit(X, y)
    monkeypatch.setattr(Learner, "predict", None)
    monkeypatch.setattr(Learner, "probabilities", None)
    fast = method(pair[0](3), random_state=0).fit(X, y)
    assert np.array_equal(fast.transduction_, plain.transduction_)
    assert np.array_equal(fast.labeled_iter_, plain.labeled_iter_)
    assert np.array_equal(fast.predict_proba(X + 1), plain.predict_proba(X + 1))


class Forgetful(STDP):
    def revise(self, state, earlier):
        return earlier.keep(state.rng.random(len(earlier.rows)) < 0.8)


def solution_of(machine):
    return Solution.of(machine, machine.support_vectors_, machine.gamma)


@pytest.mark.parametrize("method", [Supervised, STDP, STDE, SETRED, TriTraining, Forgetful])
@pytest.mark.parametrize("classes", [2, 4])
def test_svm(method, classes):
    X, y = make_blobs(600, 4, centers=classes, cluster_std=12, random_state=classes)
    y = np.where(np.arange(600) < 200, y + 10, -1)
    fast, plain = (
        method(svm(gamma=0.02, C=2), random_state=0).fit(X, y) for svm in (SVC, PlainSVC)
    )
    assert np.array_equal(fast.transduction_, plain.transduction_)
    assert np.array_equal(fast.predict(X + 1), plain.predict(X + 1))


@pytest.mark.parametrize("classes", [2, 3, 7])
def test_svm_vote_is_libsvms(classes):
    X, y = make_blobs(700, 3, centers=classes, cluster_std=5, random_state=0)
    machine = SVC(gamma=0.05).fit(X[:400], y[:400])
    solution = solution_of(machine)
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
    winners = solution_of(machine).vote(queries)
    assert np.array_equal(winners, machine.predict(queries))


def test_svm_vote_declines_a_row_on_the_boundary():
    machine = SVC(gamma=1).fit([[-1], [1]], [0, 1])
    assert solution_of(machine).vote(np.zeros((1, 1))) is None


@pytest.mark.parametrize("scale", [1e-140, 1e-45, 1e-40, 1e40, 1e140])
@pytest.mark.filterwarnings("error")
def test_svm_vote_beyond_the_range_of_single_precision(scale):
    rng = np.random.default_rng(0)
    X, queries = rng.uniform(0.1, 2, (300, 1)), rng.uniform(-2, 2, (1000, 1)) * scale
    machine = SVC(gamma=scale**-2).fit(X * scale, X[:, 0] + rng.normal(0, 0.7, 300) > 1)
    assert np.array_equal(solution_of(machine).vote(queries), machine.predict(queries))


def test_svm_vote_on_kernel_values_that_single_precision_barely_holds():
    # 1.4 outweighs 0.6 + 0.6, but each of them rounds to 1.
    similar = np.array([[1.4], [0.6], [0.6]]) * 2.0**-149
    support, weights = np.sqrt(-np.log(similar)), np.array([[-1.0, 1, 1]])
    solution = Solution(support, np.array([1, 2]), weights, np.zeros(1), 1)
    assert set(solution.vote(np.zeros((30_000, 1)))) == {0}


@pytest.mark.parametrize(("spread", "has_matrix"), [(0.3, False), (9, True)])
def test_few_support_vectors_need_no_kernel_matrix(monkeypatch, spread, has_matrix):
    made = []
    monkeypatch.setattr(_fast, "fill", lambda *given, start: made.append(fill(*given, start)))
    X, y = make_blobs(600, centers=2, cluster_std=spread, random_state=0)
    y[200:] = -1
    STDP(SVC(gamma=0.05)).fit(X, y)
    assert bool(made) == has_matrix


def test_a_small_integer_type_may_count_the_neighbors():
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
    matrix = np.empty((150, 150))
    fill(matrix, X[:70], 1 / width)
    fill(matrix, X, 1 / width, start=70)
    ours = SVC(kernel="precomputed", C=cost).fit(matrix, y)
    libsvms = SVC(gamma=1 / width, C=cost).fit(X, y)
    assert np.array_equal(ours.dual_coef_, libsvms.dual_coef_)
    assert np.array_equal(ours.intercept_, libsvms.intercept_)


def test_rows_moved_far_from_the_origin_take_the_general_path():
    class Exile(STDP):
        def admit(self, state, batch):
            return batch._replace(X=batch.X + 1e9)

    X, y = make_blobs(400, 3, cluster_std=9, random_state=0)
    y[150:] = -1
    fast, plain = (Exile(svm(gamma=0.05)).fit(X, y) for svm in (SVC, PlainSVC))
    assert np.array_equal(fast.transduction_, plain.transduction_)


@pytest.mark.parametrize("method", [SelfTraining, STDE, SETRED, CoBagging, TriTraining])
def test_tree(method):
    X, y = make_blobs(150, 4, centers=3, cluster_std=6, random_state=0)
    labels = np.array(["c", "a", "b"], dtype=object)[y]
    labels[40:] = -1
    fast, plain = (
        method(tree(min_samples_leaf=3), random_state=0).fit(X, labels)
        for tree in (DecisionTreeClassifier, PlainTree)
    )
    assert np.array_equal(fast.transduction_, plain.transduction_)
    assert np.array_equal(fast.labeled_iter_, plain.labeled_iter_)
    assert np.array_equal(fast.predict_proba(X + 1), plain.predict_proba(X + 1))


@pytest.mark.filterwarnings("ignore:overflow")
def test_a_tree_still_refuses_bad_parameters_and_rows():
    class Exile(STDP):
        def admit(self, state, batch):
            return batch._replace(X=batch.X + 1e39)

    X, y = np.eye(3), [0, 1, -1]
    with pytest.raises(ValueError, match="'max_depth' parameter"):
        STDP(DecisionTreeClassifier(max_depth=0)).fit(X, y)
    with pytest.raises(ValueError, match="too large"):
        Supervised(DecisionTreeClassifier()).fit(X * [1, 1, 1e39], y)
    with pytest.raises(ValueError, match="too large"):
        Exile(DecisionTreeClassifier()).fit(X, y)


@pytest.mark.parametrize("method", [Supervised, STDP])
@pytest.mark.parametrize("bad", [{"C": -1, "gamma": 1}, {"gamma": -1}, {"gamma": "wide"}])
def test_a_bad_parameter_is_still_named(method, bad):
    with pytest.raises(ValueError, match=f"'{next(iter(bad))}' parameter of SVC"):
        method(SVC(**bad)).fit(np.eye(3), [0, 1, -1])


@pytest.mark.parametrize(
    "estimator",
    [
        SVC(),
        SVC(gamma=1, kernel="poly"),
        SVC(gamma=1, class_weight="balanced"),
        SVC(gamma=1, break_ties=True),
        PlainSVC(gamma=1),
        KNN(p=1),
        PlainTree(),
    ],
)
def test_other_settings_take_the_general_path(estimator):
    assert type(learner_for(estimator, np.arange(2), np.eye(3))) is Learner
