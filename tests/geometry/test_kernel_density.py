import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from scipy.stats import rankdata

from stsemi import STDP, density_peaks
from stsemi.geometry.density import kernel_ranks


def log_density(X):
    """Over the other rows, by direct differences."""
    X = X[:, np.ptp(X, axis=0) > 0]
    (n, p), X = X.shape, (X - X[0]) / np.ptp(X, axis=0)
    Z = X / X.std(axis=0, ddof=1) / (4 / (p + 2) / n) ** (1 / (p + 4))
    return logsumexp(-cdist(Z, Z, "sqeuclidean") / 2, b=1 - np.eye(n), axis=1)


def test_tree_worked_on_paper():
    # The variance is 38.8 / 4 and the bandwidth (4 / 15)^(1/5) = 0.768 deviations, so a row at
    # distance d adds exp(-d² / 11.43): .916 .705 .247 .112 .043 .014 at 1, 2, 4, 5, 6 and 7.
    # The sums over the other rows are 1.68, 1.99, 1.98, 1.32 and 1.09.
    tree = density_peaks([[0], [1], [2], [6], [7]], percent="auto")
    assert tree.cutoff == pytest.approx(0.768, abs=1e-3)
    assert tree.rho.tolist() == [2, 4, 3, 1, 0]
    assert tree.parent.tolist() == [1, -1, 1, 2, 3]
    assert tree.delta.tolist() == [1, 6, 1, 4, 1]


@settings(max_examples=10, deadline=None)
@given(seed=st.integers(0, 999), n_rows=st.integers(40, 150), n_features=st.integers(2, 12))
def test_ranks_follow_the_formula(awkward, seed, n_rows, n_features):
    X = awkward(seed, n_rows, n_features)
    ranks, expected = kernel_ranks(X)[1], log_density(X)
    assert (ranks[:, None] > ranks)[expected[:, None] > expected + 1e-6].all()
    assert (ranks[:, None] == ranks)[(X[:, None] == X).all(axis=2)].all()


def test_units_origins_and_constant_columns_change_nothing():
    X = np.random.default_rng(0).integers(6, size=(200, 3)) * 1.0
    rounding = np.resize([0.3, 0.1 + 0.2], 200)
    other = np.c_[X * [1e-200, -2.54, 1e100] + [0, 1e6, 0], np.zeros(200), rounding]
    assert kernel_ranks(other)[0] == kernel_ranks(X)[0]
    assert_array_equal(kernel_ranks(other)[1], kernel_ranks(X)[1])


@pytest.mark.parametrize("copies", [1, 2])
def test_densities_differ_where_every_kernel_underflows(copies):
    X = np.random.default_rng(0).normal(size=(60, 1024))
    expected = log_density(X)
    assert not np.exp(expected).any()
    ranks = kernel_ranks(X.repeat(copies, axis=0))[1][::copies]
    assert len(set(ranks)) > 50  # two rows that are each other's nearest can tie
    assert np.corrcoef(ranks, rankdata(expected))[0, 1] > 0.999


@pytest.mark.parametrize("n_rows", [1, 4])
def test_equal_rows_point_to_the_first(n_rows):
    tree = density_peaks(np.ones((n_rows, 2)), "auto")
    assert (tree.cutoff, tree.rho.tolist()) == (0, [0] * n_rows)
    assert tree.parent.tolist() == [-1] + [0] * (n_rows - 1)


def test_memory_is_linear():
    X = np.random.default_rng(0).normal(size=(1900, 3))
    tracemalloc.start()
    kernel_ranks(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) ** 2


def test_st_dp_walks_that_tree():
    # The tree worked on paper: from the rows at 0 and 7, the waves are at {1, 6} and then {2}.
    X, y = [[2], [1], [0], [6], [7]], [-1, -1, 0, -1, 1]
    assert STDP(percent="auto").fit(X, y).labeled_iter_.tolist() == [2, 1, 0, 1, 0]
    assert STDP().tree(np.array(X, float)).tolist() != density_peaks(X, "auto").parent.tolist()
