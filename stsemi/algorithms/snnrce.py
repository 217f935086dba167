"""Self-training of the nearest-neighbor rule, with cut edges (Wang, Xu, Zhao and Hua 2010)."""

from collections.abc import Iterator
from math import ceil
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stsemi.algorithms.base import (
    Round,
    SemiSupervisedClassifier,
    check_share,
    initial_labeled_iter,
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


class SNNRCE(SemiSupervisedClassifier):
    """One nearest neighbor, self-trained between two steps on the relative neighborhood graph.

    Step 1 labels the rows whose neighbors agree, step 2 self-trains, and step 3 relabels rows with
    many cut edges.

    Parameters
    ----------
    alpha : float, default=0.1
        In step 3, a share is unusual if it lies more than z standard deviations above the mean of
        L, where z is the normal quantile at 1 - alpha / 2.

    Attributes
    ----------
    estimator_ : KNN
        The nearest-neighbor rule on the final L.
    classes_ : ndarray of shape (n_classes,)
        The classes among the labeled rows.
    transduction_ : ndarray of shape (n_samples,)
        Each training row's given label, else its pseudo-label, else the final prediction.
    labeled_iter_ : ndarray of shape (n_samples,)
        The step, 1 or 2, in which each row joined L: 0 if given, -1 if it is not in L.

    Notes
    -----
    - The confidence, the number of iterations and the test are those of the R package ssc. KEEL
      measures Manhattan distances, does not update its neighbors in step 2, and may change given
      labels.
    - Step 3 changes its rows all at once, where ssc goes row by row. It is skipped if step 1 leaves
      no row.
    - The test is relative, as in ssc and KEEL. So it also flips rows at the boundary of well
      separated classes, and there does worse than the plain nearest neighbor.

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
        labels, steps = codes.copy(), initial_labeled_iter(codes)

        def fit_current() -> KNN:
            return KNN(1).fit(X[steps >= 0], self.classes_[labels[steps >= 0]])

        for step, rows, classes in self._steps(X, labels):
            relabeled = rows[steps[rows] > 0]
            old, new = [(relabeled, labels[relabeled])], [(rows, classes)]
            labels[rows], steps[rows] = classes, np.where(steps[rows] > 0, steps[rows], step)
            labeled = [(np.flatnonzero(steps >= 0), labels[steps >= 0])]
            self._observer(Round(step, new, new, labeled, lambda X: fit_current().predict(X), old))
        self.estimator_ = fit_current()
        return labels, steps

    def _steps(self, X: Floats, labels: Ints) -> Iterator[tuple[int, Ints, Ints]]:
        """Yield each step's number, rows and pseudo-labels. The caller writes them to `labels`."""
        given = labels != UNLABELED
        # Steps 2 and 3 break ties by class number, so they get numbers that ignore the names.
        order = class_order(labels)
        ranks = np.argsort(order)

        yield 0, np.arange(0), np.arange(0)
        if len(rows := np.flatnonzero(~given)):
            nearest = labels[given][nearest_rows(X[given], 1, X[rows])[0][:, 0]]
            uncut = ~joins_another_class(X[given], labels[given], X[rows], nearest)
            yield 1, rows[uncut], nearest[uncut]
        if len(rows := np.flatnonzero(labels == UNLABELED)):
            known = labels != UNLABELED
            n_iter = ceil(np.bincount(labels[given]).min() * len(rows) / given.sum())
            assigned = _self_train(X[known], ranks[labels[known]], X[rows], n_iter)
            yield 2, rows[assigned != UNLABELED], order[assigned[assigned != UNLABELED]]
            rows = np.flatnonzero(labels != UNLABELED)
            relabeled = order[self._relabel(X[rows], ranks[labels[rows]])]
            changed = (relabeled != labels[rows]) & ~given[rows]
            yield 3, rows[changed], relabeled[changed]

    def _relabel(self, X: Floats, labels: Ints) -> Ints:
        edges = CutEdges(X, labels, np.arange(len(X)))
        share = edges.cut_share()
        critical = share.mean() - NormalDist().inv_cdf(self.alpha / 2) * share.std(ddof=1)
        return np.where(share > critical, edges.strongest_other_label(), labels)

    def _predict(self, X: Floats) -> NDArray:
        return self.estimator_.predict(X)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """1 for the nearest row's class and 0 for the others, in the order of `classes_`."""
        rows = self._validated(X)
        return self.estimator_.predict_proba(rows)


def _self_train(labeled: Floats, codes: Ints, unlabeled: Floats, n_iter: int) -> Ints:
    """The pseudo-label of each unlabeled row, or `UNLABELED`."""
    assigned, distances = (
        np.full(len(unlabeled), UNLABELED),
        ClassDistances(labeled, codes, unlabeled),
    )
    confidence, scale, changed = np.zeros_like(distances.table), 0.0, np.arange(0)
    for iteration in range(1, n_iter + 1):
        if (largest := distances.table.max()) != scale:
            scale, changed = largest, np.arange(len(unlabeled))
        confidence[:, changed] = _confidence(distances.table[:, changed], scale or 1)
        best = confidence.argmax(axis=1)
        if not len(classes := np.flatnonzero(confidence[np.arange(len(best)), best])):
            break
        assigned[best[classes]] = classes
        changed = distances.add(best[classes], classes)
        report_progress(iteration, n_iter, pairs=10 * len(unlabeled) ** 2, stage="self-training")
    return assigned


def _confidence(distances: Floats, scale: float) -> Floats:
    """In each column, the softmax of -distance / scale for the one nearest class, and else 0."""
    excess = distances - distances.min(axis=0)
    is_nearest = excess == 0
    is_nearest &= is_nearest.sum(axis=0) == 1  # also excludes the labeled rows
    return is_nearest / np.exp(excess / -scale).sum(axis=0)


def joins_another_class(reference: Floats, labels: Ints, queries: Floats, own: Ints) -> Bools:
    """Whether each query has an edge to a row whose label is not its `own`.

    The graph is the relative neighborhood graph over `reference` and that one query.
    """
    X, columns = np.vstack([reference, queries]), np.arange(len(reference))
    bounds = Bounds(X)
    lower_from, slack = bounds.lower_to(columns), bounds.slack

    def search(block: Ints) -> Bools:
        joined = np.zeros(len(block), dtype=bool)
        rows, to_query = block + len(reference), lower_from(block + len(reference))
        queue = np.maximum(to_query, (labels == own[block, None]) * CLOSED)
        while (active := queue.min(axis=1) < CLOSED).any():
            rows, to_query, queue = rows[active], to_query[active], queue[active]
            indices, ends = np.arange(len(rows)), queue.argmin(axis=1)
            # Take the best witness against the shortest undecided edge, and remove every edge that
            # it rules out. `cut_edges` explains the terms.
            longer_leg = np.maximum(to_query, lower_from(ends))
            best = longer_leg.argmin(axis=1)
            upper = lower_from(best) + slack[columns]
            np.maximum(upper, (to_query[indices, best] + slack[rows])[:, None], out=upper)
            upper += slack[best, None]
            np.maximum(queue, (upper < to_query) * CLOSED, out=queue)

            # If the edge itself is still undecided, exact distances decide.
            is_edge = queue[indices, ends] < CLOSED
            longest = np.where(
                is_edge, to_query[indices, ends] + slack[rows] + slack[ends], -np.inf
            )
            query, witness = np.divmod(
                np.flatnonzero(longer_leg <= longest[:, None]), len(reference)
            )
            legs = [paired_distances(X, side[query], witness) for side in (rows, ends)]
            is_edge[query[np.maximum(*legs) < paired_distances(X, rows, ends)[query]]] = False
            joined[rows[is_edge] - len(reference) - block[0]] = True
            queue[indices, ends] = queue[is_edge] = CLOSED
        return joined

    blocks = split(np.arange(len(queries)), max(16, BLOCK_PAIRS // len(reference)))
    pairs = 10 * len(queries) * len(reference)  # a query takes about ten products
    return np.concatenate(list(map_blocks(search, blocks, pairs=pairs, stage="neighbor graph")))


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

    def add(self, rows: Ints, labels: Ints) -> Ints:
        """Add at most one query to each class. Return the columns of `table` that may change."""
        self.table[:, rows] = self._limits[:, rows] = 0
        cells = np.flatnonzero(self._lower_from(rows) <= self._limits[labels])
        exact = tile_distances(self._queries, rows, self._columns, cells)
        index, columns = np.divmod(cells, len(self._columns))
        changed = labels[index], columns
        self.table[changed] = np.minimum(self.table[changed], exact)
        self._limits[changed] = self._bounds.squared(self.table[changed])
        return columns
