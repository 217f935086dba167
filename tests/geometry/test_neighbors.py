from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from stsemi.errors import InputError
from stsemi.geometry import neighbors
from stsemi.geometry.neighbors import nearest_rows


def test_equal_distances_go_by_row_order_and_a_row_is_not_its_own_neighbor():
    X = np.array([[0.0], [2], [1], [1], [5]])
    rows, distances = nearest_rows(X, 2)
    assert rows.tolist() == [[2, 3], [2, 3], [3, 0], [2, 0], [1, 2]]
    assert distances.tolist() == [[1, 1], [1, 1], [0, 1], [0, 1], [3, 4]]


@settings(max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    size=st.sampled_from([2, 30, 400]),
    width=st.sampled_from([1, 3, 40]),
    whole=st.booleans(),
    offset=st.sampled_from([0, 1e3, 1e8, 1e15]),
    far_share=st.sampled_from([0.02, 0.5, 1]),
    unit=st.sampled_from([1e-160, 0.1, 1, 1e100]),
    k=st.sampled_from([1, 3, 20, 400]),
    own=st.booleans(),
    direct=st.sampled_from([0, 0, 10**9]),
)
def test_it_is_brute_force(seed, size, width, whole, offset, far_share, unit, k, own, direct):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(size + 20, width))
    X = unit * ((X.round() if whole else X) + offset * (rng.random((len(X), 1)) < far_share))
    reference, k = X[:size], min(k, size - own)
    table = cdist(reference if own else X[-40:], reference)
    if own:
        np.fill_diagonal(table, np.inf)
    with mock.patch.multiple(neighbors, DIRECT_WORK=direct, BLOCK_PAIRS=2**14):
        rows, distances = nearest_rows(reference, k, None if own else X[-40:])
    assert np.array_equal(rows, table.argsort(axis=1, kind="stable")[:, :k])
    assert np.array_equal(distances, np.sort(table, axis=1)[:, :k])


def test_no_queries_and_no_neighbors_give_empty_tables():
    X = np.eye(3)
    assert nearest_rows(X, 2, X[:0])[0].shape == (0, 2)
    assert nearest_rows(X[:1], 0)[1].shape == (1, 0)


def test_it_refuses_too_few_rows_and_values_too_large():
    with pytest.raises(ValueError, match="3 nearest neighbors among 2 rows"):
        nearest_rows(np.eye(3), 3)
    with pytest.raises(InputError, match="too large"):
        nearest_rows(1e200 * np.eye(3), 1)
