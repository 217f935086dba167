import logging
import pickle
from dataclasses import astuple
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_moons
from sklearn.utils.estimator_checks import parametrize_with_checks

from stsemi.algorithms import auto
from stsemi.algorithms.auto import AutoSelfTraining
from stsemi.algorithms.ensemble.members import SEMI_SUPERVISED, SUPERVISED

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning:stsemi")


def blobs(n_rows=200, n_labels=30, n_classes=2, n_features=4, spread=3.0, seed=0):
    rng = np.random.default_rng(seed)
    truth = np.arange(n_rows) % n_classes
    X = spread * rng.normal(size=(n_classes, n_features))[truth]
    X += rng.normal(size=X.shape)
    return X, np.where(np.arange(n_rows) < n_labels, truth, -1), truth


def fit(X, y, **parameters):
    return AutoSelfTraining(random_state=0, **parameters).fit(X, y)


@parametrize_with_checks(
    [AutoSelfTraining()],
    expected_failed_checks=lambda _: {"check_classifiers_classes": "it uses -1 as a class"},
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_fitted_attributes_agree_with_predictions():
    X, y, truth = blobs()
    y[0] = 1 - y[0]
    model = pickle.loads(pickle.dumps(fit(X, y)))
    assert model.transduction_[:30].tolist() == y[:30].tolist()
    assert model.transduction_[30:].tolist() == model.predict(X[30:]).tolist()
    assert (model.transduction_ == truth).mean() > 0.95
    assert model.confidence_ == pytest.approx([1] * 30 + [*model.predict_proba(X[30:]).max(axis=1)])
    assert model.labeled_iter_.tolist() == [0] * 30 + [1] * 170
    assert set(model.weights_) == {*SUPERVISED, *SEMI_SUPERVISED}
    assert sum(model.weights_.values()) == pytest.approx(1)


def test_unlabeled_rows_help_where_classes_are_clusters():
    X, y, truth = blobs(n_rows=600, n_labels=20, n_features=40, spread=0.4)
    model, alone = (
        AutoSelfTraining(0, semi_supervised=used).fit(X, y, audit=y >= 0) for used in (True, False)
    )
    assert (model.transduction_ == truth).mean() > (alone.transduction_ == truth).mean() + 0.03
    assert sum(model.weights_[name] for name in SEMI_SUPERVISED) > 0.5
    assert model.trust_.labeled_only == alone.trust_.model
    assert set(alone.weights_) == set(SUPERVISED)
    assert alone.unlabeled_gain_ == 0
    assert set(alone.labeled_iter_) == {0, -1}


def test_falls_back_where_clusters_mislead():
    X, _, _ = blobs(n_rows=400, n_features=10)
    X[:, 0] = np.random.default_rng(1).normal(size=400)
    truth = (X[:, 0] > 0).astype(int)
    model = fit(X, np.where(np.arange(400) < 60, truth, -1))
    assert sum(model.weights_[name] for name in SEMI_SUPERVISED) < 0.25
    assert (model.transduction_ == truth).mean() > 0.93


@pytest.mark.parametrize(
    ("scale", "semi_supervised"),
    [(2.0**-700, True), (2.0**700, True), ([2.0**-700, 1, 2.0**20, 2.0**700], False)],
)
def test_feature_scale_makes_no_difference(scale, semi_supervised):
    X, y, _ = blobs(spread=0.7)
    scaled, plain = (fit(rows, y, semi_supervised=semi_supervised) for rows in (X * scale, X))
    assert scaled.confidence_ == pytest.approx(plain.confidence_)


def test_noise_in_a_huge_unit_does_not_mislead():
    X, y, truth = blobs(seed=1)
    noise = 2.0**700 * np.random.default_rng(1).normal(size=200)
    model = fit(np.c_[X, noise], y)
    assert model.weights_["graph, unscaled"] < 0.02
    assert (model.transduction_ == truth).mean() > 0.97


def test_labels_follow_long_clusters_through_all_rows_and_reach_new_ones(monkeypatch):
    monkeypatch.setattr(auto, "MAX_UNLABELED", 20)
    X, truth = make_moons(1200, noise=0.06, random_state=0)
    # Standardized, these faint columns would drown the two that matter.
    X = np.c_[X, 0.01 * np.random.default_rng(0).normal(size=(1200, 8))]
    y = np.where(np.arange(1000) < 12, truth[:1000], -1)
    model, alone = (fit(X[:1000], y, semi_supervised=used) for used in (True, False))
    assert (model.labeled_iter_ == 1).sum() == 988
    assert model.score(X[1000:], truth[1000:]) > 0.97
    assert alone.score(X[1000:], truth[1000:]) < 0.9


def test_data_frame_with_text_dates_and_gaps():
    rng = np.random.default_rng(0)
    colour = rng.choice(["red", "blue", "green"], 150)
    frame = pd.DataFrame(
        {
            "colour": colour,
            "size": pd.Categorical(rng.choice(["s", "l", None], 150)),
            "count": pd.array([None, *rng.integers(9, size=149)], dtype="Int64"),
            "flag": pd.array([None, *(rng.random(149) < 0.5)], dtype="boolean"),
            "mixed": [1, "a", None] * 50,
            "seen": pd.to_datetime([None, *rng.integers(1000, size=149)], unit="D", utc=True),
            "empty": np.nan,
        }
    )
    before = frame.copy()
    truth = np.where(colour == "red", "stop", "go").astype(object)
    model = fit(frame, np.where(np.arange(150) < 40, truth, -1))
    assert model.transduction_.tolist() == truth.tolist()
    pd.testing.assert_frame_equal(frame, before)
    assert model.predict(frame.iloc[7:8]).tolist() == [truth[7]]
    assert np.isfinite(model.predict_proba(frame.assign(colour="unseen", count=None))).all()
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame.drop(columns="size"))
    with pytest.raises(ValueError, match="must be a DataFrame"):
        model.predict(np.zeros((1, 7)))


