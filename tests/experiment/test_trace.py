"""A fit's rounds, scored against the truth."""

import pickle
from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.datasets import make_blobs
from sklearn.dummy import DummyClassifier
from sklearn.semi_supervised import SelfTrainingClassifier

from stsemi import (
    STDP,
    STDPCEW,
    CoBagging,
    CoForest,
    Democratic,
    SelfLabeling,
    Supervised,
    TriTraining,
)
from stsemi.algorithms.knn import KNN
from stsemi.data.dataset import Dataset
from stsemi.data.protocol import Protocol
from stsemi.experiment import evaluate
from stsemi.experiment.evaluate import PreparedFold
from stsemi.experiment.methods import EstimatorSpec, MethodSpec
from stsemi.experiment.task import Fold
from stsemi.experiment.write_results import scores

BLOBS = Dataset.of_numbers(*make_blobs(150, 4, cluster_std=5, random_state=0), "abc")
INDUCTIVE = Protocol(folds=3, labeled_ratio=0.2)
DRAWS = Protocol(folds=1, labeled_ratio=0.2, protocol="transductive")


def fit(model, protocol=INDUCTIVE, dataset=BLOBS, trace=True):
    fold = PreparedFold(dataset, Fold("", protocol, 1, 1, "none"))
    return fold.evaluate(MethodSpec(EstimatorSpec(model, {})), trace)


class Scripted(SelfLabeling):
    """Proposes the rows below 20, then the rest, admits those below 30, and withdraws round 1."""

    def select(self, state):
        for part in (state.X[:, 0] < 20, state.X[:, 0] >= 20):
            yield np.flatnonzero(part & (state.y == -1))

    def admit(self, state, batch):
        return batch.keep(batch.X[:, 0] < 30)

    def revise(self, state, earlier):
        return earlier.keep(state.rounds[earlier.rows] == self.n_iter_)


def test_the_counts_are_those_of_the_rows_whose_class_is_known():
    rows = np.arange(60)
    y = np.where(rows % 10 == 0, -1, 1 + (rows % 3 == 0))  # the class 0 has no row
    dataset = Dataset.of_numbers(rows[:, None] * 1.0, y, "abc")
    record = fit(Scripted(DummyClassifier(strategy="constant", constant=1)), DRAWS, dataset)
    split = DRAWS.split(dataset, 1, 1)
    given, u = np.bincount(y[split.train[split.labeled]]), split.train[~split.labeled]

    def counts(low, high):
        truth = y[u[(u >= low) & (u < high)]]
        return (truth != -1).sum(), (truth == 2).sum(), len(truth)

    expected = [((0, 0), (0, 0)), ((0, 20), (0, 20)), ((20, 60), (20, 30))]
    for done, (proposed, admitted) in zip(record.rounds, expected, strict=True):
        assert (done["proposed"], done["proposed_wrong"]) == counts(*proposed)[:2]
        assert (done["admitted"], done["admitted_wrong"]) == counts(*admitted)[:2]
        assert done["balance"] == [0, given[1] + counts(*admitted)[2], given[2]]
        assert done["accuracy"] == pytest.approx(100 * np.mean(y[split.test] == 1))
    withdrawn = [(done["withdrawn"], done["withdrawn_wrong"]) for done in record.rounds]
    assert withdrawn == [(0, 0), (0, 0), counts(0, 20)[:2]]
    known, wrong, _ = counts(20, 30)
    assert 0 < wrong < known
    assert scores(record)["pseudo_accuracy"] == pytest.approx(100 - 100 * wrong / known)


class Relabeling(STDP):
    def revise(self, state, earlier):
        earlier.y[::2] = 0
        return earlier


def test_the_rounds_add_up_to_the_final_labels_when_some_are_changed_in_place():
    record = fit(Relabeling(), DRAWS)
    kept, wrong = (
        sum(done[f"admitted{end}"] - done[f"withdrawn{end}"] for done in record.rounds)
        for end in ("", "_wrong")
    )
    assert any(done["withdrawn"] for done in record.rounds)
    assert (kept, kept - wrong) == (record.n_pseudo, record.n_pseudo_right)
    assert record.n_pseudo_right == record.n_recovered


