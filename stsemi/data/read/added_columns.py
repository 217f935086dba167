"""Reading the source, confidence and guess columns that an earlier `stsemi label` added.

They show which labels are predictions, and which of these the user has since corrected.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from stsemi.arrays import Bools, Floats, Ints
from stsemi.data.read import keel
from stsemi.data.read.cells import MISSING, number, numbers
from stsemi.data.read.table import SAMPLE_ROWS, Cells, Table, casefolded, distinct, tidy

#: What is appended to the target's name for the added columns.
SUFFIXES = ("_source", "_confidence", "_guess")
SOURCES = GIVEN, PREDICTED, AUDIT, SUGGESTED = "given", "predicted", "audit", "suggested"
_MANY_CORRECTIONS = 10


class Origin(IntEnum):
    """How a row's label was, or is to be, obtained."""

    #: The user chose the row. Also any unlabeled row that was not picked for labeling.
    GIVEN = 0
    #: The row was drawn at random.
    AUDIT = 1
    #: The row was picked as worth labeling.
    SUGGESTED = 2
    #: The user saw the model's answer, and replaced or confirmed it.
    CORRECTED = 3


def added_columns(table: Table, target: int) -> tuple[int | None, ...]:
    """The indices of the target's source, confidence and guess columns, or None if absent."""
    if table.header_line is None and not any(table.header):
        return _unnamed_columns(table, target)
    # A name may have kept the apostrophe that protected it in a CSV file.
    positions = {name.lstrip("'"): position for position, name in enumerate(table.header)}
    return tuple(positions.get(table.name(target).lstrip("'") + suffix) for suffix in SUFFIXES)


def is_labeled_output(table: Table) -> bool:
    """Whether the table has a source column, for whichever target."""
    return any(
        is_source_column(table.columns[position])
        for position, name in enumerate(table.header)
        if name.endswith(SUFFIXES[0]) or table.header_line is None
    )


def is_source_column(cells: Cells) -> bool:
    """Whether a column is a source column by its content, allowing for a few remarks."""
    words = [casefolded(cell) for cell in _sample(cells)]
    return 2 * sum(word in SOURCES for word in words) > len(words)


@dataclass(frozen=True)
class AddedColumns:
    """What an earlier labeling wrote into a table, and how the user has edited it."""

    #: The indices of the source, confidence and guess columns, or None for one that is absent.
    positions: tuple[int | None, ...]
    #: Each row's `Origin`. A row that only the option `unlabeled` makes blank may be CORRECTED.
    origins: Ints
    #: The rows whose label is a prediction, which must not be used for training or scoring.
    is_predicted: Bools
    #: The predicted rows with no guess to show whether the user has changed the label.
    is_unchecked: Bools
    #: The rows that are marked as predicted, but whose label the user has changed.
    is_edited: Bools
    has_guess: Bools
    guesses: Cells

    def guessed_classes(self, classes: list[str]) -> Ints:
        """The index of each row's guess among `classes`, or -1."""
        exact = {name: index for index, name in enumerate(classes)}
        loose = {_label_key(name): index for name, index in exact.items()}
        values, codes = distinct(self.guesses)
        found = [exact.get(value, loose.get(_label_key(value), -1)) for value in values]
        return np.where(self.has_guess, np.array(found)[codes], -1)


def read_added_columns(table: Table, target: int) -> AddedColumns:
    """Read the added columns of `target`. Those that the table lacks count as empty."""
    positions, labels = added_columns(table, target), table.columns[target]
    source, confidence, guess = (
        np.zeros_like(labels) if index is None else table.columns[index] for index in positions
    )
    if positions == (None, None, None):
        no_rows, given = np.zeros(len(labels), bool), np.full(len(labels), Origin.GIVEN)
        return AddedColumns(positions, given, no_rows, no_rows, no_rows, no_rows, guess)
    is_marked = _is_in(source, PREDICTED)
    is_comparable, is_edited = _compare(labels, guess, is_marked, table.levels.get(target, ()))
    # R saves an empty cell as NA, which is a class only if rows are predicted to be in it.
    guessed = {casefolded(cell) for cell in distinct(guess[is_marked])[0]}
    has_guess = ~_is_in(guess, *(MISSING - guessed), "")
    # In an output without guesses, the confidence shows which rows the model has predicted.
    score = _confidences(confidence)
    was_predicted = has_guess | (score < 1) | (score == 1) & ~_is_in(source, GIVEN)
    blanks = ("", keel.UNLABELED) if table.format == "keel" else ("", "?")
    is_confirmed = was_predicted & ~is_marked & ~_is_in(labels, *blanks)
    origins = np.select(
        [_is_in(source, AUDIT), _is_in(source, SUGGESTED), is_edited | is_confirmed],
        [Origin.AUDIT, Origin.SUGGESTED, Origin.CORRECTED],
        Origin.GIVEN,
    )
    is_predicted, is_unchecked = is_marked & ~is_edited, is_marked & ~is_comparable
    return AddedColumns(positions, origins, is_predicted, is_unchecked, is_edited, has_guess, guess)


