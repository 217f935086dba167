"""Density-peak self-training with a cut-edge weight test (Liu 2020)."""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np
from sklearn.base import BaseEstimator

from stsemi.algorithms.base import Seed, check_share
from stsemi.algorithms.self_labeling import Batch, State
from stsemi.algorithms.st_dp import STDP
from stsemi.arrays import Bools, Floats, Ints
from stsemi.errors import unknown_name
from stsemi.geometry.cut_edges import CutEdges, Edges
from stsemi.geometry.density import Percent

#: Which values of the statistic u let a row in, given the normal quantile z.
REGIONS: dict[str, Callable[[Floats, float], Bools]] = {
    "left": lambda u, z: u <= -z,
    "two-sided": lambda u, z: abs(u) >= z,
    "not-right": lambda u, z: u < z,
    "negative": lambda u, z: u < 0,
}


class STDPCEW(STDP):
    """ST-DP in which a row joins L only if few of its graph edges lead to other labels.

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
    alpha : float, default=0.05
        The level of the test; z is the normal quantile at 1 - alpha / 2.
    accept : {"left", "two-sided", "not-right", "negative"}, default="left"
        Which standardized cut-edge weights u are admitted: u <= -z, |u| >= z (the paper's formula
        as published), u < z, or u < 0.
    random_state : int, RandomState or None, default=None
        Seeds every `random_state` in `estimator` that is unset.

    Notes
    -----
    If all edges of a row have length 0, each has the weight 1.

    References
    ----------
    Y. Liu, "Self-training algorithm combining density peak and cut edge weight", DMSVIVA 2020,
    doi:10.18293/DMSVIVA20-004.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from stsemi import STDPCEW
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> STDPCEW(SVC(), accept="negative").fit(X, [0, -1, -1, -1, -1, 1]).transduction_.tolist()
    [0, 0, 0, 1, 1, 1]
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        percent: Percent = 2.0,
        approximate: bool = False,
        alpha: float = 0.05,
        accept: str = "left",
        random_state: Seed = None,
    ):
        super().__init__(
            estimator, percent=percent, approximate=approximate, random_state=random_state
        )
        self.alpha = alpha
        self.accept = accept

    def check_parameters(self) -> None:
        super().check_parameters()
        check_share(self.alpha, "alpha")
        if self.accept not in tuple(REGIONS):
            raise ValueError(unknown_name("accept region", self.accept, REGIONS))

    def admit(self, state: State, batch: Batch) -> Batch:
        u = cut_edge_statistic(*state.with_batch(batch))
        return batch.keep(REGIONS[self.accept](u, -NormalDist().inv_cdf(self.alpha / 2)))


def cut_edge_statistic(X: Floats, labels: Ints, rows: Ints) -> Floats:
    """Liu's u for each of `rows`, with Gaussian edge weights and the class proportions of X."""
    return CutEdges(X, labels, rows, _gaussian_weights).statistic(np.bincount(labels) / len(X))


def _gaussian_weights(edges: Edges) -> Floats:
    """exp(-D / 2), with D an edge's length over that of its row's longest (or 1, if that is 0)."""
    longest = np.zeros(edges.source.max(initial=-1) + 1)
    np.maximum.at(longest, edges.source, edges.length)
    return np.exp(-0.5 * edges.length / np.where(longest > 0, longest, 1)[edges.source])
