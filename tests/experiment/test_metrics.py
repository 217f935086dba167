"""The metrics that need a model's scores, the user's own metrics, and their direction."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import stsemi
from stsemi.cli import main
from stsemi.data.dataset import Dataset, Split
from stsemi.data.protocol import Protocol
from stsemi.errors import InputError
from stsemi.experiment.evaluate import PreparedFold
from stsemi.experiment.methods import EstimatorSpec, MethodSpec
from stsemi.experiment.task import Fold
from stsemi.experiment.user_metrics import class_labels
from stsemi.experiment.write_results import scores


def evaluated(classifier, in_l, in_test):
    """Our scores, the same model fitted directly, and its test rows with their classes."""
    y = np.r_[np.resize(in_l, 30), np.resize(in_test, 50)]
    X = np.random.default_rng(0).normal(y[:, None] / 2, size=(80, 2))
    dataset = Dataset.of_numbers(X, y, range(y.max() + 1))
    split = Split(np.arange(40), np.arange(40, 80), np.arange(40) < 30)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Protocol, "split", lambda *_: split)
        fold = PreparedFold(dataset, Fold("", Protocol(), repeat=1, fold=1, scale="none"))
    method = MethodSpec(EstimatorSpec(stsemi.Supervised(classifier), {}))
    return scores(fold.evaluate(method)), classifier.fit(X[:30], y[:30]), X[40:], y[40:]


@pytest.mark.parametrize("classes", [[0, 1], [0, 0, 1, 2], [1, 3]])
@pytest.mark.parametrize("classifier", [LogisticRegression(), KNeighborsClassifier(3)])
def test_probabilities_are_scored_as_in_scikit_learn(classifier, classes):
    ours, model, X, y = evaluated(classifier, classes, classes)
    p = model.predict_proba(X)
    auc = metrics.roc_auc_score(y, p[:, 1] if len(classes) == 2 else p, multi_class="ovr")
    assert ours["roc_auc"] == pytest.approx(100 * auc)
    assert ours["log_loss"] == pytest.approx(metrics.log_loss(y, p))


@pytest.mark.parametrize("classes", [[0, 1], [0, 1, 2]])
def test_decision_values_give_an_auc_but_no_log_loss(classes):
    ours, model, X, y = evaluated(SVC(), classes, classes)
    truth = y if len(classes) == 2 else np.eye(3)[y]
    auc = metrics.roc_auc_score(truth, model.decision_function(X))
    assert ours["roc_auc"] == pytest.approx(100 * auc)
    assert np.isnan(ours["log_loss"])


@pytest.mark.parametrize("classes", [[0, 1, 2], [0, 1, 2, 3]])
def test_one_vs_one_decision_values_give_no_auc(classes):
    assert np.isnan(evaluated(SVC(decision_function_shape="ovo"), classes, classes)[0]["roc_auc"])


def test_a_class_that_l_lacks_has_probability_zero():
    ours, model, X, y = evaluated(LogisticRegression(), [0, 2], [0, 1, 2])
    p = np.insert(model.predict_proba(X), 1, 0, axis=1)
    assert ours["roc_auc"] == pytest.approx(100 * metrics.roc_auc_score(y, p, multi_class="ovr"))
    assert ours["log_loss"] == pytest.approx(metrics.log_loss(y, p))


def test_a_class_that_the_test_rows_lack_has_no_auc():
    ours, model, X, y = evaluated(LogisticRegression(), [0, 1, 2], [0, 2])
    p = model.predict_proba(X)
    auc = metrics.roc_auc_score(np.eye(3)[y][:, [0, 2]], p[:, [0, 2]])
    assert ours["roc_auc"] == pytest.approx(100 * auc)
    assert ours["log_loss"] == pytest.approx(metrics.log_loss(y, p, labels=[0, 1, 2]))
    assert np.isnan(evaluated(LogisticRegression(), [0, 1], [1])[0]["roc_auc"])


class NoProbabilities(SVC):
    def predict_proba(self, X):
        raise NotImplementedError("not yet")


def test_a_fit_survives_a_failing_predict_proba():
    with pytest.warns(UserWarning, match="predict_proba failed.*not yet"):
        ours, model, X, y = evaluated(NoProbabilities(), [0, 1], [0, 1])
    assert ours["accuracy"] == pytest.approx(100 * model.score(X, y))
    assert np.isnan([ours["roc_auc"], ours["log_loss"]]).all()


@pytest.mark.parametrize(
    "labels", [[0, 1], [-1, 10], [0.5, 1.0], [False, True], ["01", "1"], ["1", "a b"], ["ill"]]
)
def test_a_metric_gets_the_users_classes(labels):
    assert repr(class_labels(tuple(map(str, labels))).tolist()) == repr(labels)


def test_an_edited_metric_is_computed_again_without_a_fit(lab):
    lab.config(metrics=["scores.py:cost"])
    for weight, to_compute in [(1, 3), (5, 0)]:
        lab.write("scores.py", f"def cost(y, p): return {weight} * (y != p).sum()")
        assert f"{to_compute} to compute" in lab.run().stderr
        folds = pd.read_csv("results/c/folds.csv")
        assert folds.cost.tolist() == (weight * (folds.n_test - folds.n_correct)).tolist()
    assert folds.cost.any()


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("scores.py:broken", "'broken' failed for trial predictions on iris: ZeroDiv.*line 2"),
        ("scores.py:vector", "'vector' must return one finite number"),
        ("scores.py:vectr", "unknown function 'vectr'"),
        ("nowhere.py:cost", "cannot load"),
        ("mcc", "always computed"),
        ({"use": "scores.py:vector", "name": "accuracy"}, "already have a column"),
        ({"use": "scores.py:vector", "better": "less"}, "valid: higher, lower"),
        (lambda y, p: 0, "give the metric a 'name'"),
    ],
)
def test_a_bad_metric_is_refused_before_any_fit(lab, entry, message):
    lab.write("scores.py", "def vector(y, p): return y == p\ndef broken(y, p): return 1 / 0")
    config = {"datasets": "iris", "classifiers": "knn", "algorithms": "st-dp", "metrics": [entry]}
    with pytest.raises(InputError, match=message):
        stsemi.run(config, out="out")
    assert not (lab.folder / "out").exists()


def test_a_later_failure_names_the_fit_and_keeps_the_store(lab):
    lab.config(metrics=["scores.py:cost"])
    lab.write("scores.py", "calls = [1]\ndef cost(y, p): return calls.pop()")
    result = lab.run()
    assert result.exit_code != 0
    assert "'cost' failed for st-dp with knn on iris, repeat 1, fold 1" in result.stderr
    assert lab.stored() == 3


def test_an_error_rate_gives_the_same_conclusions_as_accuracy(lab):
    def error_rate(y_true, y_pred):
        return np.mean(y_true != y_pred)

    def score(y_true, y_pred):
        return np.mean(y_true == y_pred)

    config = {"datasets": ["iris", "wine"], "classifiers": "knn", "folds": 3}
    own = [{"use": error_rate, "better": "lower"}, score]
    config |= {"algorithms": ["supervised", "st-dp", "self-training"], "metrics": own}
    stsemi.run(config, out="out", jobs=1, verbose=False)
    results = stsemi.read_results("out")

    assert np.allclose(100 * results.gains("error_rate"), results.gains())
    ranks = [results.tests(metric=m)[0].ranks.iloc[:, 0] for m in ("accuracy", "error_rate")]
    assert ranks[0].equals(ranks[1])
    best = [
        [cell.startswith("**") for cell in results.table(metric=m, format="markdown").split("| ")]
        for m in ("accuracy", "error_rate")
    ]
    assert any(best[0])
    assert best[0] == best[1]
    assert "Decrease in error_rate from" in results.table("gains", metric="error_rate")

    losses = results.scores("log_loss")
    assert f"{losses.iloc[0, 0]:.4f} ±" in results.table(metric="log_loss")
    assert results.tests(metric="log_loss")[0].ranks.index[0] == (
        losses.rank(axis=1).mean().idxmin()
    )

    def command(line):
        return CliRunner().invoke(main, line.split(), catch_exceptions=False).stdout

    findings = command("report out --metric log_loss --format markdown --part findings")
    worse = (losses.mean() > losses["supervised"].mean()).sum()
    assert worse
    assert findings.split("Worse than Supervised on average")[1].count("(+") == worse

    shutil.copy("out/folds.csv", "alone.csv")
    (alone,) = json.loads(command("friedman alone.csv --metric log_loss --format json"))
    assert alone["mean_ranks"] == losses.rank(axis=1).mean().to_dict()

    assert "| **" not in results.table(metric="score", format="markdown")
    for needs_a_direction in (results.tests, results.gains, results.gain_figures):
        with pytest.raises(InputError, match="lowest or the highest score the best"):
            needs_a_direction(metric="score")
    assert results.tests(metric="score", lower_is_better=False)[0].ranks.iloc[:, 0].equals(ranks[0])
