"""Label spreading: scikit-learn's answer where it has one, and a sound one elsewhere."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.semi_supervised import LabelSpreading

from stsemi import SafeLabelSpreading

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("alpha", [0.2, 0.99])
def test_equals_converged_scikit_learn_where_every_row_is_reached(alpha):
    X, y = make_blobs(150, cluster_std=4, random_state=0)
    y[40:] = -1
    theirs = LabelSpreading("knn", alpha=alpha, max_iter=10**5, tol=1e-12).fit(X, y)
    ours = SafeLabelSpreading(alpha=alpha).fit(X, y)
    assert np.allclose(ours.predict_proba(X + 0.1), theirs.predict_proba(X + 0.1))
    assert np.array_equal(ours.transduction_[40:], theirs.transduction_[40:])


@pytest.mark.parametrize("offset", [0, 1e12])
def test_each_island_takes_the_class_of_its_nearest_shore(offset):
    X = np.add.outer([0, 100, -50, 150], [0, 1, 3]).reshape(-1, 1) + offset
    model = SafeLabelSpreading(n_neighbors=3).fit(X, [0, -1, -1, 1] + [-1] * 8)
    assert model.transduction_.tolist() == [0, 0, 0, 1, 1, 1] * 2
    assert model.labeled_iter_.tolist() == [0, 1, 1] * 2 + [-1] * 6
    assert model.predict_proba([[offset - 60], [offset + 160]]).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("alpha", [0.2, 0.99])
def test_labels_run_to_the_end_of_a_long_chain(alpha):
    # Two rails, labeled at opposite ends: in space, half of each is nearer to the other's label.
    # Spreading alone would underflow long before the far end.
    X = np.array([[step, rail] for rail in (0, 10) for step in range(2000)])
    model = SafeLabelSpreading(n_neighbors=3, alpha=alpha).fit(X, [0] + [-1] * 3998 + [1])
    assert model.transduction_.tolist() == [0] * 2000 + [1] * 2000
    assert model.labeled_iter_[1999] == 2
    assert model.predict([[1999, 1], [0, 9]]).tolist() == [0, 1]


def test_duplicates_of_a_labeled_row_get_its_class():
    X = np.repeat([[0], [1]], 30, axis=0)
    model = SafeLabelSpreading().fit(X, [-1] * 29 + [0] + [-1] * 29 + [1])
    assert model.transduction_.tolist() == [0] * 30 + [1] * 30
    assert model.predict([[0], [1]]).tolist() == [0, 1]


def test_labels_run_along_a_chain_of_repeated_rows():
    X = np.repeat([[step, rail] for rail in (0, 10) for step in range(30)], 5, axis=0)
    model = SafeLabelSpreading(n_neighbors=3).fit(X, [0] + [-1] * 298 + [1])
    assert model.transduction_.tolist() == [0] * 150 + [1] * 150


def test_every_label_among_many_duplicates_counts():
    # Each row's 7 nearest are its own duplicates, so its distribution is that of their labels.
    X = np.repeat([[0], [1]], 30, axis=0)
    y = [1] * 8 + [0] * 12 + [-1] * 10 + [0] * 7 + [1] * 21 + [-1] * 2
    model = SafeLabelSpreading().fit(X, y)
    assert model.predict_proba([[0], [1]]) == pytest.approx(np.array([[0.6, 0.4], [0.25, 0.75]]))
    assert model.transduction_.tolist() == y[:20] + [0] * 10 + y[30:58] + [1] * 2


def test_duplicates_count_equally_as_neighbors():
    # The 4 nearest of each row, without itself. The row at 1 counts each of the three 3s as 2/3.
    X, y = np.array([0, 1, 3, 3, 3, 4, 4, 9])[:, None], np.array([0, -1, 1, -1, 0, -1, 1, -1])
    t, h = 2 / 3, 1 / 2
    edges = np.array(
        [
            [0, 1, t, t, t, 0, 0, 0],
            [1, 0, t, t, t, 0, 0, 0],
            [0, 0, 0, 1, 1, h, h, 0],
            [0, 0, 1, 0, 1, h, h, 0],
            [0, 0, 1, 1, 0, h, h, 0],
            [0, 0, t, t, t, 0, 1, 0],
            [0, 0, t, t, t, 1, 0, 0],
            [0, 0, 1 / 3, 1 / 3, 1 / 3, 1, 1, 0],
        ]
    )
    scale = edges.sum(axis=0).clip(min=1) ** -0.5
    spread = np.linalg.solve(np.eye(8) - 0.2 * edges * np.outer(scale, scale), y[:, None] == [0, 1])
    pooled = (X == X.T) @ spread
    model = SafeLabelSpreading(n_neighbors=4).fit(X, y)
    assert np.allclose(model.label_distributions_, pooled / pooled.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_the_rows_has_no_effect(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.poisson(1.5, (200, 2)), rng.choice([-1, 0, 1, 2], 200, p=[0.85, 0.05, 0.05, 0.05])
    order = rng.permutation(200)
    model, shuffled = SafeLabelSpreading().fit(X, y), SafeLabelSpreading().fit(X[order], y[order])
    assert np.array_equal(model.predict_proba(X + 0.5), shuffled.predict_proba(X + 0.5))
    assert np.array_equal(model.transduction_[order], shuffled.transduction_)


def test_many_features_far_from_the_origin():
    X, y = make_blobs(300, 20, cluster_std=12, random_state=0)
    y[40:] = -1
    near, far = (
        SafeLabelSpreading().fit(X + offset, y).predict_proba(X + offset) for offset in (0, 1e10)
    )
    assert np.allclose(near, far)


def test_few_rows_do_not_give_one_answer_everywhere():
    model = SafeLabelSpreading().fit([[0], [1], [2], [10], [11], [12]], [0, -1, -1, -1, -1, 1])
    assert model.predict([[1], [11]]).tolist() == [0, 1]


@pytest.mark.parametrize(("name", "value"), [("n_neighbors", 0), ("alpha", 1)])
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        SafeLabelSpreading(**{name: value}).check_parameters()
