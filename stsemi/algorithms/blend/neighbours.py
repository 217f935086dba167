"""Candidates that spread the labels over a sparse graph, which links each row to its nearest."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter

import numpy as np
from scipy.sparse import csr_array, diags_array
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.extmath import randomized_svd

from stsemi.algorithms.blend.problem import Embedding, Fitted, Problem, from_shares
from stsemi.algorithms.blend.views import Views
from stsemi.arrays import Floats, Ints

NEIGHBOURS = 10
#: Wider rows are reduced to this many principal axes, which also finds truer neighbours.
MAX_AXES = 50
#: Added to each class's count of labels, since few labels say little about the classes' sizes.
PRIOR = 5
#: More rounds would force the labels' class sizes even on clusters that clearly have others.
BALANCING_ROUNDS = 3


def unscaled_graph(problem: Problem) -> Fitted:
    """Neighbours in the columns' own units: right where they share one, as pixels do."""
    axes, _ = _main_axes(problem.pool.standard * problem.units, problem.seed)
    embed = partial(_projected, attrgetter("standard"), problem.units[:, None] * axes)
    return spread_labels(problem, embed)


def whitened_graph(problem: Problem) -> Fitted:
    """The same, with the largest axes shrunk, so that what all columns share counts only once."""
    rows = problem.pool.standard * problem.units
    axes, variances = _main_axes(rows, problem.seed)
    axes = axes / np.sqrt(variances + 0.1 * rows.var(axis=0).mean() + 1e-12)
    embed = partial(_projected, attrgetter("standard"), problem.units[:, None] * axes)
    return spread_labels(problem, embed)


def rank_graph(problem: Problem) -> Fitted:
    """Neighbours by ranks, for columns of any unit or skew."""
    axes, _ = _main_axes(problem.pool.ranks, problem.seed)
    return spread_labels(problem, partial(_projected, attrgetter("ranks"), axes))


def spread_labels(problem: Problem, embed: Embedding, decay: float = 5.0) -> Fitted:
    """Label spreading with normalized class masses. Each fold has sources and masses of its own.

    The larger `decay` is, the more a row's nearest neighbours outweigh its others.
    """
    rows, n_judged = embed(problem.nodes), problem.n_judged
    index = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(rows) - 1), algorithm="brute")
    distances, nearest = index.fit(rows).kneighbors()
    closeness = partial(_closeness, decay, distances[:, -1] + 1e-6)
    ends = np.arange(len(rows)).repeat(nearest.shape[1]), nearest.ravel()
    links = csr_array((closeness(distances, nearest).ravel(), ends), (len(rows),) * 2)
    # A link that only one end chose counts a quarter: such links are the bridges between clusters.
    edges = (links + links.T) / 2 + links.minimum(links.T)

    # Indexed by row, fit and class.
    sources = problem.judged_targets[:, None] * problem.visible.T[:n_judged, :, None]
    # The scarcer the labels, the farther each must travel.
    onward = 1 - float(np.clip(n_judged / len(rows) / 2, 0.005, 0.2))
    columns = sources.reshape(n_judged, -1)
    if n_judged < columns.shape[1]:  # the same result from fewer columns
        received = diffuse(edges, np.eye(n_judged), onward) @ columns
    else:
        received = diffuse(edges, columns, onward)
    shares = _shares(received.reshape(-1, *sources.shape[1:]), sources.sum(axis=0))
    score = partial(_interpolate, embed, index, closeness, shares[:, -1].copy())
    return Fitted(from_shares(problem.own_fold(shares.swapaxes(0, 1))), score)


def diffuse(edges: csr_array, sources: Floats, onward: float) -> Floats:
    """Solve (degrees − onward · edges) x = sources, which are given for the first rows only.

    Chebyshev's iteration needs no test of convergence, so no column can affect another.
    """
    degrees = edges.sum(axis=1)
    step = (diags_array(onward / degrees) @ edges).astype(np.float32)
    start = sources / degrees[: len(sources), None]
    before = np.zeros((len(degrees), sources.shape[1]), dtype=np.float32)
    now, momentum = before.copy(), 2.0
    now[: len(start)] = start
    # The error shrinks by a factor of e in every 1 / sqrt(2 (1 − onward)) steps.
    for _ in range(int(6 / np.sqrt(2 * (1 - onward)))):
        momentum = 1 / (1 - onward**2 * momentum / 4)
        after = step @ now
        after[: len(start)] += start
        after -= before
        after *= momentum
        after += before
        before, now = now, after
    return np.maximum(now, 0).astype(float)


def _shares(received: Floats, counts: Floats) -> Floats:
    """Give all classes the same mass, sharpen, then move their sizes towards the labels'."""
    sizes = (counts + PRIOR) * (counts > 0)
    sizes /= sizes.sum(axis=1, keepdims=True)
    # The floor serves the rows that no label reaches.
    shares = (received / (received.mean(axis=0) + 1e-20) + 1e-6) ** 2
    for _ in range(BALANCING_ROUNDS):
        shares /= shares.sum(axis=2, keepdims=True)
        shares *= sizes / (shares.mean(axis=0) + 1e-20)
    return shares / shares.sum(axis=2, keepdims=True)


def _main_axes(rows: Floats, seed: int) -> tuple[Floats, Floats]:
    """The leading principal axes, as columns, and the variance along each."""
    centred = rows - rows.mean(axis=0)
    _, singular, axes = randomized_svd(
        centred, min(MAX_AXES, *rows.shape), n_iter=3, random_state=seed
    )
    return axes.T, singular**2 / len(rows)


def _projected(form: Embedding, axes: Floats, views: Views) -> Floats:
    return form(views) @ axes


def _closeness(decay: float, radius: Floats, distances: Floats, nearest: Ints) -> Floats:
    """Edge weights on each end's own scale. The floor keeps an outlier attached."""
    return np.exp(-decay * distances**2 / ((distances[:, -1:] + 1e-6) * radius[nearest])) + 1e-4


def _interpolate(
    embed: Embedding,
    index: NearestNeighbors,
    closeness: Callable[[Floats, Ints], Floats],
    shares: Floats,
    views: Views,
) -> Floats:
    distances, nearest = index.kneighbors(embed(views))
    weights = closeness(distances, nearest)
    weights /= weights.sum(axis=1, keepdims=True)
    return from_shares((weights[:, None] @ shares[nearest])[:, 0])
