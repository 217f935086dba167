"""Reading one column of cells as numbers, categories, dates or text."""

import re
from collections import Counter
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd

from stsemi.arrays import Bools, Floats, Ints
from stsemi.data.options import ReadOptions
from stsemi.data.read import cells as dates
from stsemi.data.read import keel
from stsemi.data.read import leakage as identifiers
from stsemi.data.read.cells import (
    MISSING,
    MISSING_NUMBER,
    Feature,
    categories,
    category_key,
    decimal_mark,
    look_alikes,
    number,
    numbers,
    unit_of,
)
from stsemi.data.read.table import FEW_LEVELS, SAMPLE_ROWS, Cells, Table, distinct, quoted, tidy
from stsemi.encoding.dates import Times, are_durations, parse_dates, parse_durations
from stsemi.encoding.encoder import seconds, vectors
from stsemi.encoding.text import are_text
from stsemi.errors import InputError

#: scikit-learn's trees compute in single precision.
LARGEST = float(np.finfo(np.float32).max)
_GROUPED_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def table_decimal_mark(table: Table) -> str | None:
    """The decimal mark of the table's text as a whole, for columns that do not show their own."""
    texts = (table.columns[i] for i in range(len(table.header)) if i not in table.typed)
    return decimal_mark(cell for column in texts for cell in column[:50])


def read_feature(
    table: Table, column: int, options: ReadOptions, mark: str | None, nominal: bool, keep: bool
) -> Feature | str:
    """Read a column, or return the reason to leave it out."""
    name, declared = table.header[column], table.declared.get(column)
    keep = keep or nominal
    is_unnamed = not name and table.header_line is not None
    if is_unnamed and not keep and 0 < np.mean(_cells(table, column, options) != "") < 0.1:
        return "notes beside the table"
    if nominal or declared == "nominal":
        return _read_words(table, column, options, keep)
    if feature := _read_typed(table, column, options):
        return feature

    values, strays = read_numbers(table, column, options, mark)
    if strays.any():
        return _read_words(table, column, options, keep, values, strays)
    if np.isnan(values).all() and not declared:
        # Without any number beside it, "None" is the answer of a checkbox that others left empty.
        words = {tidy(cell).casefold() for cell in distinct(_cells(table, column, options))[0]}
        if "none" in words and words & MISSING:
            return _read_words(table, column, options, keep)
        if not keep:
            return "empty"
    if keep:
        return Feature(values, "number")
    if (times := dates.from_numbers(name, values)) is not None:
        return _of_dates(times, options)
    texts = () if _is_numeric(table, column) else table.columns[column][:SAMPLE_ROWS]
    if reason := identifiers.why_not_numbers(name, texts, values, is_unnamed and not column):
        return reason
    if not identifiers.named_as_id(name) or (np.nan_to_num(values) % 1).any():
        return Feature(values, "number")
    return _read_words(table, column, options, keep, values, strays)


def read_like(
    like: Feature, table: Table, column: int, options: ReadOptions, mark: str | None
) -> Feature:
    """Read a column as numbers or dates, because `like`, its counterpart in another table, is."""
    name, feature = table.name(column), _read_typed(table, column, options)
    if like.is_duration and not (feature and feature.is_duration):
        # On their own, "3 days" would be the number 3, and 05:30:00 a time of day.
        feature = _read_durations(name, *read_levels(table, column, options), options)
    elif feature is None:
        values, strays = read_numbers(table, column, options, mark)
        if strays.any():
            feature = _read_times(table, column, *read_levels(table, column, options), options)
        elif np.isnan(values).all():
            return replace(like, values=np.full((len(values), *like.values.shape[1:]), np.nan))
        elif like.kind == "date" and (times := dates.from_numbers(name, values)) is not None:
            feature = _of_dates(times, options)
        else:
            feature = Feature(values, "number")
        if feature is None and like.kind == "number":
            raise _not_a_number(table, column, strays)
    if not feature or feature.contents != like.contents:
        raise table.error(
            f"{name!r} does not hold {like.contents}, as it does in the table to learn from; "
            "correct it, or leave it out with `drop`"
        )
    return feature


