"""Distillation. The common tests of all estimators are in test_common.py."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.tree import DecisionTreeClassifier

import stsemi
from stsemi import AutoSelfTraining, Distilled, Supervised

X, TRUTH = make_moons(80, noise=0.25, random_state=0)
Y = np.where(np.arange(80) < 16, TRUTH, -1)
TREE = DecisionTreeClassifier(max_depth=3, random_state=0)


@pytest.mark.parametrize("params", [{}, {"semi_supervised": False}])
def test_the_student_learns_the_labels_of_auto(params):
    model = Distilled(LogisticRegression(), teacher_params=params, random_state=3).fit(X, Y)
    teacher = AutoSelfTraining(3, **params).fit(X, Y)
    assert model.teacher_.weights_ == teacher.weights_
    assert np.array_equal(model.transduction_, teacher.transduction_)
    expected = LogisticRegression().fit(X, teacher.transduction_)
    assert np.array_equal(model.estimator_.coef_, expected.coef_)
    assert np.array_equal(model.labeled_iter_, Y == -1)


def test_the_student_works_alone_and_predicts_the_original_labels():
    names = np.array(["low", "high", -1], dtype=object)
    model = Distilled(TREE, stsemi.STDP()).fit(X, names[Y])
    saved = pickle.dumps(model.estimator_)
    assert b"stsemi" not in saved
    expected = clone(TREE).fit(X, model.classes_[model.teacher_.transduction_]).predict(X)
    assert np.array_equal(pickle.loads(saved).predict(X), expected)


def test_the_teacher_predicts_the_rows_that_it_left_unlabeled():
    teacher = SelfTrainingClassifier(LogisticRegression(), threshold=0.9)
    model = Distilled(TREE, teacher).fit(X, Y)
    left = model.teacher_.transduction_ == -1
    assert left.any()
    assert np.array_equal(model.transduction_[left], model.teacher_.predict(X[left]))


def test_teacher_params_leave_the_given_teacher_unchanged():
    teacher = stsemi.STDP()
    assert Distilled(TREE, teacher, teacher_params={"percent": 5}).fit(X, Y).teacher_.percent == 5
    assert teacher.get_params() == stsemi.STDP().get_params()


def test_a_supervised_teacher_must_be_wrapped():
    with pytest.raises(ValueError, match=r"Supervised\(model\)"):
        Distilled(TREE, LogisticRegression()).fit(X, Y)
    model = Distilled(TREE, Supervised(LogisticRegression())).fit(X, Y)
    expected = LogisticRegression().fit(X[:16], Y[:16]).predict(X[16:])
    assert np.array_equal(model.transduction_, np.r_[Y[:16], expected])


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"teacher": "auto"}, "teacher must be an estimator"),
        ({"teacher_params": ["balanced"]}, "must be a dict"),
        ({"teacher_params": {"semi": False}}, "semi"),
        ({"teacher_params": {"semi_supervised": "no"}}, "true or false"),
    ],
)
def test_bad_parameters_are_found_without_data(params, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Distilled(**params).check_parameters()


def test_the_default_teacher_takes_missing_values_if_the_student_does():
    incomplete = np.where(np.arange(80)[:, None] % 9 == [0, 4], np.nan, X)
    assert Distilled(TREE, random_state=0).fit(incomplete, Y).score(X, TRUTH) > 0.7
