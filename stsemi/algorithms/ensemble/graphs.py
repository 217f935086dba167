"""Label spreading (Zhou et al. 2004) on k-nearest-neighbor graphs.

Where classes form clusters, a few labels can reach a whole cluster through its unlabeled rows.
Which rows are near depends on the columns' scales, so there are three graphs, and the stacking
weights them like any other member.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.sparse import csr_array, diags_array
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.extmath import randomized_svd

from stsemi.algorithms.ensemble.features import (
    Embedding,
    Features,
    FittedMember,
    TrainingData,
    probability_scores,
    project,
)
from stsemi.arrays import Floats, Ints

N_NEIGHBORS = 10
#: Wider rows are reduced to this many principal axes, which also removes noise from distances.
MAX_AXES = 50
#: Added to each class's label count, since few labels say little about the class proportions.
PSEUDO_COUNT = 5
#: More rounds would force the labels' class proportions on clusters that clearly have others.
SINKHORN_ROUNDS = 3


def unscaled_graph(data: TrainingData) -> FittedMember:
    """Label spreading in the original units, for columns that share a unit, such as pixels."""
    axes, _ = _leading_axes(data.pool.standard * data.units, data.seed)
    return spread_labels(data, partial(project, "standard", data.units[:, None] * axes))


def whitened_graph(data: TrainingData) -> FittedMember:
    """Label spreading after regularized PCA whitening, for strongly correlated columns."""
    rows = data.pool.standard * data.units
    axes, variances = _leading_axes(rows, data.seed)
    axes = axes / np.sqrt(variances + 0.1 * rows.var(axis=0).mean() + 1e-12)
    return spread_labels(data, partial(project, "standard", data.units[:, None] * axes))


def rank_graph(data: TrainingData) -> FittedMember:
    """Label spreading on ranks, for columns with mixed units, skew or outliers."""
    axes, _ = _leading_axes(data.pool.ranks, data.seed)
    return spread_labels(data, partial(project, "ranks", axes))


def spread_labels(data: TrainingData, embed: Embedding, decay: float = 5.0) -> FittedMember:
    """Label spreading with class mass normalization. The folds share the graph and nothing else.

    The larger `decay` is, the more a row's nearest neighbors outweigh its others.
    """
    rows, n_held_out = embed(data.nodes), data.n_held_out
    index = NearestNeighbors(n_neighbors=min(N_NEIGHBORS, len(rows) - 1), algorithm="brute")
    distances, nearest = index.fit(rows).kneighbors()
    affinity = partial(_affinity, decay, distances[:, -1] + 1e-6)
    pairs = np.arange(len(rows)).repeat(nearest.shape[1]), nearest.ravel()
    directed = csr_array((affinity(distances, nearest).ravel(), pairs), (len(rows),) * 2)
    # Edges that are not mutual get a quarter of the weight, as they often join different clusters.
    edges = (directed + directed.T) / 2 + directed.minimum(directed.T)

    # Indexed by row, fit and class.
    sources = data.held_out_targets[:, None] * data.train_masks.T[:n_held_out, :, None]
    # The fewer the labels, the farther each must spread.
    alpha = 1 - float(np.clip(n_held_out / len(rows) / 2, 0.005, 0.2))
    columns = sources.reshape(n_held_out, -1)
    if n_held_out < columns.shape[1]:  # the same result from fewer columns
        mass = diffuse(edges, np.eye(n_held_out), alpha) @ columns
    else:
        mass = diffuse(edges, columns, alpha)
    probabilities = _normalize(mass.reshape(-1, *sources.shape[1:]), sources.sum(axis=0))
    score = partial(_interpolate, embed, index, affinity, probabilities[:, -1].copy())
    return FittedMember(
        probability_scores(data.select_out_of_fold(probabilities.swapaxes(0, 1))), score
    )


def diffuse(edges: csr_array, sources: Floats, alpha: float) -> Floats:
    """Solve (degrees − alpha · edges) x = sources. `sources` omits its trailing rows of zeros.

    Chebyshev iteration runs a fixed number of steps, so one fold's labels cannot affect another's.
    """
    degrees = edges.sum(axis=1)
    step = (diags_array(alpha / degrees) @ edges).astype(np.float32)
    start = sources / degrees[: len(sources), None]
    previous = np.zeros((len(degrees), sources.shape[1]), dtype=np.float32)
    current, momentum = previous.copy(), 2.0
    current[: len(start)] = start
    # The error shrinks by a factor of e in every 1 / sqrt(2 (1 − alpha)) steps.
    for _ in range(int(6 / np.sqrt(2 * (1 - alpha)))):
        momentum = 1 / (1 - alpha**2 * momentum / 4)
        updated = step @ current
        updated[: len(start)] += start
        updated -= previous
        updated *= momentum
        updated += previous
        previous, current = current, updated
    return np.maximum(current, 0).astype(float)


def _normalize(mass: Floats, counts: Floats) -> Floats:
    """Class mass normalization, squaring, then Sinkhorn steps towards the labels' proportions."""
    proportions = (counts + PSEUDO_COUNT) * (counts > 0)
    proportions /= proportions.sum(axis=1, keepdims=True)
    # The added constant defines probabilities for rows that are connected to no label.
    probabilities = (mass / (mass.mean(axis=0) + 1e-20) + 1e-6) ** 2
    for _ in range(SINKHORN_ROUNDS):
        probabilities /= probabilities.sum(axis=2, keepdims=True)
        probabilities *= proportions / (probabilities.mean(axis=0) + 1e-20)
    return probabilities / probabilities.sum(axis=2, keepdims=True)


def _leading_axes(rows: Floats, seed: int) -> tuple[Floats, Floats]:
    """Randomized PCA: the leading axes, as columns, and the variance along each."""
    centered = rows - rows.mean(axis=0)
    _, singular, axes = randomized_svd(
        centered, min(MAX_AXES, *rows.shape), n_iter=3, random_state=seed
    )
    return axes.T, singular**2 / len(rows)


def _affinity(decay: float, radius: Floats, distances: Floats, nearest: Ints) -> Floats:
    """Gaussian edge weights with local scaling. The added constant keeps outliers connected."""
    return np.exp(-decay * distances**2 / ((distances[:, -1:] + 1e-6) * radius[nearest])) + 1e-4


def _interpolate(
    embed: Embedding,
    index: NearestNeighbors,
    affinity: Callable[[Floats, Ints], Floats],
    probabilities: Floats,
    features: Features,
) -> Floats:
    """Score new rows by the weighted mean of their nearest nodes' probabilities."""
    distances, nearest = index.kneighbors(embed(features))
    weights = affinity(distances, nearest)
    weights /= weights.sum(axis=1, keepdims=True)
    return probability_scores((weights[:, None] @ probabilities[nearest])[:, 0])