class Dice(KNN):
    """Draws from the global generator whenever it is asked."""

    def predict(self, X):
        answers = super().predict(X)
        return np.where(np.random.rand(len(X)) < 0.2, self.classes_[0], answers)  # noqa: NPY002


@pytest.mark.parametrize("protocol", [INDUCTIVE, DRAWS])
@pytest.mark.parametrize(
    "model", [STDPCEW(), TriTraining(), CoBagging(rounds=2), CoForest(), Democratic(), STDP(Dice())]
)
def test_tracing_changes_nothing_and_ends_at_the_score(model, protocol):
    traced, plain = fit(model, protocol), fit(model, protocol, trace=False)
    assert replace(traced, rounds=None, seconds=0) == replace(plain, seconds=0)
    assert [done["round"] for done in traced.rounds] == list(range(len(traced.rounds)))
    assert len(traced.rounds) > 1
    if not isinstance(getattr(model, "estimator", None), Dice):
        assert traced.rounds[-1]["accuracy"] == pytest.approx(scores(traced)["accuracy"])


def test_round_0_is_supervised_learning_which_stops_there():
    supervised = fit(Supervised())
    assert fit(STDP()).rounds[0]["accuracy"] == pytest.approx(scores(supervised)["accuracy"])
    assert supervised.rounds == fit(STDP()).rounds[:1]
    assert np.isnan(scores(supervised)["pseudo_accuracy"])


def test_tracing_is_not_in_the_time(monkeypatch):
    calls, predict = [], KNN.predict
    monkeypatch.setattr(KNN, "predict", lambda *both: calls.append(1) or predict(*both))
    monkeypatch.setattr(evaluate.time, "perf_counter", lambda: len(calls))
    plain = fit(STDP(), trace=False)
    untraced_calls = len(calls)
    assert fit(STDP()).seconds == plain.seconds
    assert len(calls) > 2 * untraced_calls


class FitsWithin(STDP):
    def admit(self, state, batch):
        if len(state.X) > 60:
            for duplicate in (copy(self), pickle.loads(pickle.dumps(self))):
                duplicate.fit(state.X[:60], state.y[:60])
        return batch


class FitsTwice(STDP):
    def fit(self, X, y):
        super().fit(X[::2], y[::2])
        return super().fit(X, y)


@pytest.mark.parametrize("model", [FitsWithin(), FitsTwice()])
def test_other_fits_of_the_method_are_left_out(model):
    assert fit(model).rounds == fit(STDP()).rounds


class Reverses(STDP):
    def fit(self, X, y):
        super().fit(X[::-1], y[::-1])
        self.labeled_iter_, self.transduction_ = self.labeled_iter_[::-1], self.transduction_[::-1]
        return self


class Wraps(BaseEstimator):
    def fit(self, X, y):
        self.inner_ = STDP().fit(X, y)
        self.labeled_iter_, self.transduction_ = (
            self.inner_.labeled_iter_,
            self.inner_.transduction_,
        )

    def predict(self, X):
        return self.inner_.predict(X)


def test_rounds_of_other_rows_are_not_taken_for_ours():
    record = fit(Reverses())
    assert record.n_pseudo_right == record.n_recovered
    assert sum(d["admitted"] - d["admitted_wrong"] for d in record.rounds) == record.n_recovered


def test_rounds_that_were_not_seen_follow_from_the_attributes():
    told = fit(STDP())
    for done in told.rounds:
        del done["accuracy"]
    assert replace(fit(Wraps()), seconds=0) == replace(told, seconds=0, scores={})  # it has none


def test_scikit_learns_self_training_has_rounds():
    record = fit(SelfTrainingClassifier(KNN()))
    assert sum(done["admitted"] for done in record.rounds) == sum(record.n_joined) > 0
    assert (
        sum(d["admitted_wrong"] for d in record.rounds) == record.n_pseudo - record.n_pseudo_right
    )
