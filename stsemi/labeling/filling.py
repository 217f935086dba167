"""The values to write into a table's target and added columns, whatever its format."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from stsemi.arrays import Floats, Ints
from stsemi.data.read import provenance
from stsemi.data.read.provenance import AUDIT, GIVEN, PREDICTED, SUFFIXES, SUGGESTED, Origin
from stsemi.data.read.table import Cells, Table, distinct

#: In place of a row to copy a class from: the cell is empty.
BLANK = -1
CONFIDENCE_DIGITS = 3


def usual_rows(cells: Cells, classes: Ints, n_classes: int) -> list[int]:
    """For each class, a row with its usual spelling. One with no row gets an index past the end."""
    examples = list(range(len(cells), len(cells) + n_classes))
    for label in np.unique(classes[classes >= 0]):
        rows = np.flatnonzero(classes == label)
        _, spellings = distinct(cells[rows])
        examples[label] = int(rows[spellings == np.bincount(spellings).argmax()][0])
    return examples


class Written(NamedTuple):
    """The four columns that every writer writes, with one entry for each data row.

    A label or a guess is the row of `Filling.cells` to copy it from, so that it keeps its type and
    spelling in any format, or `BLANK`. A label that stays as it is names its own row.
    """

    labels: Ints
    #: Empty for a row that stays blank.
    sources: Cells
    #: NaN where none is shown.
    confidences: Floats
    guesses: Ints

    def confidence_texts(self, mark: str = ".") -> list[str]:
        """The confidences as text, with `mark` as the decimal mark."""
        return [
            f"{value:.{CONFIDENCE_DIGITS}f}".replace(".", mark) if value >= 0 else ""
            for value in self.confidences.tolist()
        ]

    def rows(self, mark: str = ".") -> Iterator[tuple[int | None, str, str, int]]:
        """Each row's four entries, with the confidence as text and None for an unchanged label."""
        labels = (None if label == row else label for row, label in enumerate(self.labels.tolist()))
        texts = self.sources.tolist(), self.confidence_texts(mark)
        return zip(labels, *texts, self.guesses.tolist(), strict=True)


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

    @classmethod
    def trial(
        cls, table: Table, target: int, given: Ints, borrowed: tuple[str, ...], is_target_new: bool
    ) -> "Filling":
        """Placeholder answers in every blank row, to test that they can be written."""
        answers = np.full(len(given), 0 if borrowed or given.max() >= 0 else -1)
        origins, confidence = np.full(len(given), Origin.GIVEN), np.ones(len(given))
        return cls(
            table, target, given, origins, answers, answers, confidence, borrowed, is_target_new
        )

    @property
    def width(self) -> int:
        """How many columns the file has."""
        return len(self.table.header) - self.is_target_new

    @cached_property
    def earlier(self) -> provenance.AddedColumns:
        """What the table holds from an earlier labeling."""
        return provenance.read_added_columns(self.table, self.target)

    @cached_property
    def positions(self) -> list[int]:
        """Where the `written` columns go: over the earlier ones, or at the end."""
        free = count(len(self.table.header))
        return [self.target, *(next(free) if at is None else at for at in self.earlier.positions)]

    @cached_property
    def names(self) -> dict[int, str]:
        """The names of the `written` columns, by their positions."""
        names = (self.table.name(self.target) + suffix for suffix in ("", *SUFFIXES))
        return dict(zip(self.positions, names, strict=True))

    @cached_property
    def new_names(self) -> dict[int, str]:
        """Those of the `names` that the file lacks."""
        return {position: name for position, name in self.names.items() if position >= self.width}

    @cached_property
    def cells(self) -> Cells:
        """The target's cells, and below them the `borrowed` ones."""
        own = self.table.columns[self.target]
        return np.concatenate([own, np.array(self.borrowed, own.dtype)])

    @cached_property
    def examples(self) -> dict[int, str]:
        """For each class in order, the row of `cells` with its usual spelling, and that text."""
        n_classes = len(self.borrowed) or self.given.max() + 1
        rows = usual_rows(self.table.columns[self.target], self.given, n_classes)
        return {row: str(self.cells[row]) for row in rows}

    @cached_property
    def written(self) -> Written:
        """The target and the three added columns of the output."""
        row_of_class = np.array([*self.examples, BLANK])  # class -1 takes the last entry
        is_given = self.given >= 0
        is_audit, is_suggested = self.origins == Origin.AUDIT, self.origins == Origin.SUGGESTED
        is_filled = ~is_given & (self.predicted >= 0) & ~is_audit & ~is_suggested
        labels = np.select(
            [is_filled, self.earlier.is_predicted],
            [row_of_class[self.predicted], BLANK],
            np.arange(len(is_given)),
        )
        source = np.select([is_audit, is_suggested, is_given, is_filled], range(4), 4)
        sources = np.array([AUDIT, SUGGESTED, GIVEN, PREDICTED, ""], self.cells.dtype)[source]
        # An audit row shows neither a confidence nor a guess, which could sway the user.
        confidences = np.select([is_given, is_audit], [1.0, np.nan], self.confidence)
        # A guess beside a given label is what marks it as corrected, in all later rounds.
        kept = self.earlier.guessed_classes(list(self.examples.values()))
        guesses = np.select(
            [
                is_audit | is_given & (self.origins == Origin.GIVEN),
                ~is_given,
                kept >= 0,
                self.earlier.has_guess | (self.origins == Origin.CORRECTED),
            ],
            [-1, self.guess, kept, self.given],
            -1,
        )
        return Written(labels, sources, confidences.round(CONFIDENCE_DIGITS), row_of_class[guesses])

    def texts(self, rows: Ints) -> Cells:
        """The labels or the guesses of `written` as text."""
        return np.where(rows == BLANK, "", self.cells[rows])

    def replaced_rows(self) -> Ints:
        """The rows that lose a label which the user may have typed, as no guess tells otherwise."""
        before, after = self.table.columns[self.target], self.texts(self.written.labels)
        return np.flatnonzero(self.earlier.is_unchecked & (before != "") & (before != after))
