"""95% intervals for accuracy, precision, recall and class shares in the unlabeled rows.

`RandomSampleIntervals` is for labels that are a random sample. `LabelShiftIntervals` assumes only
that they are random within each class. In both, recall has Wilson's interval within its class, and
every interval includes the chance variation of the unlabeled rows.

The final model has more labels than the out-of-fold models, so it may do better than they did. The
upper ends of accuracy and recall therefore count the predictions of the final ensemble weights, and
count a class's only label as right.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.sparse import csr_array
from scipy.stats import binom
from sklearn.preprocessing import normalize

from stsemi.algorithms.ensemble.stacking import is_singleton
from stsemi.arrays import Bools, Floats, Ints

Z = 1.959964
#: Out-of-fold predictions share training rows, so their mean varies more than a binomial one.
VARIANCE_INFLATION = 1.15
#: The weight, in labels, of the prior that a class is recognized as well as the average class.
PRIOR_WEIGHT = 3.0
#: The ridge penalty on the class shares, in standard errors of a mean prediction.
SHARE_PENALTY = 2.0


class Interval(NamedTuple):
    """A proportion between 0 and 1, with its 95% interval."""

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
    #: The same estimator without the unlabeled rows.
    labeled_only: Estimate
    #: Always predicting the most frequent class.
    majority: Estimate
    #: The number of labeled rows that were scored.
    n_held_out: int


@dataclass(frozen=True)
class Predictions:
    """Out-of-fold predictions for the scored rows."""

    codes: Ints
    #: The rows that the final model, which has more labels, may get right. For upper ends only.
    optimistic: Bools


class Intervals(ABC):
    """What the two sampling assumptions have in common: recall is a proportion within a class.

    `y` holds the classes of the scored rows. `n_unlabeled` adds the chance variation of the rows to
    be predicted; 0 stands for any number. `n_unanswered` rows of an audit were left unlabeled, and
    each counts as wrong for the lower end of an interval, and as right for the upper end.
    """

    #: Each class's share of the unlabeled rows.
    shares: list[Interval]

    def __init__(self, y: Ints, n_unlabeled: int, n_unanswered: int = 0):
        self.y, self.n_unlabeled, self.n_unanswered = y, n_unlabeled, n_unanswered
        #: The fraction of the unlabeled rows that each scored row represents.
        self.weights = np.full(len(y), 1 / len(y))

    @abstractmethod
    def accuracy(self, predictions: Predictions, subset: Bools) -> Interval:
        """The accuracy on the unlabeled rows that are like this `subset` of the scored rows."""

    @abstractmethod
    def precision(self, codes: Ints, label: int) -> Interval:
        """How often a prediction of `label` is correct. It must occur in `codes`."""

    def recall(self, predictions: Predictions, label: int) -> Interval:
        """The recall of a class that occurs among the scored rows."""
        subset = self.y == label
        correct = (predictions.codes[subset] == label).sum()
        # Holding out a label removes much of a small class, so allow one more correct row.
        n_optimistic = max(min(correct + 1, subset.sum()), predictions.optimistic[subset].sum())
        return self._wilson(correct, subset, n_optimistic)

    def balanced_accuracy(self, predictions: Predictions) -> Interval:
        """The mean recall. The classes' margins add in squares (Newcombe's method)."""
        values, lows, highs = np.array([self.recall(predictions, c) for c in np.unique(self.y)]).T
        below, above = (np.linalg.norm(ends - values) / len(values) for ends in (lows, highs))
        return _clipped(values.mean(), values.mean() - below, values.mean() + above)

    def _wilson(self, correct: int, subset: Bools, n_optimistic: int = 0) -> Interval:
        """Wilson's score interval. The upper end uses `n_optimistic`, if that is higher."""
        n = subset.sum()
        n_drawn, n_predicted = n + self.n_unanswered, self.n_unlabeled * self.weights[subset].sum()
        z2_over_n = Z**2 * VARIANCE_INFLATION / n_drawn
        if self.n_unlabeled:
            z2_over_n += Z**2 / max(n_predicted, 1)

        def end(count: int, side: int) -> float:
            rate = count / n_drawn
            margin = np.sqrt(z2_over_n * rate * (1 - rate) + z2_over_n**2 / 4)
            return (rate + z2_over_n / 2 + side * margin) / (1 + z2_over_n)

        high = end(max(correct, n_optimistic) + self.n_unanswered, 1)
        return _clipped(correct / n, end(correct, -1), high)


