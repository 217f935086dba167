"""Every shortcut, behind `learner_for`. None changes an answer, so a reader may skip them all."""

from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from stsemi.algorithms._fast.neighbours import NeighbourLearner, is_plain_knn
from stsemi.algorithms._fast.rbf import is_fixed_rbf
from stsemi.algorithms._fast.svm import SvmLearner
from stsemi.algorithms.learner import Learner
from stsemi.arrays import Rows


def learner_for(estimator: BaseEstimator, classes: NDArray, table: Rows) -> Learner:
    """A `Learner`, or a subclass whose `predict` gives the same answers sooner."""
    if is_plain_knn(estimator):
        return NeighbourLearner(estimator, classes, table)
    return (SvmLearner if is_fixed_rbf(estimator) else Learner)(estimator, classes, table)
