"""What a user's method sees is the same with a shortcut as without."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from stsemi import Batch, State
from stsemi.algorithms._fast import learner_for

BASES = [
    SVC(gamma=0.05),
    KNeighborsClassifier(),
    DecisionTreeClassifier(max_depth=2, random_state=0),
    LogisticRegression(),
]


def after_one_round(base):
    X, truth = make_blobs(200, 3, centers=2, cluster_std=7, random_state=0)
    y = np.where(np.arange(200) < 30, truth, -1)
    state = State(learner_for(base, np.arange(2), X), y, np.random.RandomState(0))
    state._add(Batch(np.arange(30, 60), X[30:60], truth[30:60]), 1)
    return state


@pytest.mark.parametrize("base", BASES)
def test_ranked_sorts_by_confidence_and_keeps_the_order_of_equals(base):
    state = after_one_round(base)
    rows = state.unlabeled[::-1]
    ranked, codes = state.ranked(rows), state.predict(rows)
    assert np.array_equal(ranked, rows[np.argsort(-state.confidence(rows), kind="stable")])
    assert np.array_equal(codes, state.model.predict(state.X[rows]))


def test_an_svms_confidence_does_not_depend_on_the_other_rows():
    state = after_one_round(SVC(gamma=0.05))
    alone = [state.confidence([row])[0] for row in state.unlabeled]
    assert state.confidence(state.unlabeled).tolist() == alone


def test_many_questions_cost_one_refit(monkeypatch):
    state, fits, fit = after_one_round(SVC(gamma=0.05)), [], SVC.fit
    monkeypatch.setattr(SVC, "fit", lambda *given: fits.append(1) or fit(*given))
    for row in state.unlabeled:
        state.predict([row])
    state.ranked(state.unlabeled)
    assert len(fits) == 1


@pytest.mark.parametrize("base", BASES)
@pytest.mark.parametrize("question", [State.predict, State.confidence, State.ranked])
def test_no_rows_get_no_answers_and_a_bare_number_is_refused(base, question):
    state = after_one_round(base)
    assert question(state, []).shape == (0,)
    with pytest.raises(ValueError, match="list of row numbers"):
        question(state, 70)
