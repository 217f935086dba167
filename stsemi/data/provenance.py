"""The columns in which `stsemi label` says where each label came from, and edits made to them."""

from collections.abc import Hashable
from enum import IntEnum

import numpy as np

from stsemi.arrays import Bools, Ints
from stsemi.data.categories import category_key
from stsemi.data.numerals import MISSING, numbers
from stsemi.data.table import SAMPLE_ROWS, Cells, Table, distinct, tidy
from stsemi.files import unescape_cell

#: What is appended to the target's name for the added columns.
SUFFIXES = ("_source", "_confidence", "_guess")
SOURCES = GIVEN, PREDICTED, AUDIT, SUGGESTED = "given", "predicted", "audit", "suggested"


class Origin(IntEnum):
    """How a row's label was, or is to be, obtained."""

    #: The user chose the row. Also any blank row that nobody is asked to label.
    GIVEN = 0
    #: The row was drawn at random.
    AUDIT = 1
    #: The row was picked as worth labeling.
    SUGGESTED = 2
    #: The user saw the model's answer, and replaced or confirmed it.
    CORRECTED = 3


def added_columns(table: Table, target: int) -> tuple[int | None, ...]:
    """The places of the target's source, confidence and guess columns, where the table has them."""
    if table.header_line is None and not any(table.header):
        return _unnamed_columns(table, target)
    places = {unescape_cell(name): place for place, name in enumerate(table.header)}
    return tuple(places.get(table.name(target) + suffix) for suffix in SUFFIXES)


def holds_sources(cells: Cells) -> bool:
    """Whether a column is a source column by its content, allowing for a few remarks."""
    words = [_word(cell) for cell in _sample(cells)]
    return 2 * sum(word in SOURCES for word in words) > len(words)


def origins(table: Table, target: int) -> Ints:
    """Each row's `Origin`."""
    source, confidence, guess = _added_cells(table, target)
    is_predicted, _, is_typed = _predictions(table, target)
    # An output without guesses shows by the confidence which rows the model has answered.
    figure = numbers(np.strings.replace(confidence, ",", "."), ".")
    was_answered = _has_guess(source, guess) | (figure < 1) | (figure == 1) & ~_says(source, GIVEN)
    is_confirmed = was_answered & ~is_predicted & ~_says(table.columns[target], "", "?")
    return np.select(
        [_says(source, AUDIT), _says(source, SUGGESTED), is_typed | is_confirmed],
        [Origin.AUDIT, Origin.SUGGESTED, Origin.CORRECTED],
        Origin.GIVEN,
    )


def predicted_rows(table: Table, target: int) -> Bools:
    """The rows whose label is a prediction, and so is no label to learn or score by."""
    is_predicted, _, is_typed = _predictions(table, target)
    return is_predicted & ~is_typed


def unchecked_rows(table: Table, target: int) -> Bools:
    """The predicted rows with no guess to show whether the user typed over the label."""
    is_predicted, is_checked, _ = _predictions(table, target)
    return is_predicted & ~is_checked


def guessed_rows(table: Table, target: int) -> Bools:
    """The rows that hold a guess."""
    source, _, guess = _added_cells(table, target)
    return _has_guess(source, guess)


def label_key(cell: str) -> Hashable:
    """Equal for a label before and after a spreadsheet has saved it: 1.0 and 1, true and TRUE."""
    return category_key(_word(cell).lstrip("'"))


def _predictions(table: Table, target: int) -> tuple[Bools, Bools, Bools]:
    """Which rows say `predicted`, which of them have a guess to check by, and which differ."""
    source, _, guess = _added_cells(table, target)
    is_predicted = _says(source, PREDICTED)
    is_checked, is_typed = np.zeros_like(is_predicted), np.zeros_like(is_predicted)
    if not is_predicted.any():
        return is_predicted, is_checked, is_typed

    labels, label_at = distinct(table.columns[target])
    guesses, guess_at = distinct(guess)
    # After a class is renamed, its guesses match no label, though nobody corrected those rows.
    known = {label_key(label) for label in labels if tidy(label)}
    is_checked = is_predicted & np.array([label_key(cell) in known for cell in guesses])[guess_at]
    # Each class is guessed in one spelling, so two spellings there, as 1.1 and 1.10, are two.
    spelled = {tidy(cell) for cell in guesses}

    def differs(label: str, guess: str) -> bool:
        is_another = label != guess and label in spelled
        return bool(label) and (is_another or label_key(label) != label_key(guess))

    pairs, pair_at = np.unique(label_at * len(guesses) + guess_at, return_inverse=True)
    places = (divmod(pair, len(guesses)) for pair in pairs.tolist())
    is_typed = np.array([differs(tidy(labels[a]), tidy(guesses[b])) for a, b in places])[pair_at]
    return is_predicted, is_checked, is_checked & is_typed


def _has_guess(source: Cells, guess: Cells) -> Bools:
    # R saves an empty cell as NA, which is a class only if rows are predicted to be in it.
    classes = {_word(cell) for cell in distinct(guess[_says(source, PREDICTED)])[0]}
    return ~_says(guess, "", *(MISSING - classes))


def _added_cells(table: Table, target: int) -> list[Cells]:
    empty = np.zeros_like(table.columns[target])
    return [empty if at is None else table.columns[at] for at in added_columns(table, target)]


def _unnamed_columns(table: Table, target: int) -> tuple[int | None, ...]:
    """With no names to go by, the columns are known by their order and content."""
    others = [place for place in range(len(table.header)) if place != target]
    source = next((at for at in reversed(others) if holds_sources(table.columns[at])), None)
    if source is None:
        return None, None, None
    confidence = guess = None
    if source + 1 in others:
        figures = numbers(np.strings.replace(_sample(table.columns[source + 1]), ",", "."), ".")
        confidence = source + 1 if ((figures >= 0) & (figures <= 1)).all() else None
    if (last := (confidence or source) + 1) in others:
        known = set(map(label_key, distinct(table.columns[target])[0]))
        is_known = [label_key(cell) in known for cell in _sample(table.columns[last])]
        has_gaps = _says(table.columns[last], *MISSING).any()
        guess = last if has_gaps and (any(is_known) or not is_known) else None
    return source, confidence, guess


def _sample(cells: Cells) -> Cells:
    filled = cells[cells != ""][:SAMPLE_ROWS]
    return filled[~_says(filled, *MISSING)]


def _says(cells: Cells, *words: str) -> Bools:
    """Which cells hold one of `words`, in any letter case."""
    values, places = distinct(cells)
    return np.array([_word(value) in words for value in values], dtype=bool)[places]


def _word(cell: str) -> str:
    return tidy(cell).casefold()
