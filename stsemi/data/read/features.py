"""Reading one column of cells as numbers, categories, dates or text."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from stsemi.arrays import Bools, Floats
from stsemi.data.options import ReadOptions
from stsemi.data.read import dates, identifiers, keel
from stsemi.data.read.categories import categories, category_key, look_alikes
from stsemi.data.read.numerals import (
    MISSING,
    MISSING_NUMBER,
    decimal_mark,
    number,
    numbers,
    unit_of,
)
from stsemi.data.read.table import FEW_LEVELS, SAMPLE_ROWS, Cells, Table, distinct, quoted, tidy
from stsemi.encoding import Kind
from stsemi.encoding.dates import Times
from stsemi.encoding.text import are_text

#: scikit-learn's trees compute in single precision.
LARGEST = float(np.finfo(np.float32).max)
_GROUPED_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Feature:
    """A column as `Dataset.X` holds it."""

    values: Floats
    kind: Kind
    note: str | None = None
    levels: tuple[str, ...] = ()

    @property
    def nominal(self) -> bool:
        return self.kind != "number"

    @classmethod
    def of_dates(cls, times: Times, note: str | None = None) -> Self:
        """The levels are in the order of time."""
        places, levels = pd.factorize(times, sort=True)
        values = np.where(places < 0, np.nan, places)
        return cls(values, "date", note, tuple(np.datetime_as_string(levels, "s").tolist()))

    @property
    def times(self) -> Times:
        """Each row's time, if these are dates."""
        return np.array([*self.levels, ""], "M8[s]")[np.nan_to_num(self.values, nan=-1).astype(int)]


def usual_mark(table: Table) -> str | None:
    """The decimal mark of the table as a whole, for columns that do not show their own."""
    return decimal_mark(cell for column in table.columns for cell in column[:50])


def read_feature(
    table: Table, column: int, options: ReadOptions, mark: str | None, nominal: bool, keep: bool
) -> Feature | str:
    """Read a column, or return the reason to leave it out. `mark` is the table's `usual_mark`."""
    cells, name = table.columns[column], table.header[column]
    for word in options.missing:
        cells = np.where(np.strings.strip(cells) == word, "", cells)
    declared = table.declared.get(column)
    keep = keep or nominal

    is_unnamed = not name and table.header_line is not None
    if is_unnamed and not keep and 0 < np.mean(cells != "") < 0.1:
        return "notes beside the table"

    strays = None
    if not nominal and declared != "nominal":
        bare = _without_unit(table, column, cells)
        values, strays = _read_numbers(table, column, bare, options, mark)
        if not strays.any():
            if np.isnan(values).all() and not (keep or declared):
                return "empty"
            if keep:
                return Feature(values, "number")
            if (times := dates.from_numbers(name, values)) is not None:
                return Feature.of_dates(times)
            if reason := identifiers.why_not_numbers(
                name, cells, values, is_unnamed and not column
            ):
                return reason
            if not identifiers.named_as_id(name) or (np.nan_to_num(values) % 1).any():
                return Feature(values, "number")

    known = table.levels.get(column, frozenset())
    blanks = set(keel.MISSING) - known if declared == "nominal" else MISSING
    missing = set(map(category_key, options.missing))
    spellings, codes = categories(
        cells, lambda cell: cell.casefold() in blanks or category_key(cell) in missing, known
    )
    levels = [tidy(group[0]) for group in spellings]
    present = int((codes >= 0).sum())
    has_words = strays is not None and strays.any() and declared != "numeric"
    if has_words and (read := dates.from_words(table, column, levels, codes, options.date_order)):
        return Feature.of_dates(*read)
    reason = None if keep else identifiers.why_not_words(name, levels, present)
    if reason and declared == "nominal":
        reason = _doubt_declared(table, column, len(levels), present)
    note = None
    if strays is not None and strays.any():
        words, _ = distinct(cells[strays])
        if not (reason and (identifiers.named_as_id(name) or identifiers.are_codes(words))):
            note = _judge_mixture(table, column, values, strays)
    elif strays is not None:
        note = f"{name!r} is read as categories, since its name says that it is an id"
    places = np.where(codes < 0, np.nan, codes)
    if not reason and has_words and are_text(levels, present):
        return Feature(places, "text", levels=tuple(levels))
    if not (reason or note or declared):
        note = next(iter(look_alikes(levels, table.name(column))), None)
    return reason or Feature(places, "category", note, tuple(levels))


def _doubt_declared(table: Table, column: int, different: int, present: int) -> str | None:
    """A header's nominal attribute is a feature, whatever its values, unless it is named an id."""
    name = table.name(column)
    if different <= FEW_LEVELS or not identifiers.named_as_id(name):
        return None
    if different < present:
        raise table.error(f"{name!r} is declared nominal but named as an id; `drop` or `keep` it")
    return "an id"


