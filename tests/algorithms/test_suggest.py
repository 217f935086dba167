import numpy as np
import pandas as pd
import pytest

from stsemi.algorithms import suggest
from stsemi.algorithms.auto import AutoSelfTraining
from stsemi.algorithms.st_dp import STDP
from stsemi.algorithms.suggest import suggest_rows

CLUSTER = np.arange(160) % 4
NOISE = np.random.default_rng(0).normal(size=(160, 2))
X = pd.DataFrame(20 * np.c_[CLUSTER % 2, CLUSTER // 2] + NOISE, index=np.arange(160)[::-1])
Y = np.where((CLUSTER < 2) & (np.arange(160) < 24), CLUSTER, -1)


@pytest.fixture(scope="module")
def model():
    return AutoSelfTraining(random_state=0).fit(X, Y)


def test_the_first_picks_cover_the_clusters_without_labels(model):
    assert set(CLUSTER[suggest_rows(model, X, 2)]) == {2, 3}


def test_skipped_rows_are_not_picked(model):
    assert 2 not in CLUSTER[suggest_rows(model, X, 20, skip=CLUSTER == 2)]


def test_lone_outliers_are_not_picked_first():
    rows = np.random.default_rng(0).normal(size=(300, 4)) + np.arange(300)[:, None] % 2
    rows[-4:] += 80 * np.eye(4)
    model = AutoSelfTraining(0).fit(rows, np.where(np.arange(300) < 20, np.arange(300) % 2, -1))
    assert suggest_rows(model, rows, 5).max() < 296


def test_a_large_input_is_sampled(model, monkeypatch):
    monkeypatch.setattr(suggest, "MAX_CANDIDATES", 30)
    picked = suggest_rows(model, X, 100)
    assert len(set(picked)) == 30
    assert (Y[picked] == -1).all()


@pytest.mark.parametrize("n_given", [2, 7, 8])
def test_each_unlabeled_row_comes_once_even_among_duplicates(n_given):
    codes = np.arange(8) % 2
    model = AutoSelfTraining(0).fit(codes[:, None], np.where(np.arange(8) < n_given, codes, -1))
    assert sorted(suggest_rows(model, codes[:, None], 20)) == list(range(n_given, 8))


def test_bad_input(model):
    with pytest.raises(TypeError, match="must be an AutoSelfTraining"):
        suggest_rows(STDP(), X, 3)
    with pytest.raises(ValueError, match="between 1 and 1000"):
        suggest_rows(model, X, 0)
    with pytest.raises(ValueError, match="inconsistent numbers"):
        suggest_rows(model, X[:50], 3)
