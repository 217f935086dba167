"""The values to write into a table's target and added columns, whatever its format.

What a cell's text becomes in another format: a number where that loses nothing, else text.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from stsemi.arrays import Floats, Ints
from stsemi.data.read import added_columns as provenance
from stsemi.data.read.added_columns import AUDIT, GIVEN, PREDICTED, SUFFIXES, SUGGESTED, Origin
from stsemi.data.read.cells import MISSING_NUMBER, category_key
from stsemi.data.read.table import Cells, Table, distinct
from stsemi.errors import InputError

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


#: How many rows and columns a sheet holds, and how many characters a cell does.
SHEET_ROWS, SHEET_COLUMNS, CELL_LENGTH = 1_048_576, 16_384, 32_767
#: A spreadsheet keeps so many digits.
_WHOLE_DIGITS = 15
_PLAIN = re.compile(r"-?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-][0-9]{1,3})?")
_UNFIT_FOR_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def as_numbers(values: list[str], mark: str | None) -> dict[str, int | float]:
    """The numbers among a column's different values, or none if it holds any word or code.

    Without a decimal `mark`, as in a column of classes, 1.10 is a code too.
    """
    found = {value: _number(value.strip(), mark) for value in values if not _is_missing(value)}
    numbers = {value: size for value, size in found.items() if size is not None}
    keys = {(size, category_key(value)[2]) for value, size in numbers.items() if size % 1}
    is_merged = len(keys) > len({size for size, _ in keys})  # such as 1.1 beside 1.10
    return {} if len(numbers) < len(found) or is_merged else numbers


def _is_missing(cell: str) -> bool:
    return cell.strip().casefold() in MISSING_NUMBER


def sheet_text(cell: str) -> str:
    """A text for xlsx, which spells a character that XML would lose as _x000D_."""
    text = _UNFIT_FOR_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", cell)
    # Spreadsheets count in UTF-16, where an emoji is two characters.
    if 2 * len(text) > CELL_LENGTH and len(text.encode("utf-16-le")) > 2 * CELL_LENGTH:
        raise InputError(
            f"the text that starts with {cell[:30]!r} is longer than the {CELL_LENGTH:,} "
            "characters that an xlsx cell holds; end `out` in .csv or .parquet"
        )
    return text


def check_encodable(text: str, encoding: str) -> None:
    """Refuse a text that cannot be written to a text file and read again."""
    try:
        text.encode(encoding)
        position, holder = text.find("\0"), "a text file"
    except UnicodeEncodeError as error:
        position, holder = error.start, f"the encoding {encoding}"
    except LookupError:
        raise InputError(f"`encoding`: {encoding!r} is no text encoding") from None
    if position >= 0:
        character, context = text[position], text[max(0, position - 20) : position + 20]
        name = f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
        raise InputError(
            f"{holder} cannot hold the character {character!r} ({name}) in {context!r}; end `out` "
            "in .xlsx or .parquet"
        )


def _number(cell: str, mark: str | None) -> int | float | None:
    if mark:
        grouping = "," if mark == "." else "."
        if re.fullmatch(rf"-?[1-9]\d{{0,2}}(\{grouping}\d{{3}})+(\{mark}\d*)?", cell):
            cell = cell.replace(grouping, "")
        cell = "" if grouping in cell else cell.replace(mark, ".")
    if not _PLAIN.fullmatch(cell):
        return None
    exact, size = Decimal(cell), float(cell)
    if cell.lstrip("-").isdigit():
        return int(cell) if exact.adjusted() < _WHOLE_DIGITS else None
    is_kept = exact in (Decimal(repr(size)), Decimal(f"{size:.{len(exact.as_tuple().digits)}g}"))
    return size if is_kept and (mark or repr(size) == cell) else None
