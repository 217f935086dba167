"""The vote of nearest neighbours, without scikit-learn's per-call overhead."""

import numpy as np

from stsemi.arrays import Bools, Floats, Ints
from stsemi.geometry.nearest import nearest_rows

_CASTING_VOTE = 1e-9
#: Probabilities this close are equal: sums over the classes round differently in another order.
_ROUNDING = 1e-12


def nearest_vote(reference: Floats, labels: Ints, queries: Floats, k: int) -> Ints:
    """The commonest label of each query's `k` nearest rows, a draw going to the nearest."""
    voters, _ = nearest_rows(reference, k, queries)
    return winners(labels[voters.T], labels.max() + 1)


def winners(votes: Ints, n_classes: int) -> Ints:
    """The commonest class in each column of `votes`. A draw goes to the tied class voted first."""
    columns = np.arange(votes.shape[1])
    support = tally(votes, n_classes)[columns, votes]
    return votes[support.argmax(axis=0), columns]


def vote_shares(votes: Ints, n_classes: int) -> Floats:
    """Each class's share of each column of `votes`. The largest is that of the `winners`."""
    counts = tally(votes, n_classes).astype(float)
    drawn = (counts == counts.max(axis=1, keepdims=True)).sum(axis=1) > 1
    counts[drawn, winners(votes[:, drawn], n_classes)] += _CASTING_VOTE
    return counts / (len(votes) + _CASTING_VOTE * drawn[:, None])


def ballots(votes: Ints, n_classes: int) -> Bools:
    """Whether each vote is for each class, along a new last axis."""
    return votes[..., None] == np.arange(n_classes)


def tally(votes: Ints, n_classes: int) -> Ints:
    """How often each column of `votes` holds each class, of shape (columns, classes)."""
    size = n_classes * votes.shape[1]
    cells = votes + np.arange(0, size, n_classes)
    return np.bincount(cells.ravel(), minlength=size).reshape(-1, n_classes)


def break_ties(probabilities: Floats, order: Ints) -> Floats:
    """Where classes tie for the highest probability, put the earliest in `order` slightly ahead."""
    tied = probabilities >= probabilities.max(axis=1, keepdims=True) - _ROUNDING
    rows = np.flatnonzero(tied.sum(axis=1) > 1)
    adjusted = probabilities.copy()
    adjusted[rows, order[tied[rows][:, order].argmax(axis=1)]] += _CASTING_VOTE
    adjusted[rows] /= 1 + _CASTING_VOTE
    return adjusted
