"""Cut edges: does a row's label agree with its graph neighbours'?

The exact relative neighbourhood graph, for some rows at a time.

Rows i and j are joined unless a third row m, a witness, has max(d(i,m), d(j,m)) < d(i,j).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from stsemi.arrays import Bools, Floats, Ints
from stsemi.geometry.distances import (
    TILE_COLUMNS,
    Bounds,
    Singles,
    check_measurable,
    distinct_rows,
    map_blocks,
    paired_distances,
    split,
)
from stsemi.geometry.neighbors import pop_smallest

DIRECT_STEPS = 500_000
BLOCK_PAIRS = 2**17
MIN_BLOCK_ROWS = 16
#: From this many values in X on, it pays to narrow the search first.
NARROW_FROM = 40_000
#: How many of a row's nearest rows are tried against all its edges, then against those left.
FIRST_WITNESSES = 8
SECOND_WITNESSES = 64
ROUND_PAIRS = 2**16
MIN_CANDIDATES = 4
MAX_CANDIDATES = 16

#: In a table of bounds, an edge that needs no further look.
CLOSED = np.float32(1e38)


class Edges(NamedTuple):
    """Edges sorted by `source` (a position in `rows`), then by `target` (a row of X)."""

    source: Ints
    target: Ints
    length: Floats


def distinct_neighbours(X: Floats, rows: Ints) -> Edges:
    """Find the edges of `rows`, each with a loop to itself, where X has no equal rows."""
    if not len(rows):
        return Edges(rows, rows, np.empty(0))
    n_rows, n_features = X.shape
    if n_rows**2 * (len(rows) + n_features / 2) <= DIRECT_STEPS:
        return _try_every_witness(X, rows)

    # Each edge is sought once, from its later end. The asked rows go last, from the centre
    # outwards: a central row has many edges to rows that are far down its list.
    is_asked = np.bincount(rows, minlength=n_rows) > 0
    order = np.lexsort((cdist(X.mean(axis=0, keepdims=True), X)[0], is_asked))
    ordered = X[order]
    bounds = Bounds(ordered)
    blocks = split(np.flatnonzero(is_asked[order]), max(MIN_BLOCK_ROWS, BLOCK_PAIRS // n_rows))
    found = map_blocks(
        lambda block: _search(ordered, bounds, block),
        blocks,
        pairs=len(rows) * n_rows * 10,  # a row meets about ten witnesses
        stage="neighbour graph",
    )
    later, earlier = order[np.hstack(list(found))]
    cells = np.concatenate([later * n_rows + earlier, earlier * n_rows + later])
    source, target = _cells_of(rows, np.union1d(cells, rows * (n_rows + 1)), n_rows)
    return Edges(source, target, paired_distances(X, rows[source], target))


def _cells_of(rows: Ints, cells: Ints, width: int) -> tuple[Ints, Ints]:
    """Of the sorted flat `cells` of a table, give those in `rows`, by position and column."""
    starts, stops = np.searchsorted(cells, [rows * width, (rows + 1) * width])
    source = np.repeat(np.arange(len(rows)), stops - starts)
    shift = stops - np.cumsum(stops - starts)
    return source, cells[np.arange(len(source)) + shift[source]] % width


def _try_every_witness(X: Floats, rows: Ints) -> Edges:
    distances = cdist(X, X)
    away = distances[rows]
    source, target = np.nonzero(np.maximum(away[:, :, None], distances).min(axis=1) >= away)
    return Edges(source, target, away[source, target])


def _search(X: Floats, bounds: Bounds, rows: Ints) -> Ints:
    """Give the edges from `rows`, which ascend, to earlier rows. Each is a column of two ends.

    In each round a row takes its nearest open candidates. Each is tested against every witness,
    and is itself the witness that closes most of the candidates behind it.
    """
    found = [np.empty((2, 0), dtype=np.intp)]
    away = bounds.lower(rows)
    away[np.arange(len(rows)), rows] = CLOSED
    columns = np.arange(len(X))
    is_open = columns < rows[:, None]
    if X.size >= NARROW_FROM and len(X) > FIRST_WITNESSES:
        _close_most(bounds, rows, away, is_open)
        columns = _within_reach(bounds, rows, away, is_open)
        away, is_open = away.take(columns, axis=1), is_open.take(columns, axis=1)
    lower_from, slack = bounds.lower_to(columns), bounds.slack[columns]
    queue = np.where(is_open, away - slack, CLOSED)

    while (going := queue.min(axis=1, initial=CLOSED) < CLOSED).any():
        if not going.all():
            rows, away, queue = rows[going], away[going], queue[going]
        count = min(max(ROUND_PAIRS // queue.size, MIN_CANDIDATES), MAX_CANDIDATES)
        candidates, is_open = _pop_nearest(queue, count)
        each = np.arange(len(rows))[:, None]
        length = away[each, candidates]
        margin = bounds.slack[rows, None] + slack[candidates]
        onward = lower_from(columns[candidates.ravel()]).reshape(*candidates.shape, -1)

        reach = onward.min(axis=1)
        np.maximum(reach, length.max(axis=1, keepdims=True), out=reach)
        reach += margin.max(axis=1, keepdims=True)
        np.maximum(queue, (reach < queue) * CLOSED, out=queue)

        detour = np.maximum(onward, away[:, None], out=onward)
        own = (each, np.arange(candidates.shape[1]))
        detour[*own, candidates] = CLOSED
        witness = detour.argmin(axis=2)
        shortest = detour[*own, witness]
        joined = is_open & (shortest >= length + margin)
        unsure = is_open & ~joined & (shortest + margin + slack[witness] >= length)
        if unsure.any():
            asking = unsure.nonzero()[0]
            joined[unsure], shadowed = _test_exactly(X, rows[asking], columns, candidates[unsure])
            # Where the bounds are too loose to close anything, this keeps the search short.
            starts = np.flatnonzero(np.diff(asking, prepend=-1))
            shadowed = np.logical_or.reduceat(shadowed, starts)
            queue[asking[starts]] = np.maximum(queue[asking[starts]], shadowed * CLOSED)
        found.append(np.array([rows[joined.nonzero()[0]], columns[candidates[joined]]]))
    return np.hstack(found)


def _close_most(bounds: Bounds, rows: Ints, away: Singles, is_open: Bools) -> None:
    """Close the edges of `rows` against which one of their nearest rows is surely a witness."""

    def detour(own: Ints, witnesses: Ints, ends: Ints | slice) -> Singles:
        onward = bounds.lower(witnesses.ravel(), ends).reshape(*witnesses.shape, -1)
        near = away[own[:, None], witnesses, None]
        lower = np.maximum(onward, near, out=onward).min(axis=1) + bounds.slack[ends]
        return lower + (bounds.slack[rows[own]] + bounds.slack[witnesses].max(axis=1))[:, None]

    each = np.arange(len(rows))
    nearest, _ = pop_smallest(away.copy(), FIRST_WITNESSES)
    for start in range(0, rows[-1], TILE_COLUMNS):
        part = slice(start, start + TILE_COLUMNS)
        is_open[:, part] &= away[:, part] <= detour(each, nearest, part)
    for own, lengths in enumerate(away):
        ends = np.flatnonzero(is_open[own])
        nearer = np.flatnonzero(lengths <= lengths[ends].max(initial=-np.inf))
        if len(nearer) > SECOND_WITNESSES:
            nearest = nearer[np.argpartition(lengths[nearer], SECOND_WITNESSES)[:SECOND_WITNESSES]]
            is_open[own, ends] = lengths[ends] <= detour(each[[own]], nearest[None], ends)[0]


def _within_reach(bounds: Bounds, rows: Ints, away: Singles, is_open: Bools) -> Ints:
    """Give the ends of the open edges, and their possible witnesses: the rows that are nearer."""
    own, ends = np.divmod(np.flatnonzero(is_open), away.shape[1])
    longest = np.full(len(rows), -np.inf, dtype=np.float32)
    np.maximum.at(longest, own, away[own, ends] + bounds.slack[ends] + bounds.slack[rows[own]])
    return np.flatnonzero((away <= longest[:, None]).any(axis=0))


def _pop_nearest(queue: Singles, count: int) -> tuple[Ints, Bools]:
    """Close each row's `count` smallest entries. Give their columns, and which were open."""
    columns, values = pop_smallest(queue, count, float(CLOSED))
    is_open = values < CLOSED
    useful = is_open.any(axis=0)
    return columns[:, useful], is_open[:, useful]