class RandomSampleIntervals(Intervals):
    """Wilson intervals, and class shares by prediction-powered inference (Angelopoulos 2023).

    A class's share is its mean probability in the `unlabeled` rows, corrected by the mean error of
    its out-of-fold probabilities in the `scored` ones.
    """

    def __init__(
        self, y: Ints, scored: Floats, unlabeled: Floats, n_unlabeled: int, n_unanswered: int = 0
    ):
        super().__init__(y, n_unlabeled, n_unanswered)
        errors, n = np.eye(scored.shape[1])[y] - scored, len(y)
        values = unlabeled.mean(axis=0) + errors.mean(axis=0)
        # Two pseudo-errors allow for kinds of row that a small sample has missed.
        variance = (errors.var(axis=0) + 2 / n) * (1 / n + 1 / max(n_unlabeled, 1))
        variance += _subsampling_variance(unlabeled, n_unlabeled)
        margins = Z * np.sqrt(variance) + n_unanswered / (n + n_unanswered)
        self.shares = [
            _clipped(value, min(value, 1) - margin, max(value, 0) + margin)
            for value, margin in zip(values, margins, strict=True)
        ]

    def accuracy(self, predictions: Predictions, subset: Bools) -> Interval:
        codes, y = predictions.codes[subset], self.y[subset]
        # Holding out a label shifts the class prior against it, so a model with no other signal
        # is always wrong. On new rows it would do as well as its predictions do when shuffled.
        by_chance = np.bincount(y, minlength=codes.max() + 1)[codes].sum() // len(y)
        correct = max((codes == y).sum(), by_chance)
        return self._wilson(correct, subset, predictions.optimistic[subset].sum())

    def precision(self, codes: Ints, label: int) -> Interval:
        subset = codes == label
        return self._wilson((self.y[subset] == label).sum(), subset)


