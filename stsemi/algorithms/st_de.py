"""Density-peak self-training with differential evolution (Wu et al. 2018)."""

from numbers import Integral

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar

from stsemi.algorithms.base import Seed, class_members
from stsemi.algorithms.self_labeling import Batch, State
from stsemi.algorithms.st_dp import STDP
from stsemi.arrays import Floats, Ints
from stsemi.geometry.density import Percent
from stsemi.geometry.distances import report_progress
from stsemi.geometry.neighbors import nearest_vote

_DONORS = 3
_NEIGHBORS = 3


class STDE(STDP):
    """ST-DP in which differential evolution (DE) moves a wave's rows before they join L.

    This is our interpretation of a summary of the method. The mutation is DE/current-to-rand/1.
    Categorical columns do not move; see `State.movable`.

    Parameters
    ----------
    estimator : classifier, default=None
        The base classifier, which is cloned. None means 3 nearest neighbors, or 1 if a class
        has a single label.
    percent : float or "auto", default=2.0
        The percentage of all pairs of rows that lie within the density cutoff. "auto" uses a
        kernel density that needs no setting; see `density_peaks`.
    approximate : bool, default=False
        Above 20,000 rows, build an approximate tree, which is faster; see `density_peaks`.
    generations : int, default=20
        The number of trial waves.
    random_state : int, RandomState or None, default=None
        Seeds the evolution, and every `random_state` in `estimator` that is unset.

    Notes
    -----
    The most similar code is the DE step of github.com/msgljn/BoostSTIG. It differs in two points:

    - A row whose class has fewer than three rows in L stays where it is. The code perturbs it by a
      fraction of its own values, which depends on where the origin lies.
    - The code's scale factor F starts at 0, and is 8 or 20 for 7% of the rows, which moves them to
      the edge of the range.

    References
    ----------
    D. Wu, M. Shang, G. Wang and L. Li, "A self-training semi-supervised classification algorithm
    based on density peaks of data and differential evolution", ICNSC 2018,
    doi:10.1109/ICNSC.2018.8361359.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from stsemi import STDE
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> STDE(SVC(), random_state=0).fit(X, [0, -1, -1, -1, -1, 1]).predict([[3], [9]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        percent: Percent = 2.0,
        approximate: bool = False,
        generations: int = 20,
        random_state: Seed = None,
    ):
        super().__init__(
            estimator, percent=percent, approximate=approximate, random_state=random_state
        )
        self.generations = generations

    def check_parameters(self) -> None:
        super().check_parameters()
        check_scalar(self.generations, "generations", Integral, min_val=0)

    def admit(self, state: State, batch: Batch) -> Batch:
        labeled = state.labeled
        if len(batch.y) <= _NEIGHBORS or (batch.y == batch.y[0]).all():
            return batch  # moving the rows could not change any vote

        in_batch_classes = np.isin(labeled.y, batch.y)  # the others are misclassified in any case
        X_eval, y_eval = labeled.X[in_batch_classes], labeled.y[in_batch_classes]

        def fitness(positions: Floats, generation: int = 0) -> int:
            stage = f"generation {generation} of {self.generations}"
            votes = nearest_vote(positions, batch.y, X_eval, _NEIGHBORS, stage)
            return int(np.count_nonzero(votes == y_eval))

        sizes = np.bincount(labeled.y)
        moving = np.flatnonzero(sizes[batch.y] >= _DONORS)
        classes = batch.y[moving]
        low, high = batch.X.min(axis=0), batch.X.max(axis=0)

        best, best_fitness = batch.X, fitness(batch.X)
        pairs, stage = self.generations * len(batch.y) * len(y_eval), "differential evolution"
        for generation in range(1, self.generations + 1):
            if best_fitness == len(y_eval):
                break
            donors = class_members(labeled.y, classes, _three_distinct(sizes[classes], state.rng))
            r1, r2, r3 = labeled.X.take(donors, axis=0)
            K = state.rng.uniform(0, 1, (len(moving), 1))
            F = state.rng.uniform(0.1, 1, (len(moving), 1))
            trial, x = best.copy(), best[moving]
            mutated = (x + K * (r1 - x) + F * (r2 - r3)).clip(low, high)
            trial[moving] = np.where(state.movable, mutated, x)
            if (trial_fitness := fitness(trial, generation)) > best_fitness:
                best, best_fitness = trial, trial_fitness
            report_progress(generation, self.generations, pairs=pairs, stage=stage)
        return batch._replace(X=best)


def _three_distinct(sizes: Ints, rng: np.random.RandomState) -> Ints:
    """For each size, a column of three different numbers below it, all triples equally likely."""
    first, second, third = draws = rng.randint(sizes - np.arange(_DONORS)[:, None])
    # Each draw steps over the numbers that are taken, from the lowest up.
    second += second >= first
    third += third >= np.minimum(first, second)
    third += third >= np.maximum(first, second)
    return draws