def _test_exactly(X: Floats, rows: Ints, columns: Ints, candidates: Ints) -> tuple[Bools, Bools]:
    """Say whether each row is joined to its candidate, and which edges the candidate rules out."""
    ends, end = np.unique(np.concatenate([rows, columns[candidates]]), return_inverse=True)
    away, onward = cdist(X[ends], X[columns])[end].reshape(2, len(rows), -1)
    length = away[np.arange(len(rows)), candidates, None]
    joined = (np.maximum(away, onward) >= length).all(axis=1)
    return joined, np.maximum(length, onward) < away


def reciprocal_weights(edges: Edges) -> Floats:
    """1 / (1 + length)."""
    return 1 / (1 + edges.length)


def gaussian_weights(edges: Edges) -> Floats:
    """exp(-D / 2), with D an edge's length over that of its row's longest (or 1, if that is 0)."""
    longest = np.zeros(edges.source.max(initial=-1) + 1)
    np.maximum.at(longest, edges.source, edges.length)
    return np.exp(-0.5 * edges.length / np.where(longest > 0, longest, 1)[edges.source])


class CutEdges:
    """The weighted edges of `rows` in the relative neighbourhood graph over all of X.

    An edge is cut if it leads to another label. `labels` are codes from 0 up.
    """

    def __init__(
        self,
        X: Floats,
        labels: Ints,
        rows: Ints,
        weigh: Callable[[Edges], Floats] = reciprocal_weights,
    ):
        check_measurable(X)
        # Equal rows are one point with a count for each label: k copies would have k² edges.
        first, group = distinct_rows(X)
        n_classes = labels.max() + 1
        cells = group * n_classes + labels
        self._copies = np.bincount(cells, minlength=len(first) * n_classes).reshape(-1, n_classes)
        asked, self._asked_as = np.unique(cells[rows], return_inverse=True)
        point, self._label = np.divmod(asked, n_classes)

        edges = distinct_neighbours(X[first], point)
        self._source, self._target, self._weight = edges.source, edges.target, weigh(edges)
        copies = self._copies.sum(axis=1)[edges.target]
        self._n_edges = copies - (edges.target == point[edges.source])
        self._n_cut = copies - self._copies[edges.target, self._label[edges.source]]

    def statistic(self, shares: Floats) -> Floats:
        """Give each row's u, which is negative where neighbours agree more than by chance.

        With J the weight of the row's cut edges, and p its label's entry in `shares`:

            u = (J - (1 - p) Σw) / sqrt(p (1 - p) Σw²)

        Where p = 1 no edge can be cut, J is just what is expected, and u is 0.
        """
        p = shares[self._label]
        excess = self._sum(self._weight * (self._n_cut - (1 - p[self._source]) * self._n_edges))
        spread = np.sqrt(p * (1 - p) * self._sum(self._weight**2 * self._n_edges))
        return np.divide(excess, spread, out=np.zeros(len(p)), where=spread > 0)[self._asked_as]

    def cut_share(self) -> Floats:
        """Give J / Σw for each row."""
        cut, whole = (self._sum(self._weight * n) for n in (self._n_cut, self._n_edges))
        return (cut / whole)[self._asked_as]

    def rivals(self) -> Ints:
        """Give the label to which most of each row's J leads."""
        pull = np.column_stack([self._sum(self._weight * n[self._target]) for n in self._copies.T])
        pull[np.arange(len(pull)), self._label] = -1
        return pull.argmax(axis=1)[self._asked_as]

    def _sum(self, by_edge: Floats) -> Floats:
        return np.bincount(self._source, by_edge).astype(float)


def cut_edge_statistic(X: Floats, labels: Ints, rows: Ints) -> Floats:
    """Give Liu's u for each of `rows`: with Gaussian weights, and the labels' shares of X."""
    return CutEdges(X, labels, rows, gaussian_weights).statistic(np.bincount(labels) / len(X))
