import logging
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr
from threadpoolctl import threadpool_limits

from stsemi import STDE, STDP, STDPCEW, STDPNF, STDPSEG, density_peaks
from stsemi.geometry import approximate, density, distances, neighbors


def approximate_tree(X, percent=2.0, *, sample=300, probes=8):
    """Use the shortcuts of large data on few rows."""
    with (
        patch.multiple(density, EXACT_ROWS=0, SAMPLED_ROWS=sample, SAMPLED_PAIRS=5000),
        patch.object(density, "_CLUSTER_SEARCH_BLOCK", 400),
        patch.object(approximate, "PROBES", probes),
    ):
        return density_peaks(X, percent, approximate=True)


def assert_same(tree, other):
    for name in ("cutoff", "rho", "parent", "delta"):
        assert_array_equal(getattr(tree, name), getattr(other, name))


def normal(rows, features=6):
    return np.random.default_rng(0).normal(size=(rows, features))


@settings(max_examples=60, deadline=None)
@given(
    seed=st.integers(0, 1000),
    shape=st.tuples(st.integers(1, 80), st.integers(1, 4)),
    values=st.sampled_from([1, 2, 4, 1000]),
    scale=st.sampled_from([1e-170, 1.0, 1e140]),
    percent=st.sampled_from([2.0, 50.0, 100.0, "auto"]),
    sample=st.sampled_from([1, 10]),
)
def test_the_result_is_always_one_tree(seed, shape, values, scale, percent, sample):
    X = np.random.default_rng(seed).integers(values, size=shape) * scale
    tree = approximate_tree(X, percent, sample=sample, probes=1)
    root, *others = ranked = np.argsort(-tree.rho, kind="stable")
    rank = np.argsort(ranked)
    assert np.flatnonzero(tree.parent < 0).tolist() == [root]
    assert (rank[tree.parent[others]] < rank[others]).all()
    assert_array_equal(tree.delta[others], cdist(X, X)[others, tree.parent[others]])


@pytest.mark.parametrize("percent", [10.0, "auto"])
@pytest.mark.parametrize(
    "X", [normal(300), normal(300, 3).round(), normal(300) + 1e8 * np.eye(300, 6)]
)
def test_with_every_row_and_cluster_the_tree_is_exact(X, percent):
    assert_same(approximate_tree(X, percent, probes=300), density_peaks(X, percent))


@pytest.mark.parametrize("percent", [10.0, "auto"])
def test_densities_and_links_are_close_to_the_exact_ones(percent):
    X = normal(2000)
    tree, exact = approximate_tree(X, percent, sample=500), density_peaks(X, percent)
    assert 0.9 < spearmanr(tree.rho, exact.rho).statistic < 0.999
    assert tree.rho.mean() == pytest.approx(exact.rho.mean(), rel=0.15)
    shortest = density.find_parents(distances.Pairs(X, spatial=False), tree.rho)[1]
    assert 1 < tree.delta.sum() / shortest.sum() < 1.02


@pytest.mark.parametrize("percent", [2.0, "auto"])
def test_threads_change_nothing_and_progress_is_logged(monkeypatch, caplog, percent):
    monkeypatch.setattr(distances, "THREADS_FROM", 0)
    monkeypatch.setattr(distances, "PROGRESS_FROM", 0)
    X = normal(1000).round()
    with threadpool_limits(1):
        alone = approximate_tree(X, percent)
    with threadpool_limits(2), caplog.at_level(logging.INFO):
        assert_same(approximate_tree(X, percent), alone)
    assert {"density: 100%", "parents: 100%"} <= set(caplog.messages)


def test_small_data_get_the_exact_tree(monkeypatch):
    monkeypatch.setattr(density, "SAMPLED_ROWS", 10)
    monkeypatch.setattr(approximate, "PROBES", 1)
    assert_same(density_peaks(normal(200), approximate=True), density_peaks(normal(200)))


def test_only_a_long_exact_run_suggests_the_option(monkeypatch, caplog):
    monkeypatch.setattr(density, "SLOW_ROWS", 50)
    density_peaks(normal(49))
    density_peaks(normal(50), approximate=True)
    assert not caplog.messages
    monkeypatch.setattr(distances, "PROGRESS_FROM", 0)
    with caplog.at_level(logging.INFO):
        density_peaks(normal(50))
    assert "much faster with approximate=True" in caplog.text
    assert "density (approximate=True is faster): 100%" in caplog.messages


@pytest.mark.parametrize("method", [STDP, STDPCEW, STDE, STDPNF, STDPSEG])
def test_every_variant_uses_the_approximate_tree(monkeypatch, method):
    monkeypatch.setattr(density, "EXACT_ROWS", 0)
    monkeypatch.setattr(density, "SAMPLED_ROWS", 30)
    monkeypatch.setattr(approximate, "PROBES", 1)
    X = normal(100)
    parent = density_peaks(X, approximate=True).parent
    assert_array_equal(method(approximate=True).tree(X), parent)
    assert (method().tree(X) != parent).any()


def test_the_option_must_be_a_boolean():
    with pytest.raises(TypeError, match="approximate"):
        density_peaks([[0], [1]], approximate="no")
    with pytest.raises(TypeError, match="approximate"):
        STDP(approximate="no").fit([[0], [1]], [0, 1])


@pytest.mark.parametrize(
    ("method", "stage"),
    [
        (STDE, "differential evolution: 100%"),
        (STDE, f"generation 2 of {STDE().generations}: 100%"),
        (STDPNF, "nearest rows: 100%"),
    ],
)
def test_slow_variants_log_progress_within_a_round(monkeypatch, caplog, method, stage):
    monkeypatch.setattr(distances, "PROGRESS_FROM", 0)
    monkeypatch.setattr(neighbors, "DIRECT_WORK", 0)
    y = np.where(np.arange(500) < 50, np.arange(500) % 2, -1)
    with caplog.at_level(logging.INFO):
        method(random_state=0).fit(normal(500), y)
    first_round = next(i for i, text in enumerate(caplog.messages) if text.startswith("round 1:"))
    assert stage in caplog.messages[:first_round]
