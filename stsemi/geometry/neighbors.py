"""Each row's exact nearest neighbours, in linear memory.

The vote of nearest neighbours, without scikit-learn's per-call overhead.

Balls around the centres of classes, and around single rows.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from stsemi.arrays import Bools, Floats, Ints
from stsemi.geometry.distances import (
    Bounds,
    check_measurable,
    distinct_rows,
    map_blocks,
    split,
    tile_distances,
)

#: Up to this many coordinate differences, exact distances are quicker than bounds.
DIRECT_WORK = 1_000_000
BLOCK_PAIRS = 2**17


def nearest_rows(reference: Floats, k: int, queries: Floats | None = None) -> tuple[Ints, Floats]:
    """Give each query's `k` nearest rows of `reference` and their distances, as (queries, k).

    The nearest comes first, and equal distances go by row order. Without `queries`, it is each
    row's `k` nearest other rows. The distances are those of `cdist`, to the bit.
    """
    available = len(reference) - (queries is None)
    if not 0 <= k <= available:
        raise ValueError(f"Cannot find {k} nearest neighbours among {available} rows.")
    if queries is not None:
        return _nearest(reference, k, queries)
    rows, distances = _nearest(reference, k + 1, reference)
    others = rows != np.arange(len(rows))[:, None]
    others[others.all(axis=1), -1] = False  # its earlier copies kept the row off its own list
    return rows[others].reshape(len(rows), k), distances[others].reshape(len(rows), k)


def pop_smallest(table: NDArray, count: int, spent: float = np.inf) -> tuple[Ints, NDArray]:
    """Overwrite each row's `count` smallest entries with `spent`. Give their columns and values."""
    starts = np.arange(0, table.size, table.shape[1])
    columns = np.empty((count, len(table)), dtype=np.intp)
    values = np.empty(columns.shape, dtype=table.dtype)
    for turn in range(count):
        smallest = starts + table.argmin(axis=1, out=columns[turn])
        values[turn] = table.take(smallest)
        table.put(smallest, spent)
    return columns.T, values.T


def _nearest(reference: Floats, k: int, queries: Floats) -> tuple[Ints, Floats]:
    if not (k and len(queries)):
        return np.empty((len(queries), k), dtype=np.intp), np.empty((len(queries), k))
    check_measurable(reference, queries)
    if queries.size * len(reference) <= DIRECT_WORK:
        return pop_smallest(cdist(queries, reference), k)

    X = np.asarray(reference if queries is reference else np.vstack([reference, queries]), float)
    columns = _first_copies(reference, k)
    bounds = Bounds(X)
    lower_from = bounds.lower_to(columns)
    depth = max(1, len(columns) // (8 * k + 128))
    width = len(columns) // depth
    slack = bounds.slack[columns[: depth * width]].reshape(depth, width).max(axis=0)

    def search(block: Ints) -> tuple[Ints, Floats]:
        lower = lower_from(block)
        # The k-th smallest of some groups' minima is at least the k-th smallest of all.
        upper = lower[:, : depth * width].reshape(-1, depth, width).min(axis=1) + slack
        reach = pop_smallest(upper, k)[1][:, -1] + bounds.slack[block]
        cells = np.flatnonzero(lower <= reach[:, None])
        down, across = np.divmod(cells, len(columns))
        starts = np.searchsorted(down, np.arange(len(block)))
        place = np.arange(len(cells)) - starts[down]
        shortlists = np.full((len(block), place.max() + 1), np.inf)
        shortlists[down, place] = tile_distances(X, block, columns, cells)
        places, distances = pop_smallest(shortlists, k)
        return columns[across[starts[:, None] + places]], distances

    # A product with many features is only quick for many rows at once.
    size = max(BLOCK_PAIRS // len(columns), min(32 + X.shape[1] // 4, 256))
    blocks = split(np.arange(len(X) - len(queries), len(X)), size)
    found = map_blocks(search, blocks, pairs=len(queries) * len(columns), stage="nearest rows")
    rows, distances = zip(*found, strict=True)
    return np.concatenate(rows), np.concatenate(distances)


def _first_copies(X: Floats, count: int) -> Ints:
    """Give the rows that have fewer than `count` copies before them."""
    group = distinct_rows(X)[1]
    order = np.argsort(group, kind="stable")
    before = np.arange(len(X)) - np.searchsorted(group[order], group[order])
    return np.sort(order[before < count])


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


_BLOCK_PAIRS = 2**19
#: A row on a ball's surface is inside, however its distance was rounded.
_ROUNDING_BALLS = 1 + 1e-9


def in_stable_balls(X: Floats, labels: Ints, queries: Floats) -> Bools:
    """Whether each query is in each class's ball, of shape (queries, classes).

    A ball lies around its class's mean and reaches half way to the nearest other mean, so no two
    overlap. Every class must have a row.
    """
    check_measurable(X, queries)
    centres = np.array([X[labels == code].mean(axis=0) for code in range(labels.max() + 1)])
    gaps = cdist(centres, centres)
    np.fill_diagonal(gaps, np.inf)
    return cdist(queries, centres) <= gaps.min(axis=1) / 2 * _ROUNDING_BALLS


def count_in_balls(X: Floats, labels: Ints, queries: Floats, scales: Floats) -> Ints:
    """Each class's rows in balls around each query, of shape (scales, queries, classes).

    The radii are `scales` times the query's mean distance to `X`. Every class must have a row.
    """
    check_measurable(X, queries)
    order = np.argsort(labels)
    starts = np.searchsorted(labels[order], np.arange(labels.max() + 1))
    # Products lose small distances far from the origin, so it is moved among the rows.
    origin = np.median(X[:: max(1, len(X) // 32)], axis=0)
    rows = X[order] - origin
    norms = np.einsum("ij,ij->i", rows, rows)
    step = max(16, _BLOCK_PAIRS // len(X))

    def count(start: int) -> Ints:
        block = queries[start : start + step] - origin
        table = (-2 * block) @ rows.T
        table += norms
        table += np.einsum("ij,ij->i", block, block)[:, None]
        np.sqrt(table.clip(min=0, out=table), out=table)
        mean = table.mean(axis=1, keepdims=True) * _ROUNDING_BALLS
        return np.array(
            [np.add.reduceat(table <= scale * mean, starts, 1, np.int32) for scale in scales]
        )

    blocks, pairs = range(0, len(queries), step), len(X) * len(queries)
    return np.hstack(list(map_blocks(count, blocks, pairs=pairs, stage="balls")))
