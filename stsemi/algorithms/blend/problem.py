"""The interface of an ensemble member: the training data it receives, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stsemi.algorithms.blend.views import Features, PrincipalAxes
from stsemi.arrays import Bools, Floats, Ints

FOLDS = 10
#: A decision function: one score per row and class, on roughly the scale of a log-probability.
Scorer = Callable[[Features], Floats]
#: Maps rows to the space in which a member measures distances.
Embedding = Callable[[Features], Floats]


@dataclass(frozen=True)
class FittedMember:
    """A member's out-of-fold scores, and the decision function of its fit to all labels."""

    #: Shape (n_held_out, n_classes). Each row is scored by a fit that did not see its label.
    out_of_fold: Floats
    decision_function: Scorer


@dataclass(frozen=True)
class TrainingData:
    """The training rows, in random order, and the cross-validation folds that members share."""

    labeled: Features
    #: The one-hot encoded labels, of shape (n_labeled, n_classes).
    targets: Floats
    #: The first `n_held_out` labeled rows get out-of-fold scores. Kernels and graphs use no others.
    n_held_out: int
    #: The held-out rows, followed by a sample of the unlabeled rows.
    pool: Features
    #: The nodes of the graphs: the pool, followed by more unlabeled rows.
    nodes: Features
    #: Factors that convert standardized features to their original units, up to a common scale.
    units: Floats
    seed: int

    @property
    def held_out(self) -> Features:
        return self.labeled[: self.n_held_out]

    @property
    def held_out_targets(self) -> Floats:
        return self.targets[: self.n_held_out]

    @property
    def unlabeled(self) -> Features:
        return self.pool[self.n_held_out :]

    @cached_property
    def pool_axes(self) -> PrincipalAxes:
        return PrincipalAxes.of(self.pool.standard)

    @cached_property
    def folds(self) -> Ints:
        """Each held-out row's fold. Stratified folds would let a label affect its own score."""
        return np.arange(self.n_held_out) % FOLDS

    @cached_property
    def train_masks(self) -> Bools:
        """The labels that each fit uses, of shape (n_folds + 1, n_labeled). The last uses all."""
        masks = np.ones((self.folds.max() + 2, len(self.targets)), dtype=bool)
        masks[self.folds, np.arange(self.n_held_out)] = False
        return masks

    def select_out_of_fold(self, scores: Floats) -> Floats:
        """Pick the out-of-fold scores from an array of shape (n_fits, n_rows, n_classes)."""
        return scores[self.folds, np.arange(self.n_held_out)]


def probability_scores(probabilities: Floats) -> Floats:
    """Log-probabilities, with additive smoothing so that a confident mistake has a finite loss."""
    return np.log(probabilities + 0.04 / probabilities.shape[-1])


def regression_scores(predicted: Floats) -> Floats:
    """Scores from a regression on one-hot targets, scaled up as more classes narrow its margins."""
    return predicted * (2 + 1.5 * np.log(predicted.shape[-1]))
