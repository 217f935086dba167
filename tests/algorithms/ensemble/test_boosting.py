import pickle

import numpy as np
import pytest
from sklearn.feature_selection import f_classif

from stsemi import AutoSelfTraining
from stsemi.algorithms.ensemble import members
from stsemi.algorithms.ensemble.features import FeatureTransformer, TrainingData
from stsemi.algorithms.ensemble.members import uses_boosting
from stsemi.encoding import Columns

pytestmark = pytest.mark.filterwarnings("error")


def boosted(X, codes, n_held_out):
    """The fitted member, and its scores for all of `X`. The first rows have the labels `codes`."""
    transformer = FeatureTransformer(X, Columns(X))
    features, targets = transformer(X), np.eye(codes.max() + 1)[codes]
    data = TrainingData(
        features[: len(codes)], targets, n_held_out, features, features, transformer.units, seed=0
    )
    member = members.gradient_boosting(data)
    return member, member.decision_function(features)


@pytest.mark.parametrize("n_held_out", [90, 30], ids=["five folds", "one split"])
def test_a_held_out_label_affects_neither_the_features_nor_the_trees_that_predict_it(
    n_held_out, monkeypatch
):
    monkeypatch.setattr(members, "MAX_BOOSTED_FEATURES", 5)
    X = np.random.default_rng(0).normal(size=(90, 200))
    codes = (X[:, -1] > 0).astype(int)
    flipped = np.where(np.arange(90) == 7, 1 - codes, codes)
    (member, scores), (other, other_scores) = (boosted(X, y, n_held_out) for y in (codes, flipped))
    assert np.array_equal(member.out_of_fold[7], other.out_of_fold[7])
    assert not np.allclose(scores[7], other_scores[7])
    assert (member.out_of_fold.argmax(axis=1) == codes[:n_held_out]).mean() > 0.9


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_class_may_be_missing_from_a_training_fold(n_classes):
    codes = np.r_[0, 1 + np.arange(59) % (n_classes - 1)]
    X = codes[:, None] + np.random.default_rng(0).normal(scale=0.05, size=(60, 2))
    member, _ = boosted(X, codes, 60)
    assert np.isfinite(member.out_of_fold).all()
    assert member.out_of_fold[0].argmax() == 1
    assert (member.out_of_fold.argmax(axis=1) == codes)[1:].mean() > 0.95


def test_features_are_ranked_as_by_the_anova_f_statistic():
    rng = np.random.default_rng(0)
    X, codes = rng.normal(size=(50, 30)) * rng.uniform(1, 9, 30), rng.integers(3, size=50)
    ratios = members._correlation_ratio(X, np.eye(4)[codes])
    assert ratios.argsort().tolist() == f_classif(X, codes)[0].argsort().tolist()


@pytest.mark.parametrize(
    ("n_labels", "n_classes", "used"),
    [(699, 2, False), (700, 2, True), (1500, 10, True), (1500, 11, False), (20_000, 21, False)],
)
def test_boosting_needs_many_labels_and_few_classes(n_labels, n_classes, used):
    assert uses_boosting(n_labels, n_classes) == used


def test_with_many_labels_boosting_leads_on_a_sum_of_step_functions():
    X = np.random.default_rng(0).uniform(size=(1000, 12))
    truth = ((X[:, :5] > 0.5).sum(axis=1) >= 3).astype(int)
    y = np.where(np.arange(1000) < 700, truth, -1)
    model = pickle.loads(pickle.dumps(AutoSelfTraining(0, semi_supervised=False).fit(X, y)))
    assert next(iter(model.weights_)) == "gradient boosting"
    assert model.score(X[700:], truth[700:]) > 0.97
