"""Density peaks and differential evolution (Wu et al. 2018)."""

from numbers import Integral

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar

from stsemi.algorithms.base import Seed
from stsemi.algorithms.st_dp import STDP
from stsemi.algorithms.state import Batch, State
from stsemi.arrays import Floats, Ints
from stsemi.geometry.vote import nearest_vote

_VOTERS = 3


class STDE(STDP):
    """ST-DP in which a wave's positions evolve before it joins L.

    This is a reading from a summary of the method, not checked against its source paper. Each
    generation moves every row by DE/current-to-rand/1, with donors from the row's class in L. The
    moved wave is kept if, as the reference set of 3 nearest neighbours, it classifies L better.

    Parameters
    ----------
    estimator : classifier, default=None
        The base classifier, which is cloned. None means 3 nearest neighbours, or 1 if a class
        has a single label.
    percent : float, default=2.0
        The percentage of all pairs of rows that lie within the density cutoff.
    generations : int, default=20
        The number of trial waves.
    random_state : int, RandomState or None, default=None
        Seeds the evolution, and every `random_state` in `estimator` that is unset.

    References
    ----------
    D. Wu, M. Shang, G. Wang and L. Li, "A self-training semi-supervised classification algorithm
    based on density peaks of data and differential evolution", ICNSC 2018.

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
        percent: float = 2.0,
        generations: int = 20,
        random_state: Seed = None,
    ):
        super().__init__(estimator, percent=percent, random_state=random_state)
        self.generations = generations

    def check_parameters(self) -> None:
        super().check_parameters()
        check_scalar(self.generations, "generations", Integral, min_val=0)

    def admit(self, state: State, batch: Batch) -> Batch:
        labeled = state.labeled
        if len(batch.y) <= _VOTERS or (batch.y == batch.y[0]).all():
            return batch  # the vote is the same wherever these rows are

        winnable = np.isin(labeled.y, batch.y)  # the others are misclassified in any case
        judges, truth = labeled.X[winnable], labeled.y[winnable]

        def fitness(positions: Floats) -> int:
            return int(np.count_nonzero(nearest_vote(positions, batch.y, judges, _VOTERS) == truth))

        low, high = state.X.min(axis=0), state.X.max(axis=0)
        best, best_fitness = batch.X, fitness(batch.X)
        for donors in _donors(labeled.y, batch.y, self.generations, state.rng):
            r1, r2, r3 = labeled.X.take(donors, axis=0)
            pull = state.rng.uniform(0, 1, (len(best), 1))
            spread = state.rng.uniform(0.1, 1, (len(best), 1))
            trial = (best + pull * (r1 - best) + spread * (r2 - r3)).clip(low, high)
            if (trial_fitness := fitness(trial)) > best_fitness:
                best, best_fitness = trial, trial_fitness
        return batch._replace(X=best)


def _donors(pool: Ints, wanted: Ints, generations: int, rng: np.random.RandomState) -> Ints:
    """For each generation, three places in `pool` with each wanted class, drawn independently."""
    sizes = np.bincount(pool)
    starts = np.cumsum(sizes) - sizes
    draws = rng.randint(sizes[wanted], size=(generations, 3, len(wanted)))
    return np.argsort(pool, kind="stable")[starts[wanted] + draws]