def read_levels(table: Table, column: int, options: ReadOptions) -> tuple[list[str], Ints]:
    """A column's different values in sorted order, and each row's code, or -1 if it is missing."""
    known = table.levels.get(column, frozenset())
    blanks = set(keel.MISSING) - known if table.declared.get(column) == "nominal" else MISSING
    missing = set(map(category_key, options.missing))
    spellings, codes = categories(
        table.columns[column],
        lambda cell: cell.casefold() in blanks or category_key(cell) in missing,
        known,
    )
    return [tidy(group[0]) for group in spellings], codes


def read_numbers(
    table: Table, column: int, options: ReadOptions, usual: str | None
) -> tuple[Floats, Bools]:
    """Return the column's numbers, and which cells are neither a number nor missing."""
    mark: str = options.decimal or "."
    if _is_numeric(table, column):
        values = table.typed[column].to_numpy(float, na_value=np.nan, copy=True)
        strays = np.zeros(len(values), bool)
    else:
        cells = _without_unit(table, column, _cells(table, column, options))
        # In a mixed column, the cells that are stored as numbers are not parsed.
        stored = np.full(len(cells), np.nan)
        if column in table.typed and table.typed[column].dtype == object:
            stored[:] = [v if _is_number_type(v) else np.nan for v in table.typed[column]]
            cells = np.where(np.isnan(stored), cells, "")
        mark = _mark(table, column, cells, options, usual)
        values = np.where(np.isnan(stored), numbers(cells, mark), stored)
        strays = np.isnan(values)
        words, codes = distinct(cells[strays])
        strays[strays] = np.array([not _is_missing(word) for word in words], dtype=bool)[codes]
    # pandas saves -999 as -999.0, and single precision changes -999.9 a little.
    missing = np.array([number(word, mark) for word in options.missing])
    values[np.isin(values, [*missing, *missing.clip(-LARGEST, LARGEST).astype("f4")])] = np.nan
    if not strays.any():
        _check_finite(table, column, values)
    return values, strays


def _is_numeric(table: Table, column: int) -> bool:
    return column in table.typed and table.typed[column].dtype.kind in "iuf"


def _is_number_type(value: object) -> bool:
    return isinstance(value, int | float | np.integer | np.floating | Decimal) and not isinstance(
        value, bool
    )


def _cells(table: Table, column: int, options: ReadOptions) -> Cells:
    cells = table.columns[column]
    for word in options.missing:
        cells = np.where(np.strings.strip(cells) == word, "", cells)
    return cells


def _check_finite(table: Table, column: int, values: Floats) -> None:
    if (huge := np.abs(values) > LARGEST).any():
        row = int(np.nonzero(huge)[0][0])
        raise table.error(
            f"{table.columns[column][row][:40]!r} in {table.name(column)!r} is infinite or too "
            "large; correct it, or list it under `missing`",
            row,
        )


def _read_typed(table: Table, column: int, options: ReadOptions) -> Feature | None:
    """The column's dates, durations or vectors, if it holds them."""
    values = table.typed.get(column)
    if values is None:
        cells = table.columns[column]
        if not any(cell.startswith("[") for cell in cells[cells != ""][:1]):
            return None
        values = pd.Series(cells, dtype=object)
    if values.dtype.kind in "mM" and values.isna().all():
        return None
    if values.dtype.kind == "M":
        # NumPy's own conversion overflows at pandas.Timestamp.min.
        return _of_dates(values.dt.as_unit("s").to_numpy(), options)
    if values.dtype.kind == "m":
        return _of_durations(seconds(values), options)
    if values.dtype == object and (rows := vectors(values)) is not None:
        _check_finite(table, column, rows)
        return Feature(rows, "number")
    return None


