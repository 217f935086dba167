"""The relative neighborhood graph, and its cut edges: those that join rows of different labels.

Rows i and j are joined unless a third row m, a witness, has max(d(i,m), d(j,m)) < d(i,j).
The search is exact. A candidate edge is open until it is confirmed or ruled out, and then closed.
A row's nearest rows rule out nearly all its edges. The rest are tested against every row that is
near enough to be a witness.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from stsemi.arrays import Bools, Floats, Ints
from stsemi.geometry.distances import (
    TILE_COLUMNS,
    Bounds,
    Floats32,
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

#: In a table of bounds, an edge that is already confirmed or ruled out.
CLOSED = np.float32(1e38)


class Edges(NamedTuple):
    """Edges sorted by `source` (a position in `rows`), then by `target` (a row of X)."""

    source: Ints
    target: Ints
    length: Floats


def distinct_neighbors(X: Floats, rows: Ints) -> Edges:
    """Find the edges of `rows`, each with a loop to itself, where X has no duplicate rows."""
    if not len(rows):
        return Edges(rows, rows, np.empty(0))
    n_rows, n_features = X.shape
    if n_rows**2 * (len(rows) + n_features / 2) <= DIRECT_STEPS:
        distances = cdist(X, X)  # few rows: try every witness
        from_row = distances[rows]
        source, target = np.nonzero(
            np.maximum(from_row[:, :, None], distances).min(axis=1) >= from_row
        )
        return Edges(source, target, from_row[source, target])

    # Each edge is found once, from its later node. The query rows go last, from the center
    # outwards: a central row has many edges to rows that are far down its list.
    is_query = np.bincount(rows, minlength=n_rows) > 0
    order = np.lexsort((cdist(X.mean(axis=0, keepdims=True), X)[0], is_query))
    ordered = X[order]
    bounds = Bounds(ordered)
    blocks = split(np.flatnonzero(is_query[order]), max(MIN_BLOCK_ROWS, BLOCK_PAIRS // n_rows))
    found = map_blocks(
        lambda block: _search(ordered, bounds, block),
        blocks,
        pairs=len(rows) * n_rows * 10,  # a row meets about ten witnesses
        stage="neighbor graph",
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


def _search(X: Floats, bounds: Bounds, rows: Ints) -> Ints:
    """The edges from `rows`, which are sorted, to earlier rows. Each is a column of two ends.

    In each round a row takes its nearest open candidates. Each is tested against every witness,
    and is itself the witness that closes most of the candidates behind it.
    """
    found = [np.empty((2, 0), dtype=np.intp)]
    from_row = bounds.lower(rows)
    from_row[np.arange(len(rows)), rows] = CLOSED
    columns = np.arange(len(X))
    is_open = columns < rows[:, None]
    if X.size >= NARROW_FROM and len(X) > FIRST_WITNESSES:
        _prune_edges(bounds, rows, from_row, is_open)
        columns = _relevant_columns(bounds, rows, from_row, is_open)
        from_row, is_open = from_row.take(columns, axis=1), is_open.take(columns, axis=1)
    lower_from, slack = bounds.lower_to(columns), bounds.slack[columns]
    queue = np.where(is_open, from_row - slack, CLOSED)

    while (active := queue.min(axis=1, initial=CLOSED) < CLOSED).any():
        if not active.all():
            rows, from_row, queue = rows[active], from_row[active], queue[active]
        count = min(max(ROUND_PAIRS // queue.size, MIN_CANDIDATES), MAX_CANDIDATES)
        candidates, values = pop_smallest(queue, count, float(CLOSED))
        useful = (values < CLOSED).any(axis=0)
        candidates, is_open = candidates[:, useful], values[:, useful] < CLOSED
        indices = np.arange(len(rows))[:, None]
        length = from_row[indices, candidates]
        margin = bounds.slack[rows, None] + slack[candidates]
        from_witness = lower_from(columns[candidates.ravel()]).reshape(*candidates.shape, -1)

        upper = from_witness.min(axis=1)
        np.maximum(upper, length.max(axis=1, keepdims=True), out=upper)
        upper += margin.max(axis=1, keepdims=True)
        np.maximum(queue, (upper < queue) * CLOSED, out=queue)

        longer_leg = np.maximum(from_witness, from_row[:, None], out=from_witness)
        own = (indices, np.arange(candidates.shape[1]))
        longer_leg[*own, candidates] = CLOSED
        witness = longer_leg.argmin(axis=2)
        shortest = longer_leg[*own, witness]
        joined = is_open & (shortest >= length + margin)
        undecided = is_open & ~joined & (shortest + margin + slack[witness] >= length)
        if undecided.any():
            owners = undecided.nonzero()[0]
            joined[undecided], ruled_out = _test_exactly(
                X, rows[owners], columns, candidates[undecided]
            )
            # Where the bounds are too loose to close anything, this keeps the search short.
            starts = np.flatnonzero(np.diff(owners, prepend=-1))
            ruled_out = np.logical_or.reduceat(ruled_out, starts)
            queue[owners[starts]] = np.maximum(queue[owners[starts]], ruled_out * CLOSED)
        found.append(np.array([rows[joined.nonzero()[0]], columns[candidates[joined]]]))
    return np.hstack(found)


def _prune_edges(bounds: Bounds, rows: Ints, from_row: Floats32, is_open: Bools) -> None:
    """Close the edges of `rows` against which one of their nearest rows is certainly a witness."""

    def longer_leg(own: Ints, witnesses: Ints, ends: Ints | slice) -> Floats32:
        from_witness = bounds.lower(witnesses.ravel(), ends).reshape(*witnesses.shape, -1)
        near = from_row[own[:, None], witnesses, None]
        lower = np.maximum(from_witness, near, out=from_witness).min(axis=1) + bounds.slack[ends]
        return lower + (bounds.slack[rows[own]] + bounds.slack[witnesses].max(axis=1))[:, None]

    indices = np.arange(len(rows))
    nearest, _ = pop_smallest(from_row.copy(), FIRST_WITNESSES)
    for start in range(0, rows[-1], TILE_COLUMNS):
        part = slice(start, start + TILE_COLUMNS)
        is_open[:, part] &= from_row[:, part] <= longer_leg(indices, nearest, part)
    for own, lengths in enumerate(from_row):
        ends = np.flatnonzero(is_open[own])
        nearer = np.flatnonzero(lengths <= lengths[ends].max(initial=-np.inf))
        if len(nearer) > SECOND_WITNESSES:
            nearest = nearer[np.argpartition(lengths[nearer], SECOND_WITNESSES)[:SECOND_WITNESSES]]
            is_open[own, ends] = lengths[ends] <= longer_leg(indices[[own]], nearest[None], ends)[0]


def _relevant_columns(bounds: Bounds, rows: Ints, from_row: Floats32, is_open: Bools) -> Ints:
    """The ends of the open edges, and their possible witnesses: the rows that are nearer."""
    own, ends = np.divmod(np.flatnonzero(is_open), from_row.shape[1])
    longest = np.full(len(rows), -np.inf, dtype=np.float32)
    np.maximum.at(longest, own, from_row[own, ends] + bounds.slack[ends] + bounds.slack[rows[own]])
    return np.flatnonzero((from_row <= longest[:, None]).any(axis=0))


def _test_exactly(X: Floats, rows: Ints, columns: Ints, candidates: Ints) -> tuple[Bools, Bools]:
    """Whether each row is joined to its candidate, and which edges the candidate rules out."""
    ends, end = np.unique(np.concatenate([rows, columns[candidates]]), return_inverse=True)
    from_row, from_witness = cdist(X[ends], X[columns])[end].reshape(2, len(rows), -1)
    length = from_row[np.arange(len(rows)), candidates, None]
    joined = (np.maximum(from_row, from_witness) >= length).all(axis=1)
    return joined, np.maximum(length, from_witness) < from_row


def reciprocal_weights(edges: Edges) -> Floats:
    """1 / (1 + length)."""
    return 1 / (1 + edges.length)


class CutEdges:
    """The weighted edges of `rows` in the relative neighborhood graph over all of X.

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
        # Duplicate rows are one point with a count for each label, as k of them have k² edges.
        first, group = distinct_rows(X)
        n_classes = labels.max() + 1
        cells = group * n_classes + labels
        counts = np.bincount(cells, minlength=len(first) * n_classes)
        self._label_counts = counts.reshape(-1, n_classes)
        queries, self._inverse = np.unique(cells[rows], return_inverse=True)
        point, self._label = np.divmod(queries, n_classes)

        edges = distinct_neighbors(X[first], point)
        self._source, self._target, self._weight = edges.source, edges.target, weigh(edges)
        n_duplicates = self._label_counts.sum(axis=1)[edges.target]
        self._n_edges = n_duplicates - (edges.target == point[edges.source])
        self._n_cut = n_duplicates - self._label_counts[edges.target, self._label[edges.source]]

    def statistic(self, shares: Floats) -> Floats:
        """Each row's u, which is negative where neighbors agree more than by chance.

        With J the weight of the row's cut edges, and p its label's entry in `shares`:

            u = (J - (1 - p) Σw) / sqrt(p (1 - p) Σw²)

        Where p = 1 no edge can be cut, J is just what is expected, and u is 0.
        """
        p = shares[self._label]
        excess = self._sum(self._weight * (self._n_cut - (1 - p[self._source]) * self._n_edges))
        spread = np.sqrt(p * (1 - p) * self._sum(self._weight**2 * self._n_edges))
        return np.divide(excess, spread, out=np.zeros(len(p)), where=spread > 0)[self._inverse]

    def cut_share(self) -> Floats:
        """Return J / Σw for each row."""
        cut, whole = (self._sum(self._weight * n) for n in (self._n_cut, self._n_edges))
        return (cut / whole)[self._inverse]

    def strongest_other_label(self) -> Ints:
        """The label to which most of each row's J leads."""
        weights = np.column_stack(
            [self._sum(self._weight * n[self._target]) for n in self._label_counts.T]
        )
        weights[np.arange(len(weights)), self._label] = -1
        return weights.argmax(axis=1)[self._inverse]

    def _sum(self, by_edge: Floats) -> Floats:
        return np.bincount(self._source, by_edge).astype(float)
