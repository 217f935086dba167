"""From a blend's held-out probabilities to answers, confidence and the evidence for them."""

from dataclasses import dataclass

import numpy as np

from stsemi.algorithms.blend.weighting import has_classmate
from stsemi.algorithms.trust.balance import fit_offsets, shifted
from stsemi.algorithms.trust.confidence import Calibration
from stsemi.algorithms.trust.estimates import Answers
from stsemi.algorithms.trust.sample import Sample
from stsemi.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Decider:
    """Turns a blend's probabilities into answers."""

    #: The correction of the class balance.
    offsets: Floats
    #: An answer is the class with the largest probability over this.
    costs: Floats

    def __call__(self, probabilities: Floats) -> Ints:
        return (shifted(probabilities, self.offsets) / self.costs).argmax(axis=1)


@dataclass(frozen=True)
class Judged:
    """The labeled rows that were held out. Nothing fitted to a row is used to answer that row."""

    rows: Ints
    truth: Ints
    folds: Ints
    sample: Sample
    #: Whether the model also learned from labels that are no part of the sample.
    is_mixed: bool
    balanced: bool

    @property
    def scored(self) -> Bools:
        """Which of `rows` are the sample's, which come in the same order."""
        return np.isin(self.rows, self.sample.rows)

    def decide(self, nested: Floats, flattered: Floats) -> tuple[Decider, Answers, Floats]:
        """The decider, its answers for the sample, and all rows' corrected probabilities."""
        corrected, offsets = nested, np.zeros(nested.shape[1])
        if self.is_mixed and not self.sample.reasons:
            corrected, offsets = nested.copy(), fit_offsets(*self._without(None, nested))
            for fold in np.unique(self.folds):
                own = self.folds == fold
                corrected[own] = shifted(nested[own], fit_offsets(*self._without(fold, nested)))
        costs = np.ones(len(offsets))
        if self.balanced:
            costs = corrected[self._used].mean(axis=0) + 1e-9
        decider = Decider(offsets, costs)
        # Nested answers err low, since each lacks some labels.
        hopeful = (decider(flattered) == self.truth) | ~has_classmate(self.truth)
        answers = Answers((corrected / costs).argmax(axis=1)[self.scored], hopeful[self.scored])
        return decider, answers, corrected

    def calibrate(self, corrected: Floats) -> tuple[Calibration, Floats]:
        """The calibration, and all rows' calibrated probabilities."""
        calibrated = np.empty_like(corrected)
        for fold in np.unique(self.folds):
            own = self.folds == fold
            calibrated[own] = Calibration(*self._without(fold, corrected))(corrected[own])
        return Calibration(*self._without(None, corrected)), calibrated

    @property
    def credit(self) -> float:
        """The share of its lead over equal probabilities that unchecked confidence keeps."""
        if not self.sample.reasons:
            return 1.0
        # By Laplace's rule of succession, n labels support (n + 1) / (n + 2) between two classes.
        n = len(self.sample.rows)
        return max(0.5, n / (n + 2)) if self.sample.is_too_small else 0.5

    @property
    def _used(self) -> Bools:
        return np.ones(len(self.rows), dtype=bool) if self.sample.reasons else self.scored

    def _without(self, fold: int | None, probabilities: Floats) -> tuple[Floats, Ints]:
        used = self._used & has_classmate(self.truth) & (self.folds != fold)
        return probabilities[used], self.truth[used]


@dataclass(frozen=True)
class Evidence:
    """What a fit knows about its own answers."""

    judged: Judged
    #: The judged rows' calibrated probabilities, from fits that never saw their labels.
    probabilities: Floats
    #: The answers for the sample.
    answers: Answers
    #: Each class's mean probability in the blank rows.
    expected: Floats
    #: The labeled rows that were set aside as copies.
    copies: Bools