class LabelShiftIntervals(Intervals):
    """Black-box shift estimation (Lipton et al. 2018) under a Bayesian bootstrap.

    The mean prediction for the `unlabeled` rows is a mixture of the mean predictions for the
    `scored` rows of each class. Each bootstrap draw reweights the scored rows within their class,
    solves for the mixture's class shares, and scales each class's weights to its share. Any metric
    is then a weighted mean, whose spread over the draws includes the uncertainty of the shares.

    A class with a single label, such as a typo, has a poorly known share and widens all intervals.
    """

    def __init__(
        self, y: Ints, scored: Floats, unlabeled: Floats, n_unlabeled: int, rng: np.random.Generator
    ):
        super().__init__(y, n_unlabeled)
        n_classes = scored.shape[1]
        n_draws = int(np.clip(10_000 // n_classes, 100, 500))
        counts = np.bincount(y, minlength=n_classes)
        row_weights = rng.exponential(size=(n_draws, len(y)))
        row_weights /= (row_weights @ np.eye(n_classes)[y])[:, y]

        #: The class shares of the unlabeled rows in each draw.
        self.share_draws = self._draw_shares(row_weights, scored, unlabeled, rng)
        self._draws = row_weights * self.share_draws[:, y] + 1e-12
        self.weights = self._draws.mean(axis=0)
        #: One over the effective sample size: the weight of a typical scored row.
        self._typical_weight = self.share_draws**2 @ (1 / counts.clip(1))
        self._extra_row, self._quantiles = rng.exponential(size=n_draws), rng.uniform(size=n_draws)

        # A bootstrap only resamples the errors that were observed. Add the variance of one more.
        shares = self.share_draws.mean(axis=0)
        one_error = np.maximum(shares / (counts + PRIOR_WEIGHT), self._typical_weight.mean())
        low, high = np.quantile(rng.normal(self.share_draws, one_error), [0.025, 0.975], axis=0)
        self.shares = list(map(_clipped, shares, low, high))

    def accuracy(self, predictions: Predictions, subset: Bools) -> Interval:
        correct = predictions.codes == self.y
        return self._proportion(correct, subset, predictions.optimistic)

    def precision(self, codes: Ints, label: int) -> Interval:
        subset, correct = codes == label, self.y == label
        return self._proportion(correct, subset, correct)

    def _draw_shares(
        self, row_weights: Floats, scored: Floats, unlabeled: Floats, rng: np.random.Generator
    ) -> Floats:
        """Solve confusion matrix × shares = mean prediction, once for each bootstrap draw."""
        (n_draws, n), k, y = row_weights.shape, scored.shape[1], self.y
        counts = np.bincount(y, minlength=k)
        # The unlabeled rows vary around their classes' means as the scored ones do.
        residuals = scored - (np.eye(k)[y].T @ scored)[y] / counts[y, None]
        noise = rng.normal(size=(n_draws, n)) @ residuals / np.sqrt(n * self.n_unlabeled)
        noise += rng.normal(
            0, _subsampling_variance(unlabeled, self.n_unlabeled) ** 0.5, noise.shape
        )
        # The only label of a class is always mispredicted when held out, so it is no evidence.
        by_class = csr_array((~is_singleton(y), (y, np.arange(n))), shape=(k, n), dtype=float)
        sums = by_class @ scored
        recall = np.average((sums.diagonal() + 0.5) / (counts + 1), weights=(counts > 1) + 1e-12)
        prior = PRIOR_WEIGHT * np.where(np.eye(k), recall, (1 - recall) / max(k - 1, 1))

        # Center the draws on the nearest feasible mixture. Otherwise the constraint shares >= 0
        # would clip all of them to the same value, and the interval would be too narrow.
        expected = normalize(sums + prior, norm="l1").T
        mixture = expected @ nnls(expected, unlabeled.mean(axis=0), maxiter=50 * k)[0]

        # A ridge penalty pulls poorly identified shares towards a draw from a uniform prior.
        penalty = SHARE_PENALTY * np.sqrt(scored.var(axis=0).mean() / n) + 1e-3
        penalties = np.r_[penalty * np.eye(k), np.full((1, k), 10.0)]  # the last: sum to 1
        shares = rng.dirichlet(np.ones(k), size=n_draws)
        for draw, weights in enumerate(row_weights * counts[y]):
            confusion = by_class @ (weights[:, None] * scored) + rng.gamma(prior)
            system = np.vstack([confusion.T / confusion.sum(axis=1), penalties])
            target = np.concatenate([mixture + noise[draw], penalties @ shares[draw]])
            shares[draw] = nnls(system, target, maxiter=50 * k)[0]
        return normalize(shares, norm="l1")

    def _proportion(self, correct: Bools, subset: Bools, optimistic: Bools) -> Interval:
        # As in a Clopper-Pearson interval, each end allows for one more outcome of its own kind.
        # That outcome has the weight of a typical row: of these, or of all, whichever is larger.
        weights = self.weights[subset]
        extra_row = self._extra_row * np.maximum(
            self._typical_weight, weights @ weights / weights.sum()
        )
        total = self._draws @ subset + extra_row
        n_predicted = max(round(self.n_unlabeled * weights.sum()), 1)

        def end(successes: Floats, level: float) -> float:
            counts = binom.ppf(self._quantiles, n_predicted, np.clip(successes / total, 0, 1))
            return np.quantile(counts, level) / n_predicted

        value = np.average(correct[subset], weights=weights)
        successes = self._draws @ (correct & subset)
        at_most = np.maximum(successes, self._draws @ (optimistic & subset)) + extra_row
        return _clipped(value, end(successes, 0.025), end(at_most, 0.975))


def _subsampling_variance(unlabeled: Floats, n_unlabeled: int) -> Floats:
    """The variance of the mean prediction, if it comes from only some of the unlabeled rows."""
    return unlabeled.var(axis=0) * max(1 / len(unlabeled) - 1 / max(n_unlabeled, 1), 0)


def _clipped(value: float, low: float, high: float) -> Interval:
    return Interval(*np.clip([value, min(low, value), max(high, value)], 0, 1).round(12).tolist())