def _of_dates(times: Times, options: ReadOptions, note: str | None = None) -> Feature:
    """Dates, without those that `missing` lists in any spelling. A day stands for all its times."""
    missing = parse_dates(options.missing, options.date_order)
    is_missing = np.isin(times, missing) | np.isin(times.astype("M8[D]"), missing)
    return Feature.of_dates(np.where(is_missing, np.array("NaT", times.dtype), times), note)


def _of_durations(values: Floats, options: ReadOptions, note: str | None = None) -> Feature:
    """Durations in seconds, without those that `missing` lists in any spelling."""
    is_missing = np.isin(values, parse_durations(options.missing))
    return Feature(np.where(is_missing, np.nan, values), "number", note, is_duration=True)


def _read_durations(
    name: str, levels: list[str], codes: Ints, options: ReadOptions
) -> Feature | None:
    durations = parse_durations(levels)
    strays = [levels[index] for index in np.flatnonzero(np.isnan(durations))]
    if 2 * len(strays) > len(levels):
        return None
    note = f"{quoted(strays)} among the durations of {name!r} count as missing" if strays else None
    return _of_durations(np.append(durations, np.nan)[codes], options, note)


def _read_times(
    table: Table, column: int, levels: list[str], codes: Ints, options: ReadOptions
) -> Feature | None:
    """The durations or dates that a column's text spells out, if most of it does."""
    if are_durations(levels):
        return _read_durations(table.name(column), levels, codes, options)
    found = dates.from_words(table, column, levels, codes, options.date_order)
    return _of_dates(found[0], options, found[1]) if found else None


def _read_words(
    table: Table,
    column: int,
    options: ReadOptions,
    keep: bool,
    values: Floats | None = None,
    strays: Bools | None = None,
) -> Feature | str:
    """Read a column that is not numeric. `values` and `strays` come from `read_numbers`."""
    name, declared = table.header[column], table.declared.get(column)
    levels, codes = read_levels(table, column, options)
    present = int((codes >= 0).sum())
    has_words = strays is not None and strays.any() and declared != "numeric"
    if has_words and (times := _read_times(table, column, levels, codes, options)):
        return times
    reason = None if keep else identifiers.why_not_words(name, levels, present)
    if reason and declared == "nominal":
        reason = _doubt_declared(table, column, len(levels), present)
    note = None
    if values is not None and strays is not None and strays.any():
        words, _ = distinct(table.columns[column][strays])
        if not (reason and (identifiers.named_as_id(name) or identifiers.are_codes(words))):
            note = _judge_mixture(table, column, values, strays)
    elif strays is not None:
        note = f"{name!r} is read as categories, since its name says that it is an id"
    if not reason and has_words and are_text(levels, present):
        return Feature.of_levels(levels, codes, "text")
    if not (reason or note or declared):
        note = next(iter(look_alikes(levels, table.name(column))), None)
    return reason or Feature.of_levels(levels, codes, "category", note)


def _doubt_declared(table: Table, column: int, different: int, present: int) -> str | None:
    """A header's nominal attribute is a feature, whatever its values, unless it is named an id."""
    name = table.name(column)
    if different <= FEW_LEVELS or not identifiers.named_as_id(name):
        return None
    if different < present and table.format == "keel":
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
            if len(values) <= FEW_LEVELS or are_durations(values):  # such as 1st and 4th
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


def _mark(table: Table, column: int, cells: Cells, options: ReadOptions, usual: str | None) -> str:
    """The decimal mark of a column."""
    if table.format == "keel":
        return "."
    if options.decimal:
        return options.decimal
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
    raise _not_a_number(table, column, strays)


def _not_a_number(table: Table, column: int, strays: Bools) -> InputError:
    row, others = int(strays.argmax()), strays.sum() - 1
    more = f" (and {others} more cells are none)" if others else ""
    return table.error(
        f"{table.columns[column][row][:60]!r} in the numeric column {table.name(column)!r} is no "
        f"number{more}. Correct it, list it under `missing`, or list the column under `nominal` or "
        "`drop`; rows of names or units need `header`, such as 1-2, and another decimal mark needs "
        "`decimal`",
        row,
    )
