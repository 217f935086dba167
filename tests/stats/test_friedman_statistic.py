from itertools import permutations, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from stsemi.files import PUBLISHED
from stsemi.stats import friedman as friedman_module
from stsemi.stats.friedman import friedman, friedman_permutation, nemenyi_distance
from stsemi.stats.ties import mean, rank_blocks

TEXTBOOK = Path(__file__).parents[3] / "shared/files/stats"


def tables(blocks, methods):
    shapes = st.tuples(st.integers(*blocks), st.integers(*methods))
    return arrays(float, shapes, elements=st.integers(0, 5), fill=st.nothing())


@given(tables((2, 12), (3, 6)))
def test_agrees_with_scipy(scores):
    assume(np.ptp(scores, axis=1).any())
    ours, theirs = friedman(rank_blocks(scores)), stats.friedmanchisquare(*scores.T)
    assert ours.chi2 == pytest.approx(theirs.statistic, abs=1e-9)
    assert ours.p_value == pytest.approx(theirs.pvalue, abs=1e-6)


@given(tables((2, 6), (2, 5)), st.sampled_from([1e-14, 0.1, 1e9]))
def test_ranks_ignore_the_unit_and_rounding_noise(scores, unit):
    noisy = scores * unit
    noisy[:, 0] = np.where(noisy[:, 0] > 0, np.nextafter(noisy[:, 0], np.inf), 0)
    assert rank_blocks(noisy).tolist() == stats.rankdata(-scores, axis=1).tolist()


def test_one_huge_score_does_not_tie_the_rest():
    assert rank_blocks(np.array([[1e15, 0.5, 0.6]])).tolist() == [[1, 3, 2]]


def test_a_mean_that_cancels_is_zero():
    assert mean(np.array([0.1, 0.2, -0.3])) == 0


@pytest.mark.parametrize("tie_correction", [True, False])
def test_all_tied(tie_correction):
    ranks = rank_blocks(np.full((5, 3), 0.7))
    test = friedman(ranks, tie_correction=tie_correction)
    assert (test.chi2, test.p_value, test.f, test.f_p_value) == (0, 1, 0, 1)
    assert friedman_permutation(ranks).p_value == 1


def test_blocks_in_full_agreement_have_no_infinite_f():
    test = friedman(rank_blocks(np.tile([3.0, 2, 1], (4, 1))))
    assert test.f is None
    assert test.f_p_value == pytest.approx(6**-3)


@settings(max_examples=25)
@given(tables((2, 4), (2, 3)))
def test_permutation_p_counts_every_shuffle(scores):
    ranks = rank_blocks(scores)
    shuffles = np.array(list(product(*(permutations(block) for block in ranks))))
    expected = ((shuffles.sum(axis=1) ** 2).sum(axis=1) >= (ranks.sum(axis=0) ** 2).sum()).mean()
    found = friedman_permutation(ranks)
    assert found.exact
    assert found.p_value == pytest.approx(expected)


def test_sampled_p_is_near_the_exact_one_in_any_order(monkeypatch):
    ranks = rank_blocks(np.random.default_rng(3).integers(0, 6, (7, 4)) + np.arange(4.0))
    exact = friedman_permutation(ranks)
    monkeypatch.setattr(friedman_module, "_ENUMERATION_LIMIT", 0)
    sampled = friedman_permutation(ranks)
    assert (exact.exact, sampled.exact) == (True, False)
    assert sampled.p_value == pytest.approx(exact.p_value, abs=0.005)
    assert friedman_permutation(ranks[::-1, ::-1]) == sampled


def test_wus_folds_give_table_7_but_for_two_p_values():
    folds = pd.read_csv(PUBLISHED / "wu2018_folds.csv").set_index(["dataset", "classifier"])
    other_p = {}
    columns = pd.read_csv(PUBLISHED / "wu2018_table7.csv").groupby(["dataset", "classifier"])
    for key, printed in columns:
        scores = folds[folds.index == key].pivot(index="fold", columns="algorithm")["accuracy"]
        ranks = rank_blocks(scores[printed["algorithm"]].to_numpy())
        assert 5 - ranks.mean(axis=0) == pytest.approx(printed["mean_rank"].to_numpy())
        if (p_value := round(friedman(ranks).p_value, 3)) != printed["p_value"].iloc[0]:
            other_p[key] = p_value
    assert len(columns) == 12
    assert other_p == {("gauss50", "svm"): 0.003, ("waveform", "knn"): 0.067}


@pytest.mark.skipif(not TEXTBOOK.is_dir(), reason="the published score tables are not shipped")
@pytest.mark.parametrize(
    ("name", "mean_ranks", "plain", "corrected", "f"),
    [
        ("garcia2008", [2.1, 3.25, 2.2, 4.333, 3.117], 39.647, 39.913, 14.309),
        ("garcia2010", [1.771, 2.479, 2.479, 3.271], 16.225, 16.361, 6.691),
        ("demsar2006", [3.143, 2.0, 2.893, 1.964], 9.279, 10.228, 3.686),
    ],
)
def test_published_statistics(name, mean_ranks, plain, corrected, f):
    scores = pd.read_csv(TEXTBOOK / f"{name}.csv", index_col=0)
    if name == "demsar2006":
        scores.loc["voting", "C4.5+cf"] = 0.9751  # printed as a tie, but ranked apart
    ranks = rank_blocks(scores.to_numpy())
    assert ranks.mean(axis=0) == pytest.approx(mean_ranks, abs=1e-3)
    assert friedman(ranks).chi2 == pytest.approx(corrected, abs=1e-3)
    uncorrected = friedman(ranks, tie_correction=False)
    assert (uncorrected.chi2, uncorrected.f) == pytest.approx((plain, f), abs=1e-3)


def test_published_critical_differences():
    assert nemenyi_distance(30, 5, 0.05) == pytest.approx(1.114, abs=1e-3)
    assert nemenyi_distance(14, 4, 0.05) == pytest.approx(1.25, abs=5e-3)
