"""Find each row's nearest higher-ranked row."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from stsemi.arrays import Floats, Ints
from stsemi.geometry import tiles
from stsemi.geometry.distances import Bounds, distinct_rows, paired_distances, tile_distances
from stsemi.geometry.threads import map_blocks

SHORTLIST = 10
_SHORTLIST_BLOCK = 4096
_NO_ROW = np.iinfo(np.intp).max


def find_parents(pairs: tiles.Pairs, rho: Ints | Floats) -> tuple[Ints, Floats]:
    """Give each row's parent and the distance to it. Rows rank by `rho`, then by row order."""
    X = pairs.X
    first, group = distinct_rows(X)
    # A copy ranks below its first row and is no nearer to anything, so it is nobody's parent.
    ranked = first[np.lexsort((first, -rho[first]))]
    parent = np.full(len(X), _NO_ROW)
    delta = np.full(len(X), np.inf)

    if pairs.spatial and len(ranked) > SHORTLIST:
        _search_shortlists(X, ranked, parent, delta)
    _search_all(X, pairs.bounds, ranked, parent, delta)

    original = first[group]
    copies = np.flatnonzero(original != np.arange(len(X)))
    original = original[copies]
    # Rows that differ can still be at distance 0, where the squares underflow.
    parent[copies] = np.minimum(original, np.where(delta[original], _NO_ROW, parent[original]))
    delta[copies] = 0

    parent[ranked[0]] = -1
    delta[ranked[0]] = cdist(X[ranked[:1]], X).max()
    return parent, delta


def _search_shortlists(X: Floats, ranked: Ints, parent: Ints, delta: Floats) -> None:
    """Fill in the rows whose parent is among their few nearest neighbours: nearly all of them."""
    tree = KDTree(X[ranked], balanced_tree=False)

    def search(places: Ints) -> None:
        reach, near = tree.query(tree.data[places], SHORTLIST)
        rows, neighbours = ranked[places], ranked[near]
        distances = paired_distances(X, rows.repeat(SHORTLIST), neighbours.ravel())
        distances = np.where(near < places[:, None], distances.reshape(near.shape), np.inf)
        best = distances.min(axis=1)
        nearest = np.where(distances == best[:, None], neighbours, _NO_ROW).min(axis=1)
        # At the end of the list, an equally near row may have been left off.
        settled = best < reach[:, -1] * (1 - 1e-9)
        parent[rows[settled]], delta[rows[settled]] = nearest[settled], best[settled]

    blocks = tiles.split(tree.indices, _SHORTLIST_BLOCK)
    list(map_blocks(search, blocks, pairs=len(ranked) ** 2 // 2, stage="neighbours"))


def _search_all(X: Floats, bounds: Bounds, ranked: Ints, parent: Ints, delta: Floats) -> None:
    """Fill in the rows that have no parent yet, by comparing each with every row above it."""

    def search(places: Ints) -> None:
        block = ranked[places]
        for start in range(0, places[-1], tiles.TILE_COLUMNS):
            stop = min(start + tiles.TILE_COLUMNS, places[-1])
            columns = ranked[start:stop]
            lower = bounds.lower(block, columns)
            if stop > places[0]:
                overlap = max(start, places[0])
                not_above = np.arange(overlap, stop) >= places[:, None]
                np.copyto(lower[:, overlap - start :], np.inf, where=not_above)

            likeliest = lower.argmin(axis=1)
            least = lower[np.arange(len(block)), likeliest]
            hopeful = np.flatnonzero(least <= bounds.squared(delta[block]))
            rows = block[hopeful]
            best = np.minimum(delta[rows], paired_distances(X, rows, columns[likeliest[hopeful]]))
            cells = np.flatnonzero(lower[hopeful] <= bounds.squared(best)[:, None])
            distances = tile_distances(X, rows, columns, cells)
            down, across = np.divmod(cells, len(columns))

            np.minimum.at(best, down, distances)
            parent[rows[best < delta[rows]]] = _NO_ROW
            delta[rows] = best
            tied = distances == best[down]
            np.minimum.at(parent, rows[down[tied]], columns[across[tied]])

    waiting = np.flatnonzero(parent[ranked] == _NO_ROW)[1:]  # the top row has no parent
    blocks = tiles.split(waiting, tiles.TILE_ROWS)
    list(map_blocks(search, blocks, pairs=int(waiting.sum()), stage="parents"))
