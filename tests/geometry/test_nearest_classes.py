import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from stsemi.algorithms.snnrce import ClassDistances, joins_another_class

cases = given(seed=st.integers(0, 10**6), n_features=st.sampled_from([1, 2, 3, 12]))


@settings(max_examples=12)
@cases
def test_edges_to_another_class_equal_brute_force(awkward, seed, n_features):
    random = np.random.default_rng(seed)
    reference, queries = np.split(awkward(seed, 70, n_features), [30])
    labels = (reference[:, 0] > np.median(reference[:, 0])) + 2 * (random.random(30) < 0.1)
    away, between = cdist(queries, reference), cdist(reference, reference)
    own = labels[away.argmin(axis=1)]
    edges = np.maximum(away[:, None], between).min(axis=2) >= away
    expected = (edges & (labels != own[:, None])).any(axis=1)
    assert np.array_equal(joins_another_class(reference, labels, queries, own), expected)


@settings(max_examples=5)
@cases
def test_class_distances_stay_exact(awkward, seed, n_features):
    X = awkward(seed, 60, n_features)
    labels = np.arange(60) % 3
    distances = ClassDistances(X[:6], labels[:6], X[6:])
    for joined in range(8, 20, 2):
        distances.add(np.arange(joined - 8, joined - 6), labels[joined - 2 : joined])
        away = cdist(X[:joined], X[joined:])
        assert np.array_equal(
            distances.table[:, joined - 6 :], [away[c::3].min(0) for c in range(3)]
        )
        assert not distances.table[:, : joined - 6].any()
