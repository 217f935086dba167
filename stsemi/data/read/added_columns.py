"""The columns in which `stsemi label` says where each label came from, and edits made to them."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from stsemi.arrays import Bools, Ints
from stsemi.data.read import keel
from stsemi.data.read.cells import MISSING, number, numbers
from stsemi.data.read.table import SAMPLE_ROWS, Cells, Table, distinct, tidy

#: What is appended to the target's name for the added columns.
SUFFIXES = ("_source", "_confidence", "_guess")
SOURCES = GIVEN, PREDICTED, AUDIT, SUGGESTED = "given", "predicted", "audit", "suggested"
_MANY_CORRECTIONS = 10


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
    # A name may have kept the apostrophe that protected it in a CSV file.
    positions = {name.lstrip("'"): position for position, name in enumerate(table.header)}
    return tuple(positions.get(table.name(target).lstrip("'") + suffix) for suffix in SUFFIXES)


def is_labeled_output(table: Table) -> bool:
    """Whether the table has a source column, for whichever target."""
    return any(
        holds_sources(table.columns[position])
        for position, name in enumerate(table.header)
        if name.endswith(SUFFIXES[0]) or table.header_line is None
    )


def holds_sources(cells: Cells) -> bool:
    """Whether a column is a source column by its content, allowing for a few remarks."""
    words = [_word(cell) for cell in _sample(cells)]
    return 2 * sum(word in SOURCES for word in words) > len(words)


@dataclass(frozen=True)
class AddedColumns:
    """What an earlier labeling wrote into a table, and what the user has made of it."""

    #: Of the source, confidence and guess columns. None for one that the table lacks.
    positions: tuple[int | None, ...]
    #: Each row's `Origin`. A row that only the option `unlabeled` makes blank may be CORRECTED.
    origins: Ints
    #: The rows whose label is a prediction, and so is no label to learn or score by.
    is_predicted: Bools
    #: The predicted rows with no guess to show whether the user typed over the label.
    is_unchecked: Bools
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
    positions = added_columns(table, target)
    if positions == (None, None, None):
        no_rows, empty = np.zeros(len(table.lines), bool), np.zeros_like(table.columns[target])
        given = np.full(len(table.lines), Origin.GIVEN)
        return AddedColumns(positions, given, no_rows, no_rows, no_rows, empty)
    source, confidence, guess = _added_cells(table, target)
    says_predicted, is_checked, is_typed = _predictions(table, target)
    has_guess = _has_guess(source, guess)
    # An output without guesses shows by the confidence which rows the model has answered.
    figure = numbers(np.strings.replace(confidence, ",", "."), ".")
    was_answered = has_guess | (figure < 1) | (figure == 1) & ~_says(source, GIVEN)
    blanks = ("", keel.UNLABELED) if table.format == "keel" else ("", "?")
    is_confirmed = was_answered & ~says_predicted & ~_says(table.columns[target], *blanks)
    origins = np.select(
        [_says(source, AUDIT), _says(source, SUGGESTED), is_typed | is_confirmed],
        [Origin.AUDIT, Origin.SUGGESTED, Origin.CORRECTED],
        Origin.GIVEN,
    )
    is_predicted, is_unchecked = says_predicted & ~is_typed, says_predicted & ~is_checked
    return AddedColumns(positions, origins, is_predicted, is_unchecked, has_guess, guess)


def origins(table: Table, target: int) -> Ints:
    """Each row's `Origin`."""
    return read_added_columns(table, target).origins


def predicted_rows(table: Table, target: int) -> Bools:
    """The rows whose label is a prediction, and so is no label to learn or score by."""
    is_predicted, _, is_typed = _predictions(table, target)
    return is_predicted & ~is_typed


def check_aligned(table: Table, target: int) -> None:
    """Refuse labels that are unrelated to their guesses, as after sorting only some columns.

    Such predictions would otherwise pass for the user's corrections.
    """
    _, is_checked, is_typed = _predictions(table, target)
    if (typed := is_typed.sum()) < _MANY_CORRECTIONS:
        return
    _, _, guess = _added_cells(table, target)
    shares = np.bincount(distinct(guess[is_checked])[1]) / is_checked.sum()
    by_chance = is_checked.sum() * (1 - shares @ shares)
    # Shuffling leaves each class as frequent as it was, which corrections seldom do.
    labels, guesses = (
        Counter(map(_label_key, c[is_typed])) for c in (table.columns[target], guess)
    )
    if typed > 0.7 * by_chance and (labels & guesses).total() > typed / 2:
        source = table.name(target) + SUFFIXES[0]
        raise table.error(
            f"{typed:,} predicted labels differ from their guesses, as if the rows had been sorted "
            f"without the added columns. Undo that or, if you typed them all, set their {source!r} "
            f"to {GIVEN}"
        )


def _predictions(table: Table, target: int) -> tuple[Bools, Bools, Bools]:
    """Which rows say `predicted`, which of them have a guess to check by, and which differ."""
    source, _, guess = _added_cells(table, target)
    is_predicted = _says(source, PREDICTED)
    if not is_predicted.any():
        return is_predicted, is_predicted, is_predicted
    labels = table.columns[target]
    declared = np.array(["", *table.levels.get(target, ())], labels.dtype)
    label_codes, guess_codes, declared_codes = _codes([labels, guess, declared], _label_key)
    is_filled = ~_says(labels, "")
    # After a class is renamed, its guesses match no label, though nobody corrected those rows.
    is_known = np.isin(guess_codes, label_codes[is_filled])
    # But the few predictions of a class that is known from elsewhere may all have been corrected.
    is_few = np.bincount(guess_codes, is_predicted)[guess_codes] < _MANY_CORRECTIONS
    is_checked = is_predicted & (is_known | is_few & np.isin(guess_codes, declared_codes[1:]))
    is_alike = is_checked & (label_codes == guess_codes)
    # 1.1 and 1.10 may be two classes, so the spelling counts, unless saving the file changed it.
    is_exact = np.equal(*_codes([labels, guess], tidy))
    exact_lead = np.bincount(guess_codes, is_alike * np.where(is_exact, 1, -1))
    is_same = is_alike & (is_exact | (exact_lead[guess_codes] < 0))
    return is_predicted, is_checked, is_checked & is_filled & ~is_same


def _codes(columns: list[Cells], key: Callable[[str], Hashable]) -> list[Ints]:
    """Number the cells of several columns, so that equal keys get equal numbers."""
    codes: dict[Hashable, int] = {}
    return [
        np.array([codes.setdefault(key(value), len(codes)) for value in values])[places]
        for values, places in map(distinct, columns)
    ]


def _label_key(cell: str) -> Hashable:
    """Equal for a label before and after a spreadsheet has saved it: 1.0 and 1, true and TRUE."""
    word = _word(cell).lstrip("'")
    size = number(word.replace(",", "."), ".")
    return word if np.isnan(size) else size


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
        known = set(map(_label_key, distinct(table.columns[target])[0]))
        is_known = [_label_key(cell) in known for cell in _sample(table.columns[last])]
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
