import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

from stsemi import KNN
from stsemi.geometry.neighbors import nearest_vote


def test_nearest_vote_is_knns():
    X, y = make_blobs(700, cluster_std=5, random_state=0)
    expected = KNN(3).fit(X[:300], y[:300]).predict(X)
    assert np.array_equal(nearest_vote(X[:300], y[:300], X, 3), expected)


@settings(max_examples=60)
@given(
    st.integers(0, 10**6),
    st.sampled_from([4, 30, 400]),
    st.sampled_from([1, 3, 30]),
    st.sampled_from([0, 1e3, 1e8]),
    st.sampled_from([1e-160, 0.1, 1, 1e100]),
    st.integers(1, 4),
)
def test_equal_distances_go_to_the_first_row_and_tied_votes_to_the_nearest(
    seed, size, width, offset, unit, k
):
    rng = np.random.default_rng(seed)
    X, y = unit * (rng.integers(0, 5, (size + 300, width)) + offset), rng.integers(3, size=size)
    nearest = cdist(X, X[:size]).argsort(axis=1, kind="stable")[:, :k]
    expected = [max(labels, key=labels.count) for labels in y[nearest].tolist()]
    assert nearest_vote(X[:size], y, X, k).tolist() == expected
