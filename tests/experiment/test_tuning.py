"""What `{tune: [...]}` sees, chooses and records."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import BaseEstimator

from stsemi.data.dataset import Dataset
from stsemi.data.protocol import Protocol, inner_validation_rows
from stsemi.errors import InputError
from stsemi.experiment import evaluate
from stsemi.experiment.evaluate import MethodError, PreparedFold
from stsemi.experiment.load_config import load_config
from stsemi.experiment.methods import EstimatorSpec, MethodSpec
from stsemi.experiment.plan import make_plan
from stsemi.experiment.task import Fold

ROWS = np.arange(100)
DATA = Dataset.of_numbers(ROWS[:, None] * 1.0, ROWS % 2, "ab")
INDUCTIVE = Protocol(folds=5, labeled_ratio=0.25)
DRAWS = Protocol(folds=1, labeled_ratio=0.2, protocol="transductive")
CALLS = []


class Knows(BaseEstimator):
    """Right on `rows` and on every label that it is shown, and wrong elsewhere."""

    def __init__(self, rows=()):
        self.rows = rows

    def fit(self, X, y):
        rows = X[:, 0].astype(int)
        CALLS.append(("fit", dict(zip(rows, y, strict=True))))
        self.known_ = [*self.rows, *rows[y != -1]]

    def predict(self, X):
        rows = X[:, 0].astype(int)
        CALLS.append(("predict", rows))
        return np.where(np.isin(rows, self.known_), rows % 2, 1 - rows % 2)


def tune(protocol, dataset=DATA, **known):
    CALLS.clear()
    candidates = tuple(
        MethodSpec(EstimatorSpec(Knows, {"rows": rows}), tuned=name) for name, rows in known.items()
    )
    fold = PreparedFold(dataset, Fold("", protocol, 1, 1, "none"))
    return fold.evaluate(replace(candidates[0], candidates=candidates))


@pytest.mark.parametrize("protocol", [INDUCTIVE, DRAWS])
def test_only_the_given_labels_decide(protocol):
    split = protocol.split(DATA, 1, 1)
    given = split.train[split.labeled]
    # One test row or hidden label in the score, or a label left in view, would favour the first.
    record = tune(protocol, all_else=np.setdiff1d(ROWS, given[:1]), given=given)
    assert record.tuned == "given"
    assert np.trace(record.confusion) == 0

    inner, final = CALLS[:20], CALLS[20][1]
    assert final == dict(
        zip(split.train, np.where(split.labeled, split.train % 2, -1), strict=True)
    )
    for (_, shown), (_, asked) in zip(inner[::2], inner[1::2], strict=True):
        assert shown == final | dict.fromkeys(asked, -1)
    assert sorted(np.concatenate([asked for _, asked in inner[1:10:2]])) == sorted(given)


def test_noisy_labels_stay_noisy():
    flipped = replace(INDUCTIVE, noise=1.0, noise_kind="labels", noise_rows="labeled")
    assert tune(INDUCTIVE, wrong=(), right=ROWS).tuned == "right"
    assert tune(flipped, right=ROWS, wrong=()).tuned == "wrong"


def test_a_tie_goes_to_the_first():
    assert tune(INDUCTIVE, worse=(), z=ROWS, a=ROWS).tuned == "z"


def test_a_group_is_hidden_whole():
    tune(INDUCTIVE, replace(DATA, groups=ROWS // 10), a=(), b=())
    for (_, shown), (_, asked) in zip(CALLS[:20:2], CALLS[1:20:2], strict=True):
        assert {row // 10 for row, label in shown.items() if label != -1}.isdisjoint(asked // 10)


def test_a_class_keeps_its_only_label():
    folds = inner_validation_rows(np.array([0, 0, 0, 1, 1, 1, 2, -1]), None, seed=0)
    assert sorted(np.concatenate(folds)) == [0, 1, 2, 3, 4, 5]
    assert inner_validation_rows(np.array([0] * 9 + [1]), None, seed=0) == []


@pytest.mark.parametrize("count", [1, 2])
def test_too_few_labels_give_no_score(count):
    with pytest.raises(MethodError, match="too few labels to tune"):
        tune(replace(INDUCTIVE, labeled_ratio=None, labels_per_class=count), a=(), b=())


def test_tuning_counts_in_the_time(monkeypatch):
    monkeypatch.setattr(evaluate.time, "perf_counter", lambda: sum(c == "fit" for c, _ in CALLS))
    assert tune(INDUCTIVE, a=(), b=()).seconds == 11


def plan(percent, k, **keys):
    classifier = {"use": "knn", "params": {"n_neighbors": k}}
    algorithm = {"use": "st-dp", "params": {"percent": percent}}
    config = {"datasets": "iris", "classifiers": classifier, "algorithms": algorithm, "folds": 2}
    return make_plan(load_config(config | keys))


def first_fit(plan):
    fit = plan.fits[0]
    return PreparedFold(plan.data[fit.fold.data], fit.fold).evaluate(fit.method)


def test_a_tuned_fit_beside_a_sweep_is_the_fit_with_its_choice():
    tuned = plan({"sweep": [2, 5]}, {"tune": [5, 1]}, labels_per_class=2)
    assert [fit.method.swept for fit in tuned.fits] == ['{"percent": 2}', '{"percent": 5}'] * 2
    assert tuned.tuning_fits == 4 * 2 * 5
    record, fixed = first_fit(tuned), first_fit(plan(2, 1, labels_per_class=2))
    assert record.tuned == '{"classifier.n_neighbors": 1}'
    assert replace(record, tuned="", seconds=0) == replace(fixed, seconds=0)


def test_other_values_to_tune_are_other_fits():
    keys = [plan({"tune": values}, 1).fits[0].key for values in ([1, 2], [1, 3], [1, 2])]
    assert keys[0] == keys[2] != keys[1]


def test_tuning_counts_in_the_limits():
    with pytest.raises(InputError, match="1,002,000 fits"):
        plan({"tune": range(1, 11)}, {"tune": range(1, 11)}, repeats=1000)
