"""What is to change in a table, whatever its format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np

from stsemi.arrays import Floats, Ints
from stsemi.data.read import provenance
from stsemi.data.read.provenance import AUDIT, GIVEN, PREDICTED, SUFFIXES, SUGGESTED, Origin
from stsemi.data.read.table import Cells, Table, distinct

#: In place of a class: leave the cell as it is, or empty it.
KEEP, ERASE = -1, -2
CONFIDENCE_DIGITS = 3


def usual_rows(cells: Cells, classes: Ints, n_classes: int) -> list[int]:
    """For each class, a row with its usual spelling. One with no row gets a place past the end."""
    examples = list(range(len(cells), len(cells) + n_classes))
    for label in np.unique(classes[classes >= 0]):
        rows = np.flatnonzero(classes == label)
        _, spellings = distinct(cells[rows])
        examples[label] = int(rows[spellings == np.bincount(spellings).argmax()][0])
    return examples


class Change(NamedTuple):
    """What one row gets. `label` and `guess` are a class, `KEEP` or `ERASE`."""

    label: int
    source: str
    confidence: str
    guess: int


@dataclass(frozen=True)
class Filling:
    """The labels to put into the column `target` of `table`."""

    table: Table
    target: int
    #: Each row's given class, or -1.
    given: Ints
    #: Each row's `Origin` in the output. A blank row that is to be audited or is suggested is
    #: marked so and stays blank, whatever `predicted` says.
    origins: Ints
    #: The class to write into each blank row, or -1 for none.
    predicted: Ints
    #: The model's answer for each blank row, also where it is held back, and its confidence.
    guess: Ints
    confidence: Floats
    #: Each class as it is spelled in the table that was learned from, if that is another.
    borrowed: tuple[str, ...] = ()
    #: Whether the target, then the last column of `table`, is not yet in the file.
    is_target_new: bool = False

    @property
    def width(self) -> int:
        """How many columns the file has."""
        return len(self.table.header) - self.is_target_new

    def added_places(self) -> list[int]:
        """Where the source, the confidence and the guess go: over earlier ones, or at the end."""
        free = count(len(self.table.header))
        earlier = provenance.added_columns(self.table, self.target)
        return [next(free) if place is None else place for place in earlier]

    def added_names(self) -> list[str]:
        """The names of the source, confidence and guess columns."""
        return [self.table.name(self.target) + suffix for suffix in SUFFIXES]

    def new_columns(self) -> dict[int, str]:
        """The names of the columns that the file lacks, by their places."""
        places = [self.target, *self.added_places()]
        columns = zip(places, [self.table.name(self.target), *self.added_names()], strict=True)
        return {place: name for place, name in columns if place >= self.width}

    def cells(self) -> Cells:
        """The target's cells, and below them the `borrowed` ones."""
        own = self.table.columns[self.target]
        return np.concatenate([own, np.array(self.borrowed, own.dtype)])

    def example_rows(self) -> list[int]:
        """For each class, a row of `cells` with its usual spelling. Predictions copy that cell."""
        n_classes = len(self.borrowed) or self.given.max() + 1
        return usual_rows(self.table.columns[self.target], self.given, n_classes)

    def spellings(self) -> list[str]:
        """Each class as it is written."""
        return self.cells()[self.example_rows()].tolist()

    def replaced_rows(self) -> Ints:
        """The rows that lose a label which the user may have typed, as no guess tells otherwise."""
        cells, labels = self.table.columns[self.target], self._labels()
        written = np.where(labels < 0, "", self.cells()[self.example_rows()][labels.clip(0)])
        is_unchecked = provenance.unchecked_rows(self.table, self.target)
        return np.flatnonzero(is_unchecked & (cells != "") & (cells != written))

    def changes(self) -> Iterator[Change]:
        """Yield each data row's change."""
        is_given, is_audit = self.given >= 0, self.origins == Origin.AUDIT
        labels = self._labels()
        sources = np.select(
            [is_audit, self.origins == Origin.SUGGESTED, is_given, labels >= 0],
            [np.array(source, dtype=object) for source in (AUDIT, SUGGESTED, GIVEN, PREDICTED)],
            "",
        )
        # A guess beside a given label is what marks it as corrected, in all later rounds.
        guesses = np.select(
            [
                is_audit | is_given & (self.origins == Origin.GIVEN),
                ~is_given,
                provenance.guessed_rows(self.table, self.target),
                self.origins == Origin.CORRECTED,
            ],
            [ERASE, self.guess, KEEP, self.given],
            ERASE,
        )
        # Whoever audits a row is not to be swayed by the model.
        confidences = np.select([is_given, is_audit], [1.0, np.nan], self.confidence)
        columns = (column.tolist() for column in (labels, sources, confidences, guesses))
        for label, source, confidence, guess in zip(*columns, strict=True):
            figure = f"{confidence:.{CONFIDENCE_DIGITS}f}" if confidence >= 0 else ""
            yield Change(label, source, figure, guess)

    def columns(self) -> tuple[Ints, list[str | None], list[float | None], Ints]:
        """The labels, sources, confidences and guesses, for a format whose values have types.

        A label or a guess is the row of `cells` that holds its value, or -1 for none.
        """
        labels, sources, confidences, guesses = zip(*self.changes(), strict=True)
        table, guess_at, examples = (
            self.table,
            self.added_places()[2],
            np.array(self.example_rows()),
        )

        def rows(classes: Sequence[int], kept: Sequence[int]) -> Ints:
            codes = np.array(classes)
            return np.select([codes == KEEP, codes == ERASE], [kept, -1], examples[codes.clip(0)])

        row_with = {cell: row for row, cell in enumerate(self.cells().tolist())}
        earlier = table.columns[guess_at if guess_at < len(table.header) else self.target]
        return (
            rows(labels, range(len(labels))),
            [source or None for source in sources],
            [float(cell) if cell else None for cell in confidences],
            rows(guesses, [row_with.get(cell, row) for row, cell in enumerate(earlier)]),
        )

    def _labels(self) -> Ints:
        is_asked = np.isin(self.origins, [Origin.AUDIT, Origin.SUGGESTED])
        is_filled = (self.given < 0) & (self.predicted >= 0) & ~is_asked
        is_stale = provenance.predicted_rows(self.table, self.target)
        return np.select([is_filled, is_stale], [self.predicted, ERASE], KEEP)
