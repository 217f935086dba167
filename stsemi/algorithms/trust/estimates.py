"""Shares of the blank rows, with 95% intervals, from a random sample of labeled ones."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stsemi.arrays import Bools, Floats, Ints

Z = 1.959964
#: Held-out answers share their training rows, so their mean varies more than a count of coin flips.
DEPENDENCE = 1.15


class Interval(NamedTuple):
    """A share between 0 and 1, with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    """An accuracy between 0 and 1, with its 95% interval."""

    accuracy: float
    low: float
    high: float


@dataclass(frozen=True)
class Trust:
    """The accuracy to expect on the unlabeled rows."""

    model: Estimate
    #: The same learner without the unlabeled rows.
    labeled_only: Estimate
    #: Always answering the most frequent class.
    majority: Estimate
    #: How many labeled rows the estimates rest on.
    n_held_out: int


@dataclass(frozen=True)
class Answers:
    """What a model says of labeled rows whose labels it was not shown."""

    codes: Ints
    #: Rows that the final model, with all labels, may get right. They raise an upper end alone.
    hopeful: Bools | None = None


@dataclass(frozen=True)
class Tally:
    """Scores held-out answers to a random sample of rows."""

    truth: Ints
    #: How many rows the estimates are for, which add their own chance. 0 stands for any number.
    n_blank: int = 0
    #: Rows of the sample that were left unlabeled. Each interval allows for any answer in them.
    unanswered: int = 0

    def rate(self, hits: Bools) -> Interval | None:
        """The share of hits among some of the sample's rows, if there are any."""
        n = len(hits)
        return self._wilson(hits.sum(), n, self.n_blank * n / len(self.truth)) if n else None

    def accuracy(self, answers: Answers, among: Bools | slice = slice(None)) -> Estimate:
        """The accuracy on rows like those `among` the sample."""
        codes, truth = answers.codes[among], self.truth[among]
        n = len(truth)
        # Hiding a label tips the class balance against it, so a learner with nothing else to go on
        # misses every time. On new rows it would do as well as its answers do when shuffled.
        by_chance = np.bincount(truth, minlength=codes.max() + 1)[codes].sum() // n
        right = max((codes == truth).sum(), by_chance)
        at_best = right if answers.hopeful is None else max(right, answers.hopeful[among].sum())
        n_blank = self.n_blank * n / len(self.truth)
        value, low, _ = self._wilson(right, n, n_blank)
        return Estimate(value, low, self._wilson(at_best, n, n_blank).high)

    def trust(self, model: Answers, labeled_only: Answers) -> Trust:
        """A model's accuracy beside its two baselines."""
        majority = Answers(np.full_like(self.truth, np.bincount(self.truth).argmax()))
        score = self.accuracy
        return Trust(score(model), score(labeled_only), score(majority), len(self.truth))

    def balanced_accuracy(self, answers: Ints) -> Interval:
        """The mean recall of the sample's classes. Their margins add in squares (Newcombe)."""
        recalls = [self.rate(answers[self.truth == code] == code) for code in np.unique(self.truth)]
        values, lows, highs = np.array(recalls).T
        below, above = (np.linalg.norm(ends - values) / len(values) for ends in (lows, highs))
        return _clipped(values.mean(), values.mean() - below, values.mean() + above)

    def share(self, code: int, held_out: Floats, expected: float) -> Interval:
        """A class's share of the blank rows, by prediction-powered inference.

        `expected` is its mean probability in them, which is corrected by how far off its
        `held_out` probabilities are in the sample.
        """
        errors, n = (self.truth == code) - held_out, len(self.truth)
        value = expected + errors.mean()
        # Two made-up errors allow for the kinds of row that a small sample has missed.
        variance = (errors.var() + 2 / n) * (1 / n + 1 / max(self.n_blank, 1))
        margin = Z * np.sqrt(variance) + self.unanswered / (n + self.unanswered)
        return _clipped(value, min(value, 1) - margin, max(value, 0) + margin)

    def _wilson(self, hits: float, n: int, n_blank: float) -> Interval:
        drawn = n + self.unanswered
        spread = Z**2 * (DEPENDENCE / drawn + (1 / max(n_blank, 1) if self.n_blank else 0))

        def end(share: float, side: int) -> float:
            margin = np.sqrt(spread * share * (1 - share) + spread**2 / 4)
            return (share + spread / 2 + side * margin) / (1 + spread)

        return _clipped(hits / n, end(hits / drawn, -1), end((hits + self.unanswered) / drawn, 1))


def _clipped(*shares: float) -> Interval:
    return Interval(*np.clip(shares, 0, 1).round(12).tolist())
