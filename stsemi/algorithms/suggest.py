"""Active learning: which unlabeled rows to label next."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import rankdata
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted

from stsemi.algorithms.auto import MAX_LABELED, AutoSelfTraining
from stsemi.algorithms.base import Seed
from stsemi.arrays import Bools, Ints
from stsemi.geometry.density import density_peaks

MAX_SUGGESTIONS = 1_000
#: With more unlabeled rows than this, the choice is made within a random sample of them.
MAX_CANDIDATES = 5_000


def suggest_rows(
    model: AutoSelfTraining,
    X: ArrayLike,
    n: int,
    random_state: Seed = 0,
    *,
    skip: Bools | None = None,
) -> Ints:
    """The positions of up to `n` unlabeled rows of the `X` that `model` was fitted on, best first.

    This is density-weighted margin sampling. Rows are picked one at a time, by the product of three
    factors: 1 minus the margin between the two likeliest classes, the square root of the density
    rank, and the distance to the nearest labeled or picked row. The distance is capped at three
    times its median. `n` is at most 1,000, and the choice is among at most 5,000 random rows.

    Rows that are True in `skip`, such as those of an audit, are never picked.
    """
    if not 1 <= n <= MAX_SUGGESTIONS:
        raise ValueError(f"n must be between 1 and {MAX_SUGGESTIONS}, not {n}.")
    if not isinstance(model, AutoSelfTraining):
        raise TypeError(f"model must be an AutoSelfTraining, not {type(model).__name__}.")
    check_is_fitted(model)
    table = X if isinstance(X, pd.DataFrame) else np.asarray(X)
    check_consistent_length(table, model.labeled_iter_)
    order = check_random_state(random_state).permutation(len(table))
    is_given = model.labeled_iter_[order] == 0
    is_candidate = ~is_given if skip is None else ~is_given & ~np.asarray(skip)[order]
    given, unlabeled = order[is_given][:MAX_LABELED], np.sort(order[is_candidate][:MAX_CANDIDATES])
    if len(unlabeled) < 2:
        return unlabeled

    candidates = table.take(unlabeled, axis=0)
    rows = model.standardize(candidates)
    ordered = np.sort(model.predict_proba(candidates), axis=1)
    uncertainty = 1 - (ordered[:, -1] - ordered[:, -2]) / (1 - model.evidence_.shrinkage)
    informativeness = uncertainty * np.sqrt(rankdata(density_peaks(rows).rho))
    _, distance = pairwise_distances_argmin_min(rows, model.standardize(table.take(given, axis=0)))
    if distance.any():
        # Unbounded, the distance would put outliers first, whose labels hardly help.
        distance = np.minimum(distance, 3 * np.median(distance[distance > 0]))
    picked: list[int] = []
    for _ in range(min(n, len(unlabeled))):
        priority = informativeness * distance
        priority[picked] = -1
        picked.append(int(priority.argmax()))
        distance = np.minimum(distance, np.linalg.norm(rows - rows[picked[-1]], axis=1))
    return unlabeled[picked]
