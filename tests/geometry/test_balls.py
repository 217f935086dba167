"""Balls around classes and rows, against direct distances."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from stsemi import InputError
from stsemi.algorithms.ebsa import in_stable_balls
from stsemi.algorithms.sttsc import count_in_balls

SCALES = np.array([1.25, 1, 0.75])


def counted_directly(X, labels, queries):
    distances = cdist(queries, X)
    radii = SCALES[:, None, None] * distances.mean(axis=1, keepdims=True)
    return (distances <= radii + 1e-11).astype(int) @ np.eye(labels.max() + 1, dtype=int)[labels]


@given(st.integers(0, 999), st.integers(3, 30), st.integers(1, 4), st.sampled_from([0, 1e9]))
def test_counts_on_a_lattice_with_equal_rows_and_far_from_the_origin(seed, size, width, offset):
    rng = np.random.default_rng(seed)
    X, queries = rng.integers(0, 4, (2, size, width)) + float(offset)
    labels = rng.permutation(size) % 3
    counts = count_in_balls(X, labels, queries, SCALES)
    assert np.array_equal(counts, counted_directly(X, labels, queries))


def test_counts_over_several_blocks():
    X, queries = np.random.default_rng(0).normal(size=(2, 1000, 3))
    labels = np.arange(1000) % 2
    counts = count_in_balls(X, labels, queries, SCALES)
    assert np.array_equal(counts, counted_directly(X, labels, queries))


def test_values_whose_squares_overflow_are_refused():
    data = np.array([[0.0], [1]]), np.array([0, 1]), np.array([[1e200]])
    with pytest.raises(InputError, match="too large"):
        in_stable_balls(*data)
    with pytest.raises(InputError, match="too large"):
        count_in_balls(*data, SCALES)


def test_a_stable_ball_reaches_half_way_to_the_nearest_mean():
    # The means are 0, 4 and 20, so the radii are 2, 2 and 8.
    X, queries = np.array([[-1.0], [1], [4], [20]]), np.array([[-3.0], [2], [7], [12], [28]])
    inside = in_stable_balls(X, np.array([0, 0, 1, 2]), queries)
    assert [np.flatnonzero(row).tolist() for row in inside] == [[], [0, 1], [], [2], [2]]
