"""How far the labels speak for. Held-out rows say nothing about accuracy farther out."""

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import NearestNeighbors

from stsemi.arrays import Floats

#: The chance that random labels leave any region of a table so bare.
LEVEL = 0.01
LEAST = 1e-3


class Reach:
    """Finds the rows that are far from every label, or in a region that the labels passed over."""

    def __init__(self, labeled: Floats, blank: Floats, n_random: int):
        """`n_random` of the `labeled` rows are meant to be spread like the `blank` ones."""
        distinct = np.unique(labeled, axis=0)
        self._labels, self._radius = _index(distinct), 1.0
        if len(distinct) > 1:
            gap = np.quantile(self._labels.kneighbors()[0], 0.95)
            self._radius = max(1.5 * gap, np.sqrt(distinct.var(axis=0).sum()), 1e-6)

        self._bare = None
        if len(blank):
            # Were labels random, each row nearer than the nearest label was a chance to be one.
            to_label = self._labels.kneighbors(blank)[0]
            chances = (euclidean_distances(blank) < to_label - 1e-4).sum(axis=1) - 1
            is_bare = (len(blank) / (len(blank) + n_random)) ** chances < LEVEL / len(blank)
            self._bare = _index(blank[is_bare]) if is_bare.any() else None

    def __call__(self, rows: Floats) -> Floats:
        """The share of its lead over equal probabilities that each row keeps."""
        to_label = self._labels.kneighbors(rows)[0][:, 0]
        kept = 1 / (1 + np.maximum(to_label / self._radius - 1, 0) ** 2)
        if self._bare is not None:
            kept[self._bare.kneighbors(rows)[0][:, 0] < to_label] = 0
        return np.maximum(kept, LEAST)


def _index(rows: Floats) -> NearestNeighbors:
    return NearestNeighbors(n_neighbors=1, algorithm="brute").fit(rows)
