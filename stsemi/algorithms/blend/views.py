"""Unsupervised feature transforms: standardization, quantile transforms and principal axes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from stsemi.arrays import Floats, Rows
from stsemi.encoding import Columns, Encoder, Texts

#: Features are clipped here, so that their squares fit the 32-bit floats of a tree.
MAX_MAGNITUDE = 1e9
#: The number of the text's SVD components that `Features.with_text` appends.
N_TEXT_COMPONENTS = 30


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
        axes = self.texts.axes[:, :N_TEXT_COMPONENTS]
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
    def of(cls, rows: Floats) -> "PrincipalAxes":
        _, singular, directions = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
        return cls(directions.T, singular**2 / len(rows))