@pytest.mark.parametrize("distance", [50, 1e6, 1e300])
def test_far_rows_get_low_confidence(distance):
    X, y, _ = blobs()
    far = fit(X, y).predict_proba(distance * np.r_[np.eye(4), -np.eye(4)])
    assert far.sum(axis=1) == pytest.approx(1)
    assert far.max() < 0.6


def test_a_cluster_without_labels_gets_low_confidence():
    X, y, _ = blobs()
    X[150:] += 40
    model = fit(X, y)
    assert model.confidence_[150:].max() < 0.51 < 0.6 < model.confidence_[30:150].mean()
    assert np.flatnonzero(model.unreached_).tolist() == [*range(150, 200)]


def test_biased_labels_give_no_estimate_until_an_audit():
    X, _, truth = blobs(n_rows=400, spread=1.0)
    frame, audit = pd.DataFrame(X, columns=[*"abcd"]), np.arange(400) < 40
    chosen = (X[:, 2] > np.median(X[:, 2]) + 1) & ~audit
    model = fit(frame, np.where(chosen, truth, -1))
    assert model.trust_ is model.unlabeled_gain_ is None
    assert "'c' is above its median in 100% of them" in model.withheld_
    assert model.confidence_[~chosen].max() <= 2 / 3

    model.fit(frame, np.where(chosen | audit, truth, -1), audit=audit)
    accuracy = (model.transduction_ == truth)[~chosen & ~audit].mean()
    assert (model.withheld_, model.trust_.n_held_out) == (None, 40)
    assert model.trust_.model.low < accuracy < model.trust_.model.high


def chosen_by_class(separation):
    """40 labels per class, in a table whose second class is rare."""
    rows = np.arange(1000)
    truth = (rows < 120).astype(int)
    X = np.random.default_rng(0).normal(size=(1000, 3)) + np.outer(truth, [separation, 0, 0])
    return X, np.where((rows < 40) | (rows >= 960), truth, -1), truth


@pytest.mark.parametrize("balanced", [False, True])
def test_labels_chosen_by_class_do_not_set_the_class_shares(balanced):
    X, y, truth = chosen_by_class(separation=3)
    model = fit(X, y, balanced=balanced)
    share = model.evidence_.assessment.shares[1]
    assert share.low < truth[y < 0].mean() < share.high < 0.25
    accuracy = (model.transduction_ == truth)[y < 0].mean()
    assert model.trust_.model.low < accuracy < model.trust_.model.high


def test_prior_correction_predicts_an_oversampled_class_less_often():
    X, y, truth = chosen_by_class(separation=2)
    corrected, balanced = (fit(X, y, balanced=b).transduction_ for b in (False, True))
    assert (corrected == truth).mean() > (balanced == truth).mean() + 0.02


def test_a_weak_model_gives_an_estimate_only_for_labels_stated_to_be_random():
    X, y, _ = blobs(n_rows=400, n_labels=60, spread=0.1)
    model = fit(X, y)
    assert model.trust_ is None
    assert model.evidence_.assessment.withheld.code == "unknown_shares"
    assert set(model.evidence_.assessment.recall) == set(model.classes_)
    assert fit(X, y, sampling="random").trust_.n_held_out == 60


