"""Whether some labeled rows can be told from the rest of a table: one permutation test.

Each sign of a difference is a function of which rows are labeled. Dealing that mark out at random
shows how large the largest sign gets by chance, so looking at many costs no extra false alarms.
"""

import numpy as np
from scipy.sparse import csr_array
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import NearestNeighbors

from stsemi.algorithms.blend.kernels import leave_one_out
from stsemi.arrays import Floats, Ints

DEALS = 499
NEIGHBOURS = 3
AXES = 40


def class_scores(rows: Floats, codes: Ints) -> Floats:
    """A quick model's score for each class. The first rows have `codes`, and are left out in turn.

    Leaving out one row changes so little that all rows' scores can be compared.
    """
    distances = euclidean_distances(rows, rows[: len(codes)], squared=True)
    kernel = 1 + np.exp(distances / -max(distances.mean(), 1e-9))
    duals, held_out = leave_one_out(
        kernel[: len(codes)], np.eye(max(codes.max() + 1, 2))[codes], 1.0
    )
    return np.r_[held_out, kernel[len(codes) :] @ duals]


def difference(
    rows: Floats, scores: Floats, n: int, rng: np.random.Generator
) -> tuple[float, dict[str, float]]:
    """The p-value of the first `n` rows being a random sample, and each sign as a z-score."""
    marks = np.zeros((DEALS + 1, len(rows)), dtype=np.float32)
    marks[0, :n] = 1
    for deal in marks[1:]:
        deal[rng.choice(len(rows), n, replace=False, shuffle=False)] = 1

    def shifts(features: Floats) -> Floats:
        centred = features - features.mean(axis=0)
        scaled = centred / np.maximum(centred.std(axis=0), 1e-6)
        return np.abs(marks @ scaled.astype(np.float32))

    # Leaving a row out moves its scores by about 1 / n. The noise keeps that from being a sign.
    scores = scores + rng.normal(scale=1.5 / n, size=scores.shape)
    columns = shifts(rows)
    axes = np.linalg.eigh(rows.T @ rows)[1][:, -AXES:]
    signs = {
        "column": columns.max(axis=1),
        "columns": np.linalg.norm(columns, axis=1),
        "axes": np.linalg.norm(shifts(rows @ axes), axis=1),
        "classes": shifts(scores).max(axis=1),
        "ease": shifts(_margins(scores))[:, 0],
        "crowding": np.sqrt((marks.T * (_neighbours(rows, rng) @ marks.T)).sum(axis=0) + 1),
    }
    sizes = np.array(list(signs.values()), dtype=float)
    sizes = (sizes - sizes.mean(axis=1, keepdims=True)) / (sizes.std(axis=1, keepdims=True) + 1e-3)
    largest = sizes.max(axis=0)
    return float((largest >= largest[0]).mean()), dict(zip(signs, sizes[:, 0], strict=True))


def are_clearer(scores: Floats, n: int) -> bool:
    """Whether the first `n` rows are easier to classify than the rest."""
    return bool(_margins(scores[:n]).mean() > _margins(scores[n:]).mean())


def _margins(scores: Floats) -> Floats:
    return np.diff(np.sort(scores, axis=1)[:, -2:])


def _neighbours(rows: Floats, rng: np.random.Generator) -> csr_array:
    # Without the noise, ties between equal rows would go to the first, which are the labeled ones.
    jittered = rows + rng.normal(scale=1e-3, size=rows.shape)
    index = NearestNeighbors(n_neighbors=NEIGHBOURS, algorithm="brute").fit(jittered)
    return csr_array(index.kneighbors_graph(), dtype=np.float32)
