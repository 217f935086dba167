import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator

from stsemi.algorithms.st_dp import STDP
from stsemi.algorithms.trust import cross_validated_trust


class Memorizer(BaseEstimator):
    """Repeats any label that it was shown. Otherwise answers whether it saw unlabeled rows."""

    def fit(self, X, y):
        self.shown_ = {row[0]: label for row, label in zip(X, y, strict=True) if label != -1}
        self.guess_ = int((y == -1).any())
        return self

    def predict(self, X):
        return [self.shown_.get(row[0], self.guess_) for row in X]


X = np.random.default_rng(0).normal(size=(200, 1))
ROWS = np.arange(200)


def test_labels_are_hidden_and_labeled_only_sees_no_unlabeled_row():
    y = np.where(ROWS < 20, ROWS % 4 == 0, -1)
    trust = cross_validated_trust(Memorizer(), X, y, random_state=0, sampling="random")
    assert trust.model.accuracy == 0.25
    assert trust.labeled_only.accuracy == trust.majority.accuracy == 0.75
    assert trust.n_held_out == 20


def test_a_held_out_row_is_not_predicted_from_its_duplicate():
    y, rows = np.where(ROWS < 20, ROWS % 4 == 0, -1), np.r_[:20, :200]
    trust = cross_validated_trust(Memorizer(), X[rows], y[rows], random_state=0, sampling="random")
    assert (trust.model.accuracy, trust.n_held_out) == (0.25, 20)


def test_chosen_labels_give_no_estimate_without_an_audit(caplog):
    table, truth = pd.DataFrame({"size": X[:, 0]}), (ROWS % 4 == 0).astype(int)
    chosen, audit = (X[:, 0] > 1) & (ROWS >= 20), ROWS < 20
    assert cross_validated_trust(STDP(), table, np.where(chosen, truth, -1), 0) is None
    assert "'size' is above its median in 100% of them" in caplog.text
    trust = cross_validated_trust(
        STDP(), table, np.where(chosen | audit, truth, -1), 0, audit=audit
    )
    assert (trust.n_held_out, trust.majority.accuracy) == (20, 0.75)


def test_a_data_frame_text_labels_and_a_class_with_one_label():
    x = np.r_[:6, 20:25, 40.0, :6, 20:26] + X[:24, 0] / 9
    table = pd.DataFrame({"x": x}, index=np.arange(24)[::-1])[:20]
    y = ["a"] * 6 + ["b"] * 5 + ["c"] + [-1] * 8
    assert cross_validated_trust(
        STDP(), table, y, 0, sampling="random"
    ).model.accuracy == pytest.approx(11 / 12)


@pytest.mark.parametrize("y", [[0, 1] * 4 + [-1] * 4, [*range(11), 0]])
def test_too_few_labels(y):
    assert cross_validated_trust(STDP(), np.arange(12)[:, None], y) is None


@pytest.mark.parametrize("separation", [0, 5])
def test_labels_chosen_by_class_give_an_estimate_only_if_the_model_is_good(separation, caplog):
    truth = (ROWS < 40).astype(int)
    y = np.where((ROWS >= 15) & (ROWS < 185), -1, truth)
    trust = cross_validated_trust(STDP(), X + separation * truth[:, None], y, 0)
    if separation:
        assert trust.majority.accuracy == pytest.approx(1 - 25 / 170, abs=0.06)
    else:
        assert trust is None
        assert "how common each class is" in caplog.text
