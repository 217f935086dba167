"""What a method is shown, and how it is scored."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import gmean
from sklearn import metrics

from stsemi import Supervised
from stsemi.data.dataset import Dataset
from stsemi.data.protocol import Protocol
from stsemi.experiment.evaluate import MethodError, PreparedFold
from stsemi.experiment.methods import EstimatorSpec, MethodSpec
from stsemi.experiment.task import FitResult, Fold
from stsemi.experiment.write_results import scores

Y = np.arange(100) % 2
SPLIT = Protocol(folds=5).split(Dataset.of_numbers(Y[:, None], Y, "ab"), repeat=1, fold=1)


def first_fold(scale="none", **noise):
    return Fold("", Protocol(folds=5, **noise), repeat=1, fold=1, scale=scale)


def numbered(y=Y):
    """The first feature is the row's number; the second is nominal."""
    X = np.column_stack([np.arange(100.0), np.arange(100) % 3])
    return Dataset(X, y, ("a", "b"), ("row", "kind"), np.array([False, True]))


@pytest.fixture
def shown(monkeypatch):
    """Evaluate one fit, and return its record with what reached `fit`."""
    seen, fit = [], Supervised.fit
    monkeypatch.setattr(
        Supervised, "fit", lambda self, X, y: seen.append((X, y)) or fit(self, X, y)
    )

    def evaluate(dataset, all_labels=False, **fold):
        method = MethodSpec(EstimatorSpec("stsemi:Supervised", {}), sees_all_labels=all_labels)
        record = PreparedFold(dataset, first_fold(**fold)).evaluate(method)
        return record, *seen[-1]

    return evaluate


def test_no_test_row_or_hidden_label_reaches_fit(shown):
    record, X, y = shown(numbered())
    assert sorted(X[:, 0]) == sorted(set(range(100)) - set(SPLIT.test))
    assert np.array_equal(y, np.where(SPLIT.labeled, Y[SPLIT.train], -1))
    assert (record.n_labeled, record.n_hidden, np.sum(record.confusion)) == (8, 72, 20)


def test_all_labels_sees_every_training_label(shown):
    assert np.array_equal(shown(numbered(), all_labels=True)[2], Y[SPLIT.train])


@pytest.mark.parametrize("scale", ["standard", "minmax"])
def test_test_rows_leave_no_trace_in_preparation_or_noise(shown, scale):
    plain, changed = numbered(), numbered()
    plain.X[SPLIT.train[0], 0] = changed.X[SPLIT.train[0], 0] = np.nan
    changed.X[SPLIT.test] = [1e6, 3]
    fold = {"scale": scale, "noise": 0.5, "noise_kind": "features"}
    assert np.array_equal(shown(plain, **fold)[1], shown(changed, **fold)[1])


@pytest.mark.parametrize("gap", [SPLIT.train[0], SPLIT.test[0]])
def test_unscaled_numbers_are_still_imputed(shown, gap):
    dataset = replace(numbered(), nominal=np.array([False, False]))
    dataset.X[gap, 0] = np.nan
    record, X, _ = shown(dataset)
    assert np.array_equal(X[1:], dataset.X[SPLIT.train[1:]])
    assert np.sum(record.confusion) == 20


def test_blank_labels_join_u_and_are_never_scored(shown):
    record, X, y = shown(numbered(np.where(np.arange(100) < 50, Y, -1)), all_labels=True)
    assert sorted(X[y == -1, 0]) == list(range(50, 100))
    assert (record.n_unlabeled, record.n_hidden, np.sum(record.confusion)) == (50, 0, 10)


def test_noise_hits_its_share_of_the_training_rows(shown):
    _, X, y = shown(numbered(), all_labels=True, noise=0.25, noise_kind="features")
    assert (X[:, 0] != SPLIT.train).sum() == 20
    assert X.shape[1] == 4  # the nominal column still has three values
    _, X, y = shown(numbered(), all_labels=True, noise=0.25, noise_kind="labels")
    assert (y != Y[SPLIT.train]).sum() == 20


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
def test_scores_are_scikit_learns(pairs):
    truth, answers = np.array(pairs).T
    confusion = metrics.confusion_matrix(truth, answers, labels=range(4)).tolist()
    ours = scores(FitResult(confusion, 0, 0, 0, 0, None, 0, hidden_confusion=confusion))
    kappa = metrics.cohen_kappa_score(truth, answers) if np.ptp(pairs) else 0
    for name, expected in {
        "accuracy": metrics.accuracy_score(truth, answers),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, answers),
        "macro_f1": metrics.f1_score(truth, answers, average="macro"),
        "kappa": kappa,
        "transductive_kappa": kappa,
        "mcc": metrics.matthews_corrcoef(truth, answers),
        "g_mean": gmean(
            metrics.recall_score(truth, answers, labels=np.unique(truth), average=None)
        ),
    }.items():
        assert ours[name] == pytest.approx(100 * expected, abs=1e-9)


class Scripted:
    """Trains on rows below 40 as class 0, gives rows up to 70 their class, and predicts 1."""

    def fit(self, X, y):
        rows = X[:, 0].astype(int)
        self.transduction_ = np.select([y != -1, rows < 40, rows < 70], [y, 0, Y[rows]], -1)
        self.labeled_iter_ = np.select([y != -1, rows < 40], [0, 1], -1)

    def predict(self, X):
        return np.ones(len(X))


@pytest.mark.parametrize("noise", [{}, {"noise": 0.5, "noise_kind": "labels"}])
def test_a_fit_is_scored_against_the_true_labels(noise):
    y = np.where(np.arange(100) < 90, np.arange(100) % 4 > 0, -1)
    split = Protocol(folds=5).split(Dataset.of_numbers(y[:, None], y, np.unique(y)), 1, 1)
    fold = PreparedFold(numbered(y), first_fold(**noise))
    record = fold.evaluate(MethodSpec(EstimatorSpec(Scripted, {})))

    unlabeled = split.train[~split.labeled]
    answers = {row: 0 if row < 40 else row % 2 if row < 70 else 1 for row in unlabeled}
    right = [answers[row] == y[row] for row in unlabeled if row < 90]
    assert np.mean(right) != 0.5
    assert record.confusion == [[0, (y[split.test] == code).sum()] for code in (0, 1)]
    assert record.n_joined == [(unlabeled < 40).sum(), 0]
    assert scores(record)["transductive_accuracy"] == pytest.approx(100 * np.mean(right))
    scored = [row for row in unlabeled if row < 90]
    kappa = metrics.cohen_kappa_score(y[scored], [answers[row] for row in scored])
    assert scores(record)["transductive_kappa"] == pytest.approx(100 * kappa)
    assert scores(record)["pseudo_labeled"] == pytest.approx(100 * np.mean(unlabeled < 40))


def test_a_transduction_with_an_unknown_class_is_refused():
    class Invents(Scripted):
        def fit(self, X, y):
            self.transduction_ = np.where(y == -1, 2, y)

    with pytest.raises(MethodError, match="transduction_ must hold"):
        PreparedFold(numbered(), first_fold()).evaluate(MethodSpec(EstimatorSpec(Invents, {})))
