"""Self-training along an optimum-path forest (Li and Zhu 2019)."""

from collections.abc import Iterable

from stsemi.algorithms.self_labeling import SelfLabeling
from stsemi.algorithms.state import State
from stsemi.arrays import Ints
from stsemi.geometry.optimum_paths import optimum_path_forest
from stsemi.geometry.waves import waves
from stsemi.labels import UNLABELED


class STOPF(SelfLabeling):
    """Self-training along an optimum-path forest whose roots are the labeled rows.

    Every row hangs on the path from a labeled row whose longest step is shortest. Round t takes
    the rows that lie t steps below a root.

    Parameters
    ----------
    estimator : classifier, default=None
        The base classifier, which is cloned. None means 3 nearest neighbours, or 1 if a class
        has a single label.
    random_state : int, RandomState or None, default=None
        Seeds every `random_state` in `estimator` that is unset.

    Notes
    -----
    The paper was not at hand; this follows its abstract and the MATLAB code at
    github.com/msgljn/STOPF. The forest only sets the order: labels come from the classifier, not
    from the root. Among equally good predecessors a row keeps the one that was settled first.

    References
    ----------
    J. Li and Q. Zhu, "Semi-supervised self-training method based on an optimum-path forest", IEEE
    Access 7 (2019) 36388-36399, doi:10.1109/ACCESS.2019.2903839.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from stsemi import STOPF
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> STOPF(SVC()).fit(X, [0, -1, -1, -1, -1, 1]).labeled_iter_.tolist()
    [0, 1, 2, 2, 1, 0]
    """

    def select(self, state: State) -> Iterable[Ints]:
        roots = state.y != UNLABELED
        return waves(optimum_path_forest(state.X, roots).parent, roots)
