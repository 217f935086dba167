"""The input and output of an ensemble member: transformed features, training data and scores."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from stsemi.arrays import Bools, Floats, Ints, Rows
from stsemi.encoding import Columns, Encoder, Texts

#: Features are clipped here, so that their squares fit the 32-bit floats of a tree.
MAX_MAGNITUDE = 1e9
#: The number of the text's SVD components that `Features.with_text` appends.
N_TEXT_COMPONENTS = 30
FOLDS = 10


@dataclass(frozen=True)
class Features:
    """The same rows under three transforms, each with mean 0 and standard deviation about 1."""

    #: Standardized values (z-scores).
    standard: Floats
    #: The quantile transform to a uniform distribution, which is robust to skew and outliers.
    ranks: Floats
    #: The quantile transform to a normal distribution (normal scores).
    normal: Floats
    #: The text columns, which the three arrays leave out.
    texts: Texts | None = None

    def __getitem__(self, rows: slice) -> "Features":
        texts = self.texts and self.texts[rows]
        return Features(self.standard[rows], self.ranks[rows], self.normal[rows], texts)

    @property
    def with_text(self) -> "Features":
        """These features, with the text's leading SVD components as extra columns."""
        if self.texts is None:
            return self
        axes = self.texts.svd[:, :N_TEXT_COMPONENTS]
        return Features(
            np.c_[self.standard, axes], np.c_[self.ranks, axes], np.c_[self.normal, axes]
        )


class FeatureTransformer:
    """Imputation, encoding and scaling, fitted to a sample. Call it to get any rows' `Features`."""

    def __init__(self, sample: Rows, columns: Columns):
        self._columns, self._encoder = columns, Encoder("none").fit(sample, columns=columns)
        table = self._encode(sample)
        self._kept = (table != table[0]).any(axis=0)
        self._kept[0] |= not self._kept.any()
        table = table[:, self._kept]
        # Dividing first keeps the variance of huge or tiny values within floating point.
        self._magnitude = np.where(table.any(axis=0), np.abs(table).max(axis=0), 1.0)
        table = table / self._magnitude

        self._quantiles = []
        for column in table.T:
            values, counts = np.unique(column, return_counts=True)
            self._quantiles.append((values, (counts.cumsum() - counts / 2) / len(column)))
        is_binary = np.array([len(values) <= 2 for values, _ in self._quantiles])

        self._scales = []
        for values in self._transforms(table):
            # A rare category would otherwise outweigh every other column in a distance.
            scale = np.maximum(values.std(axis=0), is_binary * np.ptp(values, axis=0) / 3)
            self._scales.append((values.mean(axis=0), np.where(scale > 1e-15, scale, 1.0)))
        units = self._scales[0][1] * self._magnitude
        self.units: Floats = units / units.max()

    def __call__(self, rows: Rows) -> Features:
        with np.errstate(over="ignore"):
            table = self._encode(rows)[:, self._kept] / self._magnitude
            standard, ranks, normal = [
                np.clip((values - mean) / scale, -MAX_MAGNITUDE, MAX_MAGNITUDE)
                for values, (mean, scale) in zip(self._transforms(table), self._scales, strict=True)
            ]
        return Features(standard, ranks, normal, self._columns.texts(rows))

    def _encode(self, rows: Rows) -> Floats:
        """Encode all columns but the text. A table with only text gets one constant column."""
        table = self._encoder.without_text(rows)
        return table if table.size else np.zeros((len(rows), 1))

    def _transforms(self, table: Floats) -> tuple[Floats, Floats, Floats]:
        pairs = zip(table.T, self._quantiles, strict=True)
        ranks = np.column_stack([np.interp(column, *quantiles) for column, quantiles in pairs])
        return table, ranks, ndtri(ranks)


@dataclass(frozen=True)
class PrincipalAxes:
    """Principal component analysis: the axes, as columns, and their variances, largest first."""

    directions: Floats
    variances: Floats

    @classmethod
    def fit(cls, rows: Floats) -> "PrincipalAxes":
        _, singular, directions = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
        return cls(directions.T, singular**2 / len(rows))


def project(transform: str, axes: Floats, features: Features) -> Floats:
    """Project one of the arrays of `features`, such as "ranks", onto the columns of `axes`."""
    return getattr(features, transform) @ axes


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
        return PrincipalAxes.fit(self.pool.standard)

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
