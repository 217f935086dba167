"""The forms in which candidates see a row. No label has a part in any of them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from stsemi.arrays import Floats, Rows
from stsemi.encoding import Columns, Encoder, Texts

#: Standard scores stop here, so that their squares fit the 32-bit floats of a tree.
FARTHEST = 1e9
#: So many of the text's axes can join the columns.
JOINED_AXES = 30


@dataclass(frozen=True)
class Views:
    """The same rows three times. Every column is centred, with a spread of about 1."""

    standard: Floats
    #: Each value's rank in its column, which no skew or outlier can distort.
    ranks: Floats
    #: The ranks, bent into a normal distribution.
    normal: Floats
    #: The text columns, which are in none of the three.
    texts: Texts | None = None

    def __getitem__(self, rows: slice) -> "Views":
        texts = self.texts and self.texts[rows]
        return Views(self.standard[rows], self.ranks[rows], self.normal[rows], texts)

    @property
    def with_text(self) -> "Views":
        """The whole rows: the text's main axes are further columns."""
        if self.texts is None:
            return self
        axes = self.texts.axes[:, :JOINED_AXES]
        return Views(np.c_[self.standard, axes], np.c_[self.ranks, axes], np.c_[self.normal, axes])


class Viewer:
    """Learns from a sample how to impute, encode and scale, then turns any rows into `Views`."""

    def __init__(self, sample: Rows, columns: Columns):
        self._columns, self._encoder = columns, Encoder("none").fit(sample, columns=columns)
        table = self._encode(sample)
        self._kept = (table != table[0]).any(axis=0)
        self._kept[0] |= not self._kept.any()
        table = table[:, self._kept]
        # Dividing first keeps the variance of huge or tiny values within floating point.
        self._magnitude = np.where(table.any(axis=0), np.abs(table).max(axis=0), 1.0)
        table = table / self._magnitude

        self._ladders = []
        for column in table.T:
            values, counts = np.unique(column, return_counts=True)
            self._ladders.append((values, (counts.cumsum() - counts / 2) / len(column)))
        two_valued = np.array([len(values) <= 2 for values, _ in self._ladders])

        self._scales = []
        for form in self._forms(table):
            # A rare category would otherwise outweigh every other column in a distance.
            spread = np.maximum(form.std(axis=0), two_valued * np.ptp(form, axis=0) / 3)
            self._scales.append((form.mean(axis=0), np.where(spread > 1e-15, spread, 1.0)))
        units = self._scales[0][1] * self._magnitude
        self.units: Floats = units / units.max()

    def __call__(self, rows: Rows) -> Views:
        with np.errstate(over="ignore"):
            table = self._encode(rows)[:, self._kept] / self._magnitude
            standard, ranks, normal = [
                np.clip((form - centre) / spread, -FARTHEST, FARTHEST)
                for form, (centre, spread) in zip(self._forms(table), self._scales, strict=True)
            ]
        return Views(standard, ranks, normal, self._columns.texts(rows))

    def _encode(self, rows: Rows) -> Floats:
        """A table of text alone gets a constant column."""
        table = self._encoder.without_text(rows)
        return table if table.size else np.zeros((len(rows), 1))

    def _forms(self, table: Floats) -> tuple[Floats, Floats, Floats]:
        pairs = zip(table.T, self._ladders, strict=True)
        ranks = np.column_stack([np.interp(column, *ladder) for column, ladder in pairs])
        return table, ranks, ndtri(ranks)


@dataclass(frozen=True)
class Axes:
    """The principal axes of some rows, as columns, and the variance along each, largest first."""

    directions: Floats
    variances: Floats

    @classmethod
    def of(cls, rows: Floats) -> "Axes":
        _, singular, directions = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
        return cls(directions.T, singular**2 / len(rows))
