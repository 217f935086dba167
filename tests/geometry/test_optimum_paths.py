"""The optimum-path forest, against all-pairs minimax paths."""

from unittest.mock import patch

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist

from stsemi.algorithms import st_opf
from stsemi.algorithms.st_opf import optimum_path_forest


@st.composite
def rooted_grids(draw):
    n = draw(st.integers(1, 25))
    shape = (n, draw(st.integers(1, 3)))
    X = draw(arrays(np.float64, shape, elements=st.integers(-3, 3), fill=st.nothing()))
    return X, np.isin(np.arange(n), draw(st.lists(st.integers(0, n - 1), min_size=1, max_size=4)))


@given(rooted_grids(), st.sampled_from([0, 1e8]))
def test_every_row_hangs_on_a_best_path(case, offset):
    X, roots = case
    step = best = cdist(X, X)
    for via in range(len(X)):
        best = np.minimum(best, np.maximum(best[:, [via]], best[via]))

    parent, cost = optimum_path_forest(X + offset, roots)
    assert np.array_equal(cost, best[roots].min(axis=0))
    assert np.array_equal(parent == -1, roots)
    for row in range(len(X)):
        node, steps = row, [0.0]
        while not roots[node]:
            assert len(steps) <= len(X), "a cycle"
            steps.append(step[node, parent[node]])
            node = parent[node]
        assert max(steps) == cost[row]


@settings(max_examples=10)
@given(
    seed=st.integers(0, 10**6), n_features=st.sampled_from([1, 3, 40]), n_roots=st.integers(1, 9)
)
def test_it_is_the_forest_of_all_exact_distances(awkward, seed, n_features, n_roots):
    X, roots = awkward(seed, 60, n_features), np.arange(60) % (60 // n_roots) == 1
    parent, cost, waiting = np.full(60, -1), np.where(roots, 0, np.inf), list(range(60))
    while waiting:
        waiting.remove(row := min(waiting, key=cost.__getitem__))
        offer = np.maximum(cdist(X[[row]], X)[0], cost[row])
        parent[offer < cost], cost = row, np.minimum(offer, cost)
    with patch.object(st_opf, "REFRESH_ROWS", 7):
        assert np.array_equal(optimum_path_forest(X, roots), (parent, cost))


def test_the_first_settled_of_equal_predecessors_wins():
    # All three rows cost 5. They are nearer to each other than to the root, but that saves nothing.
    X = np.array([[0.0, 0], [5, 0], [4, 3], [3, 4]])
    forest = optimum_path_forest(X, np.array([True, False, False, False]))
    assert forest.parent.tolist() == [-1, 0, 0, 0]

    between = optimum_path_forest(np.array([[2.0], [1], [0]]), np.array([True, False, True]))
    assert between.parent.tolist() == [-1, 0, -1]