def test_suggested_labels_raise_the_upper_end():
    X, y, _ = blobs(n_rows=400, n_labels=200, spread=0.5)
    rows = np.arange(400)
    model = AutoSelfTraining(0, sampling="random").fit(X, y, suggested=(rows >= 160) & (y >= 0))
    accuracy, low, high = astuple(model.trust_.model)
    assert high - accuracy > accuracy - low + 0.05


def test_confidence_matches_accuracy():
    X, y, truth = blobs(n_rows=900, n_labels=200, n_classes=3, spread=0.8)
    model = fit(X, y, semi_supervised=False)
    accuracy = (model.transduction_ == truth)[200:].mean()
    assert accuracy < 0.9
    assert model.confidence_[200:].mean() == pytest.approx(accuracy, abs=0.05)


@pytest.mark.parametrize(
    "shape",
    [
        pytest.param({"n_labels": 2}, id="two labels"),
        pytest.param({"n_labels": 5, "n_classes": 3}, id="a class with one label"),
        pytest.param({"n_rows": 40, "n_labels": 8, "n_features": 300}, id="wide"),
        pytest.param({"n_labels": 60, "n_classes": 50, "n_features": 12}, id="50 classes"),
    ],
)
def test_scarce_labels_work_but_give_no_estimate(shape):
    X, y, truth = blobs(**shape)
    model = fit(X, y)
    assert (model.transduction_ == truth).mean() > 0.9
    assert model.trust_ is None
    assert model.withheld_.startswith("Too few labels")
    assert model.unlabeled_gain_ is None


def test_duplicates_and_constant_features():
    X = np.c_[np.arange(120) % 2, np.full(120, 0.1)]
    y = np.where(np.arange(120) < 12, np.arange(120) % 2, -1)
    model = fit(X, y)
    assert model.transduction_.tolist() == X[:, 0].tolist()
    assert model.confidence_.min() > 0.9
    assert fit(X[:, 1:], y).confidence_[12:] == pytest.approx(0.5, abs=0.1)


def test_features_without_information_give_chance_and_no_gain():
    y = blobs(n_rows=100, n_labels=20)[1]
    model = AutoSelfTraining(0).fit(np.ones((100, 1)), y, audit=y >= 0)
    assert model.trust_.labeled_only.accuracy == 0.5
    assert model.trust_.model.low < 0.5 < model.trust_.model.high
    assert model.unlabeled_gain_ == pytest.approx(0, abs=0.05)


def test_labels_too_few_to_check_the_confidence_bound_it():
    X, y, _ = blobs(n_labels=6)
    assert 0.7 < fit(X, y).confidence_[6:].max() <= 7 / 8


@pytest.mark.parametrize("kind", [Decimal, int, lambda day: date.fromordinal(730_000 + day)])
def test_numbers_and_dates_held_as_objects_keep_their_order(kind):
    days = np.random.default_rng(0).permutation(120)
    frame = pd.DataFrame({"x": [*map(kind, days[:-1].tolist()), pd.NA]}, dtype=object)
    model = fit(frame, np.where(np.arange(120) < 30, days // 60, -1))
    assert (model.predict(frame) == days // 60).mean() > 0.9


def test_large_input_is_sampled_and_predicted_in_chunks(monkeypatch, caplog):
    limits = {"MAX_UNLABELED": 50, "MAX_HELD_OUT": 20, "MAX_LABELED": 60, "CHUNK_ROWS": 128}
    for name, limit in (limits | {"MAX_NODES": 100}).items():
        monkeypatch.setattr(auto, name, limit)
    X, y, truth = blobs(n_rows=600, n_labels=300)
    X[0], y[0] = 30, 2
    with caplog.at_level(logging.INFO):
        model = fit(X, y, sampling="random")
    assert (model.labeled_iter_ == 1).sum() == 100 - 20
    assert model.trust_.n_held_out == 20
    assert (model.transduction_ == truth).mean() > 0.97
    assert model.predict(X[:1]).tolist() == [2]
    assert "predicting: 100%" in caplog.messages


def test_bad_parameter():
    with pytest.raises(TypeError, match="semi_supervised"):
        fit(*blobs()[:2], semi_supervised="no")


def test_confidence_allows_for_labels_that_are_mostly_of_one_class():
    gaps = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        truth = np.arange(900) % 3
        X = rng.normal(size=(900, 3)) + 1.8 * np.eye(3)[truth]
        y = np.where(rng.random(900) < np.where(truth == 0, 0.45, 0.025), truth, -1)
        model = fit(X, y)
        rows = (y == -1) & (model.transduction_ == 0)
        gaps.append(model.confidence_[rows].mean() - np.mean(truth[rows] == 0))
    assert max(gaps) < 0.15
