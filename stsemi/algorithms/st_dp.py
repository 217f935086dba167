"""Self-training along the density-peak tree (Wu et al. 2018)."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar

from stsemi.algorithms.base import Seed
from stsemi.algorithms.self_labeling import SelfLabeling, State
from stsemi.arrays import Floats, Ints
from stsemi.geometry.density import Percent, check_percent, local_density, nearest_denser, waves
from stsemi.labels import UNLABELED


class STDP(SelfLabeling):
    """Self-training based on density peaks.

    Every row points to its nearest denser row. The rows are labeled in waves, which are the steps
    of a breadth-first traversal from the labeled rows: first up towards the peaks and then down.
    The classifier is refitted after each wave. For a variant, override `density` or `tree`, or
    `admit` or `revise` of `SelfLabeling`.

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
    random_state : int, RandomState or None, default=None
        Seeds every `random_state` in `estimator` that is unset.

    Notes
    -----
    `approximate` speeds up only the tree. The base classifier still labels every row, and the extra
    steps of the variants still search all rows.

    References
    ----------
    D. Wu, M. Shang, X. Luo, J. Xu, H. Yan, W. Deng and G. Wang, "Self-training semi-supervised
    classification based on density peaks of data", Neurocomputing 275 (2018) 180-191,
    doi:10.1016/j.neucom.2017.05.072.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from stsemi import STDP
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> STDP(SVC()).fit(X, [0, -1, -1, -1, -1, 1]).transduction_.tolist()
    [0, 0, 0, 1, 1, 1]
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        percent: Percent = 2.0,
        approximate: bool = False,
        random_state: Seed = None,
    ):
        super().__init__(estimator, random_state=random_state)
        self.percent = percent
        self.approximate = approximate

    def check_parameters(self) -> None:
        check_percent(self.percent)
        check_scalar(self.approximate, "approximate", (bool, np.bool_))

    def density(self, X: Floats) -> NDArray:
        """Each row's density: the `rho` of `density_peaks`.

        A subclass may return any numbers, as only their order counts.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)
            Every training row, labeled or not.
        """
        return local_density(X, self.percent, self.approximate)

    def tree(self, X: Floats) -> Ints:
        """Each row's parent, or -1 for a root: the nearest denser row.

        A subclass may return any other tree or forest, which is then traversed in the same waves.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)
            Every training row, labeled or not.
        """
        return nearest_denser(X, self.density(X), self.approximate)

    def select(self, state: State) -> Iterable[Ints]:
        return waves(self.tree(state.X), state.y != UNLABELED)
