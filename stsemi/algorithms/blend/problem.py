"""What a candidate is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stsemi.algorithms.blend.views import Axes, Views
from stsemi.arrays import Bools, Floats, Ints

FOLDS = 10
#: Maps rows to one score a class, on roughly the scale of a log-probability.
Scorer = Callable[[Views], Floats]
#: Maps rows to the points between which a candidate measures distances.
Embedding = Callable[[Views], Floats]


@dataclass(frozen=True)
class Fitted:
    """A fitted candidate."""

    #: The scores of each judged row, from a fit that never saw that row's label.
    held_out: Floats
    score: Scorer


@dataclass(frozen=True)
class Problem:
    """The rows to learn from, in random order."""

    labeled: Views
    #: One row for each labeled row, 1 in the column of its class.
    targets: Floats
    #: The first so many labeled rows are held out in turn. Costly candidates learn from no others.
    n_judged: int
    #: The judged rows, then the unlabeled ones.
    pool: Views
    #: The pool, then as many more unlabeled rows as a graph can hold.
    nodes: Views
    #: The factors that turn standard scores back into the columns' own units, up to one scale.
    units: Floats
    seed: int

    @property
    def judged(self) -> Views:
        return self.labeled[: self.n_judged]

    @property
    def judged_targets(self) -> Floats:
        return self.targets[: self.n_judged]

    @property
    def unlabeled(self) -> Views:
        return self.pool[self.n_judged :]

    @cached_property
    def pool_axes(self) -> Axes:
        return Axes.of(self.pool.standard)

    @cached_property
    def folds(self) -> Ints:
        """Each judged row's fold. Stratifying would let a hidden label steer its own fit."""
        return np.arange(self.n_judged) % FOLDS

    @cached_property
    def visible(self) -> Bools:
        """Which labels each fit sees: one line for each fold, then the final fit's."""
        visible = np.ones((self.folds.max() + 2, len(self.targets)), dtype=bool)
        visible[self.folds, np.arange(self.n_judged)] = False
        return visible

    def own_fold(self, scores: Floats) -> Floats:
        """From scores indexed by fit, row and class, each judged row's from the fit that hid it."""
        return scores[self.folds, np.arange(self.n_judged)]


def from_shares(shares: Floats) -> Floats:
    """Scores from votes or probabilities. The floor keeps a confident mistake finite."""
    return np.log(shares + 0.04 / shares.shape[-1])


def from_regression(fitted: Floats) -> Floats:
    """Scores from a regression on 0/1 targets, whose margins narrow as classes multiply."""
    return fitted * (2 + 1.5 * np.log(fitted.shape[-1]))
