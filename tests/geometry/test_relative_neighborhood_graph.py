import tracemalloc
from math import exp, sqrt
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from stsemi.algorithms.st_dp_cew import cut_edge_statistic
from stsemi.geometry import cut_edges
from stsemi.geometry.cut_edges import distinct_neighbors


def brute_edges(X, rows):
    d = cdist(X, X)
    return [
        (position, j, d[i, j])
        for position, i in enumerate(rows)
        for j in range(len(X))
        if j != i and not (np.maximum(d[i], d[j]) < d[i, j]).any()
    ]


def brute_statistic(edges, labels, rows):
    for position, row in enumerate(rows):
        p = np.mean(labels == labels[row])
        if p == 1:
            yield 0
            continue
        targets, lengths = zip(*[edge[1:] for edge in edges if edge[0] == position], strict=True)
        w = np.exp(-np.array(lengths) / (max(lengths) or 1) / 2)
        cut = w[labels[list(targets)] != labels[row]].sum()
        yield (cut - (1 - p) * w.sum()) / sqrt(p * (1 - p) * (w**2).sum())


def edge_list(X, rows):
    edges = zip(*distinct_neighbors(np.array(X, float), np.array(rows, int)), strict=True)
    return [(source, target, length) for source, target, length in edges if target != rows[source]]


def assert_is_brute_force(X, rows, labels):
    points, point = np.unique(X, axis=0, return_inverse=True)
    assert edge_list(points, point[rows]) == brute_edges(points, point[rows])
    expected = list(brute_statistic(brute_edges(X, rows), labels, rows))
    assert_allclose(cut_edge_statistic(X, labels, rows), expected, atol=1e-10)


def test_graph_worked_on_paper():
    # A 3 × 4 rectangle keeps its sides: each diagonal has the other corners as witnesses.
    corners = [[0, 0], [3, 0], [3, 4], [0, 4]]
    assert edge_list(corners, [2, 0]) == [(0, 1, 4), (0, 3, 3), (1, 1, 3), (1, 3, 4)]


def test_a_witness_must_be_strictly_closer():
    assert edge_list([[0, 0], [5, 0], [3, 4]], [0]) == [(0, 1, 5), (0, 2, 5)]


def test_duplicates_are_joined_and_share_their_edges():
    # Row 1 has an edge of length 0 to its copy, and a cut one to each row at 1; p = 3/5.
    X, labels, far = np.array([[0.0], [0], [1], [1], [2]]), np.array([0, 0, 1, 1, 0]), exp(-1 / 2)
    expected = (2 * far - 0.4 * (1 + 2 * far)) / sqrt(0.24 * (1 + 2 * far**2))
    assert_allclose(cut_edge_statistic(X, labels, np.array([1])), expected)


def test_statistic_worked_on_paper():
    # Row 1 has an edge of length 1 to its own label and one of length 2 to the other; p = 2/5.
    # Row 4 has one edge, to its own label; p = 3/5.
    X, labels = np.array([[0.0], [1], [3], [4], [9]]), np.array([0, 0, 1, 1, 1])
    short, long = exp(-1 / 4), exp(-1 / 2)
    expected = [
        (long - 0.6 * (short + long)) / sqrt(0.24 * (short**2 + long**2)),
        -0.4 / sqrt(0.24),
    ]
    assert_allclose(cut_edge_statistic(X, labels, np.array([1, 4])), expected)


@pytest.mark.parametrize("n_rows", [1, 3])
def test_one_label_throughout_gives_zero(n_rows):
    rows = np.arange(n_rows)
    assert (
        cut_edge_statistic(rows[:, None] * 1.0, np.ones(n_rows, int), rows).tolist() == [0] * n_rows
    )


def test_no_rows_give_nothing():
    X, none = np.eye(3), np.array([], dtype=int)
    assert edge_list(X, none) == []
    assert cut_edge_statistic(X, np.arange(3), none).shape == (0,)


@pytest.mark.parametrize(("direct_steps", "narrow_from"), [(0, 0), (0, 10**9), (10**9, 0)])
@settings(max_examples=15)
@given(
    seed=st.integers(0, 10**6),
    n_rows=st.integers(1, 70),
    n_features=st.sampled_from([1, 2, 3, 12]),
    round_pairs=st.sampled_from([0, 10**6]),
)
def test_every_path_equals_brute_force(
    awkward, direct_steps, narrow_from, seed, n_rows, n_features, round_pairs
):
    random = np.random.default_rng(seed)
    rows, labels = random.integers(n_rows, size=12), random.integers(3, size=n_rows)
    with patch.multiple(
        cut_edges,
        DIRECT_STEPS=direct_steps,
        BLOCK_PAIRS=300,
        MIN_BLOCK_ROWS=4,
        ROUND_PAIRS=round_pairs,
        NARROW_FROM=narrow_from,
        FIRST_WITNESSES=2,
        SECOND_WITNESSES=5,
        TILE_COLUMNS=32,
    ):
        assert_is_brute_force(awkward(seed, n_rows, n_features), rows, labels)


def test_default_settings_equal_brute_force(awkward):
    assert_is_brute_force(awkward(2, 400, 6), np.arange(0, 400, 10), np.arange(400) % 3)


def test_many_features_equal_brute_force(awkward):
    assert_is_brute_force(awkward(3, 150, 300), np.arange(0, 150, 10), np.arange(150) % 3)


def test_many_duplicates_need_little_memory():
    rows = np.arange(20_000)
    tracemalloc.start()
    u = cut_edge_statistic((rows % 2)[:, None] * 1.0, rows % 2, rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # Each row has 9,999 edges of weight 1 to its copies, and 10,000 cut ones to the other point.
    cut = 10_000 * exp(-1 / 2)
    assert_allclose(u, (cut - (9_999 + cut) / 2) / sqrt((9_999 + 10_000 * exp(-1)) / 4))
    assert peak < 10e6