def _without_unit(table: Table, column: int, cells: Cells) -> Cells:
    """Strip the currency sign or unit that a column's values share, and refuse one that differs."""
    sample = [cell for cell in cells[cells != ""][:200] if not _is_missing(cell)]
    unit, count = max(Counter(map(unit_of, sample)).items(), key=lambda c: c[1], default=("", 0))
    if not unit or count < 0.8 * len(sample):
        return cells
    values, places = distinct(cells)
    for place, value in enumerate(values):
        if not (_is_missing(value) or unit_of(value) == unit or number(value, ".") == 0):
            if len(values) <= FEW_LEVELS:  # such as 1st, 4th and 5th
                return cells
            raise table.error(
                f"{value[:60]!r} in {table.name(column)!r} is no number in {unit!r}, as the others "
                "are. Correct it, list it under `missing`, or list the column under `nominal` or "
                "`drop`",
                row=int((places == place).argmax()),
            )
    bare = [value if _is_missing(value) else value.replace(unit, "") for value in values]
    return np.array(bare, dtype=cells.dtype)[places]


def _is_missing(cell: str) -> bool:
    return tidy(cell).casefold() in MISSING_NUMBER


def _read_numbers(
    table: Table, column: int, cells: Cells, options: ReadOptions, usual: str | None
) -> tuple[Floats, Bools]:
    """Return the column's numbers, and which cells are neither a number nor missing."""
    name = table.name(column)
    mark = _mark(table, column, cells, options, usual)
    values = numbers(cells, mark)
    strays = np.isnan(values)
    words, places = distinct(cells[strays])
    is_word = np.array([not _is_missing(word) for word in words], dtype=bool)
    strays[strays] = is_word[places]
    # pandas saves -999 as -999.0.
    values[np.isin(values, [number(word, mark) for word in options.missing])] = np.nan
    if not strays.any() and (huge := np.abs(values) > LARGEST).any():
        row = int(huge.argmax())
        raise table.error(
            f"{cells[row][:40]!r} in {name!r} is infinite or too large; correct it, or list it "
            "under `missing`",
            row,
        )
    return values, strays


def _mark(table: Table, column: int, cells: Cells, options: ReadOptions, usual: str | None) -> str:
    """The decimal mark of a column."""
    if table.format == "keel":
        return "."
    if options.decimal:
        return options.decimal
    # True numbers in xlsx or Parquet are read with a point, whatever the text cells use.
    if table.format != "delimited" and (has_point := np.strings.find(cells, ".") >= 0).any():
        # None ends in a zero, so 3.750 is text, which the rest of the table says nothing about.
        if not np.strings.endswith(cells[has_point], "0").any():
            return "."
        usual = None
    if mark := decimal_mark(cells[cells != ""][:SAMPLE_ROWS].tolist()) or usual:
        return mark
    # Nothing near the top tells, so look at every cell. Points group only beside ; or in xlsx.
    has_mark = np.strings.find(cells, ",") >= 0
    if table.separator == ";" or table.format == "workbook":
        has_mark |= np.strings.find(cells, ".") >= 0
    marked = cells[has_mark].tolist()
    mark = decimal_mark(marked)
    doubtful = [cell for cell in marked if _GROUPED_OR_DECIMAL.fullmatch(cell.strip())]
    if mark is None and doubtful:
        raise table.error(
            f"{doubtful[0]!r} in {table.name(column)!r} could be {number(doubtful[0], ','):g} or "
            f"{number(doubtful[0], '.'):g}; set `decimal` to ',' or '.'",
            row=int((cells == doubtful[0]).argmax()),
        )
    return mark or "."


def _judge_mixture(table: Table, column: int, values: Floats, strays: Bools) -> str | None:
    """Refuse words in what is plainly a column of numbers. Else the column is nominal."""
    name = table.name(column)
    words, places = distinct(table.columns[column][strays])
    numeric = values[~np.isnan(values)]
    different = len(np.unique(numeric))
    if table.declared.get(column) != "numeric":
        note = f"{name!r} is read as categories, since it has {quoted(words)} beside numbers"
        if len(numeric) < len(places) and different <= max(len(words), FEW_LEVELS):
            return note if different else None
        # Levels such as 1, 2, 3, 4+ recur. A slip of the keyboard does not.
        recurring = np.bincount(places).min() >= max(3, len(values) / 100)
        if recurring and different + len(words) <= FEW_LEVELS:
            return note
    more = f" (and {len(places) - 1} more cells are none)" if len(places) > 1 else ""
    raise table.error(
        f"{words[0][:60]!r} in the numeric column {name!r} is no number{more}. Correct it, list "
        "it under `missing`, or list the column under `nominal` or `drop`; rows of names or units "
        "need `header`, such as 1-2, and another decimal mark needs `decimal`",
        row=int(strays.argmax()),
    )