def check_aligned(table: Table, target: int, added: AddedColumns) -> None:
    """Refuse labels that are unrelated to their guesses, as after sorting only some columns.

    Such predictions would otherwise be mistaken for the user's corrections.
    """
    if (n_edited := added.is_edited.sum()) < _MANY_CORRECTIONS:
        return
    is_comparable = (added.is_predicted | added.is_edited) & ~added.is_unchecked
    shares = np.bincount(distinct(added.guesses[is_comparable])[1]) / is_comparable.sum()
    n_if_shuffled = is_comparable.sum() * (1 - shares @ shares)
    # Shuffling keeps the class frequencies, which corrections seldom do.
    labels = Counter(map(_label_key, table.columns[target][added.is_edited]))
    guesses = Counter(map(_label_key, added.guesses[added.is_edited]))
    if n_edited > 0.7 * n_if_shuffled and (labels & guesses).total() > n_edited / 2:
        source = table.name(target) + SUFFIXES[0]
        raise table.error(
            f"{n_edited:,} predicted labels differ from their guesses, as if the rows had been "
            "sorted without the added columns. Undo that or, if you typed them all, set their "
            f"{source!r} to {GIVEN}"
        )


def _compare(
    labels: Cells, guess: Cells, is_marked: Bools, declared: Iterable[str]
) -> tuple[Bools, Bools]:
    """Of the rows marked `predicted`: which have a guess to compare with, and which differ."""
    if not is_marked.any():
        return is_marked, is_marked
    classes = np.array(["", *declared], labels.dtype)
    label_codes, guess_codes, class_codes = _codes([labels, guess, classes], _label_key)
    has_label = ~_is_in(labels, "")
    # After a class is renamed, its guesses match no label, though nobody corrected those rows.
    is_known = np.isin(guess_codes, label_codes[has_label])
    # But the few predictions of a declared class may all have been corrected.
    is_rare = np.bincount(guess_codes, is_marked)[guess_codes] < _MANY_CORRECTIONS
    is_comparable = is_marked & (is_known | is_rare & np.isin(guess_codes, class_codes[1:]))
    same_key = is_comparable & (label_codes == guess_codes)
    # 1.1 and 1.10 may be two classes, so the spelling matters, unless it differs in most rows of
    # the class. Then a spreadsheet has changed it.
    same_spelling = np.equal(*_codes([labels, guess], tidy))
    is_respelled = np.bincount(guess_codes, same_key * np.where(same_spelling, 1, -1)) < 0
    is_same = same_key & (same_spelling | is_respelled[guess_codes])
    return is_comparable, is_comparable & has_label & ~is_same


def _codes(columns: list[Cells], key: Callable[[str], Hashable]) -> list[Ints]:
    """Encode several columns as integers, so that cells with equal keys get equal codes."""
    codes: dict[Hashable, int] = {}
    return [
        np.array([codes.setdefault(key(value), len(codes)) for value in values])[inverse]
        for values, inverse in map(distinct, columns)
    ]


def _label_key(cell: str) -> Hashable:
    """Equal for a label before and after a spreadsheet has saved it: 1.0 and 1, true and TRUE."""
    word = casefolded(cell).lstrip("'")
    magnitude = number(word.replace(",", "."), ".")
    return word if np.isnan(magnitude) else magnitude


def _confidences(cells: Cells) -> Floats:
    return numbers(np.strings.replace(cells, ",", "."), ".")


def _unnamed_columns(table: Table, target: int) -> tuple[int | None, ...]:
    """Recognize the added columns of a table without a header, by their order and content."""
    others = [index for index in range(len(table.header)) if index != target]
    source = next(
        (index for index in reversed(others) if is_source_column(table.columns[index])), None
    )
    if source is None:
        return None, None, None
    confidence = guess = None
    if source + 1 in others:
        scores = _confidences(_sample(table.columns[source + 1]))
        confidence = source + 1 if ((scores >= 0) & (scores <= 1)).all() else None
    if (last := (confidence or source) + 1) in others:
        known = set(map(_label_key, distinct(table.columns[target])[0]))
        is_known = [_label_key(cell) in known for cell in _sample(table.columns[last])]
        has_gaps = _is_in(table.columns[last], *MISSING).any()
        guess = last if has_gaps and (any(is_known) or not is_known) else None
    return source, confidence, guess


def _sample(cells: Cells) -> Cells:
    filled = cells[cells != ""][:SAMPLE_ROWS]
    return filled[~_is_in(filled, *MISSING)]


def _is_in(cells: Cells, *words: str) -> Bools:
    """Which cells hold one of `words`, in any letter case."""
    values, inverse = distinct(cells)
    return np.array([casefolded(value) in words for value in values], dtype=bool)[inverse]
