"""Natural neighbors, against their definition."""

from math import dist
from unittest.mock import patch

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from stsemi.algorithms import st_dp_nf
from stsemi.algorithms.st_dp_nf import natural_neighbors

# A small grid, so that ties and duplicates are the rule.
GRIDS = arrays(
    np.float64,
    st.tuples(st.integers(1, 30), st.integers(1, 3)),
    elements=st.integers(-3, 3),
    fill=st.nothing(),
)


def by_definition(X):
    rows = [tuple(row) for row in X]
    nodes = list(dict.fromkeys(rows))
    ranked = {a: sorted(nodes, key=lambda b: round(dist(a, b), 9))[1:] for a in nodes}
    k, lonely = 0, [len(nodes)]
    while k < len(nodes) - 1:
        k += 1
        lonely.append(sum(all(a not in ranked[b][:k] for b in nodes) for a in nodes))
        if k > 2 and lonely[-1] == lonely[-2]:
            break
    return k, [[a == b or (a in ranked[b][:k] and b in ranked[a][:k]) for b in rows] for a in rows]


def between_rows(X):
    k, node, links = natural_neighbors(X)
    return k, links.toarray()[np.ix_(node, node)].tolist()


@given(GRIDS, st.sampled_from([0, 1e8]))
def test_matches_the_definition(X, offset):
    assert between_rows(X + offset) == by_definition(X)


def test_a_deepened_search_changes_nothing():
    X = np.random.default_rng(0).integers(0, 4, (80, 12)).astype(float)
    with patch.object(st_dp_nf, "_FIRST_DEPTH", 1):
        k, links = between_rows(X)
    assert k > 4
    assert (k, links) == by_definition(X)


def test_an_outlier_has_no_neighbors():
    # 7 is first picked at k = 1, by 50. Nobody picks 50, so nobody is new at k = 3.
    k, _, links = natural_neighbors(np.array([[0.0], [1], [3], [7], [50]]))
    assert k == 3
    assert links.toarray().tolist() == [[1, 1, 1, 1, 0]] * 4 + [[0, 0, 0, 0, 1]]


def test_duplicates_of_a_row_take_no_room():
    assert natural_neighbors(np.repeat([[0.0], [-0.0], [1]], 1000, axis=0)).links.shape == (2, 2)
