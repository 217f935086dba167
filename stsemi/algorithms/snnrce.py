"""Self-training of the nearest-neighbour rule, with cut edges (Wang, Xu, Zhao and Hua 2010).

The classes around unlabeled rows: those they would be joined to, and how far each one is.
"""

from math import ceil
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stsemi.algorithms.base import (
    Labels,
    Round,
    SemiSupervisedClassifier,
    check_share,
    given_rounds,
)
from stsemi.algorithms.knn import KNN
from stsemi.arrays import Bools, Floats, Ints
from stsemi.geometry.cut_edges import CLOSED, CutEdges
from stsemi.geometry.distances import (
    Bounds,
    map_blocks,
    paired_distances,
    report_progress,
    split,
    tile_distances,
)
from stsemi.geometry.neighbors import nearest_rows
from stsemi.labels import UNLABELED, class_order

BLOCK_PAIRS = 2**17


def joins_another_class(reference: Floats, labels: Ints, queries: Floats, own: Ints) -> Bools:
    """Say whether each query has an edge to a row whose label is not its `own`.

    The graph is the relative neighbourhood graph over `reference` and that one query.
    """
    X, columns = np.vstack([reference, queries]), np.arange(len(reference))
    bounds = Bounds(X)
    lower_from, slack = bounds.lower_to(columns), bounds.slack

    def search(block: Ints) -> Bools:
        joined = np.zeros(len(block), dtype=bool)
        rows, away = block + len(reference), lower_from(block + len(reference))
        queue = np.maximum(away, (labels == own[block, None]) * CLOSED)
        while (going := queue.min(axis=1) < CLOSED).any():
            rows, away, queue = rows[going], away[going], queue[going]
            each, ends = np.arange(len(rows)), queue.argmin(axis=1)
            # The best witness against the nearest open edge closes all that it surely rules out.
            detour = np.maximum(away, lower_from(ends))
            best = detour.argmin(axis=1)
            reach = lower_from(best) + slack[columns]
            np.maximum(reach, (away[each, best] + slack[rows])[:, None], out=reach)
            reach += slack[best, None]
            np.maximum(queue, (reach < away) * CLOSED, out=queue)

            # If the edge itself is still open, exact distances decide.
            stands = queue[each, ends] < CLOSED
            longest = np.where(stands, away[each, ends] + slack[rows] + slack[ends], -np.inf)
            asking, witness = np.divmod(np.flatnonzero(detour <= longest[:, None]), len(reference))
            legs = [paired_distances(X, side[asking], witness) for side in (rows, ends)]
            stands[asking[np.maximum(*legs) < paired_distances(X, rows, ends)[asking]]] = False
            joined[rows[stands] - len(reference) - block[0]] = True
            queue[each, ends] = queue[stands] = CLOSED
        return joined

    blocks = split(np.arange(len(queries)), max(16, BLOCK_PAIRS // len(reference)))
    pairs = 10 * len(queries) * len(reference)  # a query takes about ten products
    return np.concatenate(list(map_blocks(search, blocks, pairs=pairs, stage="neighbour graph")))


class ClassDistances:
    """Each query's distance to the nearest row of each class, while queries join the classes.

    `table` is exact, of shape (classes, queries), and 0 for a query that has joined.
    """

    def __init__(self, reference: Floats, labels: Ints, queries: Floats):
        classes = (reference[labels == label] for label in range(labels.max() + 1))
        self.table = np.array([nearest_rows(rows, 1, queries)[1][:, 0] for rows in classes])
        self._queries, self._columns = queries, np.arange(len(queries))
        self._bounds = Bounds(queries)
        self._lower_from = self._bounds.lower_to(self._columns)
        self._limits = self._bounds.squared(self.table)

    def join(self, rows: Ints, labels: Ints) -> Ints:
        """Put these queries in these classes, at most one in each. Give the columns it touches."""
        self.table[:, rows] = self._limits[:, rows] = 0
        cells = np.flatnonzero(self._lower_from(rows) <= self._limits[labels])
        exact = tile_distances(self._queries, rows, self._columns, cells)
        place, columns = np.divmod(cells, len(self._columns))
        touched = labels[place], columns
        self.table[touched] = np.minimum(self.table[touched], exact)
        self._limits[touched] = self._bounds.squared(self.table[touched])
        return columns


class SNNRCE(SemiSupervisedClassifier):
    """One nearest neighbour, self-trained between two steps on the relative neighbourhood graph.

    1. A row whose edges to the given rows all lead to one class takes that class.
    2. In each turn, every class takes the row that is most surely its own. There are as many
       turns as the rarest class's share of the rows that step 1 left.
    3. A pseudo-label with an unusually large share of cut edges changes to the class that most of
       them lead to.

    Parameters
    ----------
    alpha : float, default=0.1
        In step 3, a share is unusual if it lies more than z standard deviations above the mean of
        L, where z is the normal quantile at 1 - alpha / 2.

    Attributes
    ----------
    estimator_ : KNN
        The nearest-neighbour rule on the final L.
    classes_ : ndarray of shape (n_classes,)
        The classes among the labeled rows.
    transduction_ : ndarray of shape (n_samples,)
        Each training row's given label, else its pseudo-label, else the final prediction.
    labeled_iter_ : ndarray of shape (n_samples,)
        The step, 1 or 2, in which each row joined L: 0 if given, -1 if it is not in L.

    Notes
    -----
    Only the paper's abstract was at hand. This follows the R package ssc, except that in step 2 a
    class takes only rows that are nearer to it than to any other, and step 3 changes its rows all
    at once. That step is skipped if step 1 leaves no row. Its test is relative, so it can flip the
    two ends of the only edge between classes that lie well apart.

    References
    ----------
    Y. Wang, X. Xu, H. Zhao and Z. Hua, "Semi-supervised learning based on nearest neighbor rule
    and cut edges", Knowledge-Based Systems 23 (2010) 547-554, doi:10.1016/j.knosys.2010.03.012.

    Examples
    --------
    >>> from stsemi import SNNRCE
    >>> model = SNNRCE().fit([[0], [1], [2], [10], [11], [12]], [-1, 0, -1, -1, 1, -1])
    >>> model.transduction_.tolist(), model.labeled_iter_.tolist()
    ([0, 0, 0, 1, 1, 1], [1, 0, 2, 2, 0, 1])
    """

    def __init__(self, *, alpha: float = 0.1):
        self.alpha = alpha

    def check_parameters(self) -> None:
        check_share(self.alpha, "alpha")

    def _learn(self, X: Floats, codes: Ints) -> tuple[Ints, Ints]:
        labels, steps, given = codes.copy(), given_rounds(codes), codes != UNLABELED
        # Steps 2 and 3 break ties by class number, so they get numbers that ignore the names.
        order = class_order(codes)
        ranks = np.argsort(order)

        def fitted() -> KNN:
            return KNN(1).fit(X[steps >= 0], self.classes_[labels[steps >= 0]])

        def predict_now(table: Floats) -> NDArray:
            return fitted().predict(table)

        def assign(step: int, rows: Ints, classes: Ints) -> None:
            changed = rows[steps[rows] > 0]
            old: Labels = [(changed, labels[changed])]
            labels[rows], steps[rows] = classes, np.where(steps[rows] > 0, steps[rows], step)
            new, kept = [(rows, classes)], np.flatnonzero(steps >= 0)
            self._observer(Round(step, new, new, [(kept, labels[kept])], predict_now, old))

        assign(0, np.arange(0), np.arange(0))
        if len(rows := np.flatnonzero(~given)):
            nearest = codes[given][nearest_rows(X[given], 1, X[rows])[0][:, 0]]
            uncut = ~joins_another_class(X[given], codes[given], X[rows], nearest)
            assign(1, rows[uncut], nearest[uncut])
        if len(rows := np.flatnonzero(labels == UNLABELED)):
            turns = ceil(np.bincount(codes[given]).min() * len(rows) / given.sum())
            taken = _self_train(X[steps >= 0], ranks[labels[steps >= 0]], X[rows], turns)
            assign(2, rows[taken != UNLABELED], order[taken[taken != UNLABELED]])
            rows = np.flatnonzero(steps >= 0)
            relabeled = order[self._relabel(X[rows], ranks[labels[rows]])]
            changes = (relabeled != labels[rows]) & ~given[rows]
            assign(3, rows[changes], relabeled[changes])
        self.estimator_ = fitted()
        return labels, steps

    def _relabel(self, X: Floats, labels: Ints) -> Ints:
        edges = CutEdges(X, labels, np.arange(len(X)))
        share = edges.cut_share()
        critical = share.mean() - NormalDist().inv_cdf(self.alpha / 2) * share.std(ddof=1)
        return np.where(share > critical, edges.rivals(), labels)

    def _predict(self, X: Floats) -> NDArray:
        return self.estimator_.predict(X)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """1 for the nearest row's class and 0 for the others, in the order of `classes_`."""
        rows = self._validated(X)
        return self.estimator_.predict_proba(rows)


def _self_train(labeled: Floats, codes: Ints, waiting: Floats, turns: int) -> Ints:
    """The class that takes each waiting row, or `UNLABELED`."""
    taken, distances = np.full(len(waiting), UNLABELED), ClassDistances(labeled, codes, waiting)
    claims, scale, touched = np.zeros_like(distances.table), 0.0, np.arange(0)
    for turn in range(1, turns + 1):
        if (largest := distances.table.max()) != scale:
            scale, touched = largest, np.arange(len(waiting))
        claims[:, touched] = _claims(distances.table[:, touched], scale or 1)
        best = claims.argmax(axis=1)
        if not len(classes := np.flatnonzero(claims[np.arange(len(best)), best])):
            break
        taken[best[classes]] = classes
        touched = distances.join(best[classes], classes)
        report_progress(turn, turns, pairs=10 * len(waiting) ** 2, stage="self-training")
    return taken


def _claims(distances: Floats, scale: float) -> Floats:
    """In each column, the softmax of -distance / scale for the one nearest class, and else 0."""
    behind = distances - distances.min(axis=0)
    is_nearest = behind == 0
    is_nearest &= is_nearest.sum(axis=0) == 1  # which leaves out the taken rows, too
    return is_nearest / np.exp(behind / -scale).sum(axis=0)
