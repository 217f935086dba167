"""The supervised baseline: the classifier trained on the labeled rows only."""

from collections.abc import Iterable

from stsemi.algorithms.self_labeling import SelfLabeling, State
from stsemi.arrays import Ints


class Supervised(SelfLabeling):
    """The base classifier, trained on the labeled rows alone.

    Parameters
    ----------
    estimator : classifier, default=None
        The base classifier, which is cloned. None means 3 nearest neighbors, or 1 if a class
        has a single label.
    random_state : int, RandomState or None, default=None
        Seeds every `random_state` in `estimator` that is unset.

    Examples
    --------
    >>> from stsemi import Supervised
    >>> Supervised().fit([[0], [1], [2], [8], [9]], [0, 0, -1, 1, 1]).labeled_iter_.tolist()
    [0, 0, -1, 0, 0]
    """

    _reads_features = False

    def select(self, state: State) -> Iterable[Ints]:
        return ()
