import doctest
import logging
import tracemalloc
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist, pdist
from threadpoolctl import threadpool_limits

from stsemi import density_peaks
from stsemi.geometry import density, distances


def brute_cutoff(X, percent):
    pairs = np.sort(pdist(X))
    if not pairs.any():
        return 0.0
    return pairs[max(1, len(pairs) * round(percent * 10) // 1000) - 1] or pairs[pairs > 0][0]


def assert_is_brute_force(tree, X, radius):
    distances = cdist(X, X)
    rho = ((distances < radius) & ~np.eye(len(X), dtype=bool)).sum(axis=1)
    ranked = sorted(range(len(X)), key=lambda row: (-rho[row], row))
    parent, delta = np.full(len(X), -1), distances.max(axis=1)
    for rank, row in enumerate(ranked[1:], start=1):
        above = np.sort(ranked[:rank])
        parent[row] = above[distances[row, above].argmin()]
        delta[row] = distances[row, parent[row]]
    assert tree.cutoff == radius
    assert_array_equal(tree.rho, rho)
    assert_array_equal(tree.parent, parent)
    assert_array_equal(tree.delta, delta)


def test_tree_worked_on_paper():
    # The ten distances are 1 1 1 2 4 5 5 6 6 7, and 40% of the way up is the fourth.
    # Rows 0 and 2 are exactly 2 apart, so they do not count each other.
    tree = density_peaks([[0], [1], [2], [6], [7]], percent=40)
    assert tree.cutoff == 2
    assert tree.rho.tolist() == [1, 2, 1, 1, 1]
    assert tree.parent.tolist() == [1, -1, 1, 2, 3]
    assert tree.delta.tolist() == [1, 6, 1, 4, 1]


def test_equal_distances_go_to_the_earlier_row_not_the_denser():
    # The cutoff falls on 0 and moves up to 5. Row 5 is 5 from rows 0 to 4.
    tree = density_peaks([[0], [0], [10], [10], [10], [5]])
    assert tree.cutoff == 5
    assert tree.rho.tolist() == [1, 1, 2, 2, 2, 0]
    assert tree.parent.tolist() == [2, 0, -1, 2, 2, 0]


def test_percent_is_read_as_a_decimal():
    X = np.random.default_rng(0).normal(size=(125, 2))
    assert 7750 * 32.8 / 100 < 2542
    assert density_peaks(X, 32.8).cutoff == np.sort(pdist(X))[2542 - 1]


@pytest.mark.parametrize("n_rows", [1, 2, 600])
def test_identical_rows_hang_from_the_first(n_rows):
    tree = density_peaks(np.ones((n_rows, 3)))
    assert tree.cutoff == 0
    assert tree.parent.tolist() == [-1] + [0] * (n_rows - 1)
    assert not tree.rho.any()
    assert not tree.delta.any()


@pytest.mark.parametrize("spatial", [False, True])
@settings(max_examples=12)
@given(
    seed=st.integers(0, 10**6),
    n_rows=st.integers(2, 90),
    n_features=st.sampled_from([1, 2, 3, 9]),
    percent=st.sampled_from([0.1, 2, 10, 50, 100]),
    deviations=st.sampled_from([0.01, 4]),  # the first makes the bracket miss
)
def test_tiny_tiles_equal_brute_force(
    awkward, spatial, seed, n_rows, n_features, percent, deviations
):
    X = awkward(seed, n_rows, n_features)
    with (
        patch.multiple(distances, TILE_ROWS=9, TILE_COLUMNS=25),
        patch.multiple(density, TILE_ROWS=9, TILE_COLUMNS=25),
        patch.multiple(density, DIRECT_ROWS=0, BRACKET_DEVIATIONS=deviations),
        patch.multiple(density, SHORTLIST=4),
    ):
        tree = density.build_tree(distances.Pairs(X, spatial=spatial), percent)
    assert_is_brute_force(tree, X, brute_cutoff(X, percent))


@pytest.mark.parametrize(
    ("n_rows", "n_features", "percent"), [(150, 4, 2), (700, 12, 2), (600, 2, 99)]
)
def test_default_settings_equal_brute_force(awkward, n_rows, n_features, percent):
    X = awkward(1, n_rows, n_features)
    assert_is_brute_force(density_peaks(X, percent), X, brute_cutoff(X, percent))


def test_a_sampled_cutoff_is_close_and_repeatable_and_the_rest_is_exact(monkeypatch):
    monkeypatch.setattr(density, "EXACT_ROWS", 500)
    X = np.random.default_rng(0).normal(size=(600, 3))
    tree = density_peaks(X)
    assert (pdist(X) < tree.cutoff).mean() == pytest.approx(0.02, rel=0.03)
    assert_is_brute_force(tree, X, density_peaks(X).cutoff)


@pytest.mark.parametrize("n_features", [2, 8])
def test_threads_change_nothing_and_progress_is_logged(monkeypatch, caplog, n_features):
    monkeypatch.setattr(distances, "THREADS_FROM", 0)
    monkeypatch.setattr(distances, "PROGRESS_FROM", 0)
    monkeypatch.setattr(density, "SPATIAL_ROWS", 0)
    X = np.random.default_rng(0).integers(30, size=(900, n_features)) + 1e8
    with threadpool_limits(2), caplog.at_level(logging.INFO):
        tree = density_peaks(X)
    assert_is_brute_force(tree, X, brute_cutoff(X, 2))
    assert {"cutoff: 100%", "density: 100%", "parents: 100%"} <= set(caplog.messages)


def test_heavy_ties_need_no_table_of_all_pairs():
    X = np.eye(6)[np.random.default_rng(0).integers(6, size=6000)]
    tracemalloc.start()
    with threadpool_limits(1):
        tree = density_peaks(X, percent=50)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(tree.rho, X @ X.sum(axis=0) - 1)
    assert peak < 8 * len(X) ** 2 / 8


def test_frames_integers_and_read_only_arrays_give_the_same_tree():
    X = np.random.default_rng(0).integers(200, size=(50, 3)).astype(float)
    X.flags.writeable = False
    for form in (X, pd.DataFrame(X), X.astype(np.uint8), X.astype(np.float32), X.tolist()):
        assert_is_brute_force(density_peaks(form), X, brute_cutoff(X, 2))


@pytest.mark.parametrize(
    ("X", "percent", "message"),
    [
        ([[0.0], [np.nan]], 2, "NaN"),
        ([[0.0], [np.inf]], 2, "infinity"),
        ([[0.0], [-1e200]], 2, "too large"),
        (np.empty((0, 3)), 2, "0 sample"),
        ([1, 2, 3], 2, "2D"),
        *[([[0], [1]], percent, "percent") for percent in (0, -1, 101, np.nan, "2", None, True)],
    ],
)
def test_bad_input_is_named(X, percent, message):
    with pytest.raises(ValueError, match=message):
        density_peaks(X, percent)


def test_the_docstring_example_runs():
    failed, attempted = doctest.testmod(density)
    assert attempted
    assert not failed
