"""The four columns that labeling writes, in any format: target, source, confidence and guess."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import count

import numpy as np

from stsemi.arrays import Floats, Ints
from stsemi.data.read.added_columns import SOURCES, SUFFIXES, AddedColumns, Origin
from stsemi.data.read.cells import MISSING_NUMBER, category_key
from stsemi.data.read.table import Cells, Table, distinct

#: The index that stands for an empty label or guess.
BLANK = -1
CONFIDENCE_DIGITS = 3
#: A spreadsheet keeps this many digits of an integer.
_INTEGER_DIGITS = 15
_PLAIN_NUMBER = re.compile(r"-?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-][0-9]{1,3})?")


class NewColumns:
    """The new content of the column `target` of `table` and of the three added columns.

    `y` is each row's given class, or -1. `training_classes` are the class names, if a training
    table is used. Until `fill` is called the columns hold placeholders, for a trial write.

    A label or a guess is an index into `cells`, or `BLANK`. The writers copy that cell, so a
    prediction has the type and the spelling of the user's own labels.
    """

    def __init__(
        self,
        table: Table,
        target: int,
        earlier: AddedColumns,
        y: Ints,
        training_classes: Sequence[str] = (),
        is_target_new: bool = False,
    ):
        self.table, self.target, self.earlier, self.y = table, target, earlier, y
        self.training_classes, self.is_target_new = training_classes, is_target_new
        #: The number of columns in the input. A new target is only in `table`.
        self.width = len(table.header) - is_target_new
        # The added columns replace those of an earlier output, or else go at the end.
        free = count(len(table.header))
        self.positions = [target, *(next(free) if i is None else i for i in earlier.positions)]
        names = (table.name(target) + suffix for suffix in ("", *SUFFIXES))
        self.names = dict(zip(self.positions, names, strict=True))
        self.new_names = {i: name for i, name in self.names.items() if i >= self.width}

        cells = table.columns[target]
        self.cells = np.concatenate([cells, np.array(training_classes, cells.dtype)])
        indices = representative_rows(cells, y, len(training_classes) or y.max() + 1)
        #: For each class in order, the index of the cell to copy, and that cell's text.
        self.classes = {index: str(self.cells[index]) for index in indices}
        placeholder = np.where(y < 0, 0 if self.classes else -1, -1)
        self.fill(np.full(len(y), Origin.GIVEN), placeholder, placeholder, np.ones(len(y)))

    def fill(self, origins: Ints, predicted: Ints, guess: Ints, confidence: Floats) -> None:
        """Set `labels`, `sources`, `confidences` and `guesses` from the fields of a `Labeling`."""
        cell_of_class = np.array([*self.classes, BLANK])  # class -1 selects the last entry
        is_given, is_filled = self.y >= 0, predicted >= 0
        is_audit, is_suggested = origins == Origin.AUDIT, origins == Origin.SUGGESTED
        unchanged = np.where(self.earlier.is_predicted, BLANK, np.arange(len(self.y)))
        self.labels = np.where(is_filled, cell_of_class[predicted], unchanged)

        given, filled, audit, suggested = SOURCES
        source = np.select([is_audit, is_suggested, is_given, is_filled], range(4), 4)
        self.sources = np.array([audit, suggested, given, filled, ""], self.cells.dtype)[source]

        # An audit row shows no confidence and no guess, as they could influence the user.
        confidence = np.select([is_given, is_audit], [1.0, np.nan], confidence)
        self.confidences = confidence.round(CONFIDENCE_DIGITS)
        # A guess beside a given label marks that label as corrected, in all later rounds.
        earlier_guess = self.earlier.guessed_classes(list(self.classes.values()))
        is_marked = self.earlier.has_guess | (origins == Origin.CORRECTED)
        marker = np.select([earlier_guess >= 0, is_marked], [earlier_guess, self.y], -1)
        has_no_guess = is_audit | (is_given & (origins == Origin.GIVEN))
        self.guesses = cell_of_class[np.select([has_no_guess, is_given], [-1, marker], guess)]

    def texts(self, indices: Ints) -> Cells:
        """`labels` or `guesses` as text."""
        return np.where(indices == BLANK, "", self.cells[indices])

    def confidence_texts(self, decimal_mark: str) -> list[str]:
        return [
            f"{value:.{CONFIDENCE_DIGITS}f}".replace(".", decimal_mark) if value >= 0 else ""
            for value in self.confidences.tolist()
        ]

    def by_line(self, decimal_mark: str = ".") -> dict[int, tuple[int | None, str, str, int]]:
        """The label (None if unchanged), source, confidence and guess for each line with data."""
        labels = (None if label == row else label for row, label in enumerate(self.labels.tolist()))
        texts = self.sources.tolist(), self.confidence_texts(decimal_mark)
        rows = zip(labels, *texts, self.guesses.tolist(), strict=True)
        return dict(zip(self.table.lines.tolist(), rows, strict=True))

    def replaced_rows(self) -> Ints:
        """The earlier predictions that change, and have no guess to show if the user typed them."""
        before, after = self.table.columns[self.target], self.texts(self.labels)
        return np.flatnonzero(self.earlier.is_unchecked & (before != "") & (before != after))


def representative_rows(cells: Cells, y: Ints, n_classes: int) -> list[int]:
    """For each class, a row with its most common spelling, or `len(cells)` + class if none."""
    result = list(range(len(cells), len(cells) + n_classes))
    for label in np.unique(y[y >= 0]):
        rows = np.flatnonzero(y == label)
        _, spellings = distinct(cells[rows])
        result[label] = int(rows[spellings == np.bincount(spellings).argmax()][0])
    return result


def as_numbers(texts: list[str], decimal_mark: str | None) -> dict[str, int | float]:
    """Convert a column's unique texts to numbers, or return {} if that would lose information.

    A leading zero, a plus sign and an integer's 16th digit count as information. Without a
    `decimal_mark`, as for class names, so does a trailing zero (1.10).
    """
    present = [text for text in texts if text.strip().casefold() not in MISSING_NUMBER]
    parsed = {text: _exact_number(text.strip(), decimal_mark) for text in present}
    numbers = {text: number for text, number in parsed.items() if number is not None}
    keys = {(number, category_key(text)[2]) for text, number in numbers.items() if number % 1}
    merges_values = len(keys) > len({number for number, _ in keys})  # such as 1.1 and 1.10
    return {} if len(numbers) < len(parsed) or merges_values else numbers


def _exact_number(cell: str, mark: str | None) -> int | float | None:
    if mark:
        grouping = "," if mark == "." else "."
        if re.fullmatch(rf"-?[1-9]\d{{0,2}}(\{grouping}\d{{3}})+(\{mark}\d*)?", cell):
            cell = cell.replace(grouping, "")
        cell = "" if grouping in cell else cell.replace(mark, ".")
    if not _PLAIN_NUMBER.fullmatch(cell):
        return None
    exact, number = Decimal(cell), float(cell)
    if cell.lstrip("-").isdigit():
        return int(cell) if exact.adjusted() < _INTEGER_DIGITS else None
    n_digits = len(exact.as_tuple().digits)
    is_exact = exact in (Decimal(repr(number)), Decimal(f"{number:.{n_digits}g}"))
    return number if is_exact and (mark or repr(number) == cell) else None
