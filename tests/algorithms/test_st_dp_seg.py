import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC

from stsemi.algorithms.base import observe
from stsemi.algorithms.knn import KNN
from stsemi.algorithms.st_dp_seg import STDPSEG


class Remembering(KNN):
    def fit(self, X, y):
        self.X_, self.y_ = X, y
        return super().fit(X, y)


class Star(STDPSEG):
    """All unlabeled rows come in one wave."""

    def tree(self, X):
        return np.r_[-1, np.zeros(len(X) - 1, int)]


@pytest.fixture
def blobs():
    X, y = make_blobs([150, 60, 30], n_features=3, cluster_std=5, random_state=0)
    y[40:] = -1
    return X, y


def test_a_wave_worked_on_paper():
    # Class 0 is given at 0, 1 and 2 and class 1 at 20, so of a wave of 8 at most 8/2 × 3/4 = 3 and
    # 8/2 × 1/4 = 1 rows join. A row's distances to the two classes are |x - 1| and |x - 20|. The
    # ratios for class 0 are 5/14, 2/17, 3/22, 4/15 and 11/30 at 6, 3, -2, 5 and -10, and those for
    # class 1 are 2/17, 2/21 and 5/14 at 18, 22 and 15.
    X = np.c_[[0, 1, 2, 20, 6, 3, -2, 5, -10, 18, 22, 15]]
    model = Star(Remembering(1), random_state=0).fit(X, [0, 0, 0, 1] + [-1] * 8)
    assert X[model.labeled_iter_ == 1, 0].tolist() == [3, -2, 5, 22]
    assert model.transduction_.tolist() == [0, 0, 0, 1, 0, 0, 0, 0, 0, 1, 1, 1]

    assert model.estimator_.y_.tolist() == [0, 0, 0, 1] * 3
    examples, given, joined = model.estimator_.X_.reshape(3, 4)
    assert given.tolist() == [0, 1, 2, 20]
    assert examples[3] == 20  # a class's only row
    assert (examples[:3] != given[:3]).all()
    assert (abs(examples[:3] - 1) < 1).all()
    assert (joined > [0, -2, 0, 20]).all()
    assert (joined < [3, 2, 5, 22]).all()


def test_the_distance_to_a_class_is_that_to_its_three_nearest_members():
    # One row of class 0 joins. 10.5 is nearest to a member, but 1.5 is nearer to all three.
    X = np.c_[[0, 1, 10, -1000, -1000, -1000, 10.5, 1.5]]
    model = Star(KNN(1), random_state=0)
    for _ in range(3):  # a later fit counts its rows anew
        assert model.fit(X, [0, 0, 0, 1, 1, 1, -1, -1]).labeled_iter_[-2:].tolist() == [-1, 1]


@pytest.mark.parametrize("seed", range(3))
def test_an_example_lies_between_its_row_and_another_given_row_of_its_class(blobs, seed):
    X, y = blobs
    model = STDPSEG(Remembering(3), random_state=seed).fit(X, y)
    rows = np.r_[:40, np.flatnonzero(model.labeled_iter_ > 0)]
    examples = np.delete(model.estimator_.X_, range(40, 80), axis=0)
    for row, example in zip(rows, examples, strict=True):
        partners = X[(y == model.transduction_[row]) & (np.arange(len(y)) != row)]
        steps = (example - X[row]) / (partners - X[row])
        assert ((np.ptp(steps, axis=1) < 1e-9) & (steps[:, 0] > 0) & (steps[:, 0] < 1)).any()


def test_no_class_outgrows_its_share_and_rounds_tell_of_real_rows_alone(blobs):
    X, y = blobs
    model, offered, shares = STDPSEG(SVC(), random_state=0), [], np.bincount(y[:40]) / 40

    def check(done):
        offered.extend(row for rows, _ in done.proposed for row in rows)
        [(rows, codes)] = done.labeled
        assert rows[:40].tolist() == list(range(40))
        assert len(set(rows[40:]) & set(offered)) == len(rows) - 40
        assert (np.bincount(codes[40:], minlength=3) < len(offered) / 2 * shares + 1).all()

    observe(model, check)
    model.fit(X, y)
    assert sorted(offered) == list(range(40, 240))
    assert model.transduction_.shape == model.labeled_iter_.shape == y.shape
    assert 90 <= (model.labeled_iter_ > 0).sum() <= 102


def test_the_control_has_the_same_examples_and_no_unlabeled_row(blobs):
    X, y = blobs
    model = STDPSEG(Remembering(3), random_state=0)
    start = model.fit(X, y).estimator_.X_[:80]
    X[40:] = 1000
    model.set_params(semi_supervised=False).fit(X, y)
    assert_array_equal(model.estimator_.X_, start)
    assert model.labeled_iter_.tolist() == [0] * 40 + [-1] * 200


def test_semi_supervised_must_be_true_or_false():
    with pytest.raises(TypeError, match="semi_supervised"):
        STDPSEG(semi_supervised="no").check_parameters()


def test_an_example_keeps_the_text_of_its_row():
    truth = np.arange(40) % 2
    frame = pd.DataFrame({"ward": np.array(["east", "west"])[truth], "age": np.arange(40) // 2})
    frame.index = frame.index[::-1]
    columns = make_column_transformer((OneHotEncoder(), ["ward"]), ("passthrough", ["age"]))
    model = STDPSEG(make_pipeline(columns, Remembering(1)), random_state=0)
    model.fit(frame, np.where(frame.age % 6 == 0, truth, -1))
    seen = model.estimator_[-1]
    assert len(seen.y_) == 8 + (model.labeled_iter_ >= 0).sum()
    assert seen.X_[:8, 1].tolist() == seen.y_[:8].tolist() == [0, 1] * 4
    assert (seen.X_[:8, 2] % 1 > 0).all()
    assert model.predict(frame[:2]).tolist() == [0, 1]


@pytest.mark.parametrize(("semi_supervised", "joined"), [(True, 10), (False, 0)])
def test_a_subclass_may_override_select_and_offer_rows_again(semi_supervised, joined):
    class Repeating(STDPSEG):
        def select(self, state):
            for _ in range(3):
                yield state.unlabeled

    X, y = np.r_[0:11, 100:111][:, None], [0] + [-1] * 20 + [1]
    model = Repeating(semi_supervised=semi_supervised, random_state=0).fit(X, y)
    assert (model.labeled_iter_ > 0).sum() == joined
