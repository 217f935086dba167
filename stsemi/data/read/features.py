"""Reading one column of a table as a feature: numbers, categories, dates or text."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

import numpy as np
import pandas as pd

from stsemi.arrays import Bools, Floats, Ints
from stsemi.data.options import ReadOptions
from stsemi.data.read import keel, leakage
from stsemi.data.read.cells import (
    MISSING,
    MISSING_NUMBER,
    Feature,
    categories,
    category_key,
    decimal_mark,
    number,
    numbers,
    similar_spelling_notes,
    unit_of,
)
from stsemi.data.read.table import (
    FEW_LEVELS,
    SAMPLE_ROWS,
    Cells,
    Table,
    casefolded,
    distinct,
    name_words,
    quoted,
    tidy,
)
from stsemi.encoding import dates
from stsemi.encoding.encoder import infer_string_kind, seconds, vectors
from stsemi.errors import InputError

#: The largest value allowed, as scikit-learn's trees compute in single precision.
MAX_VALUE = float(np.finfo(np.float32).max)
_AMBIGUOUS_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_FLOAT_TYPES = (float, np.floating, Decimal)
_DATE_WORDS = {"date", "datetime", "timestamp"}
#: Excel serial dates and Unix time: the plausible range, seconds per unit, and the value in 1970.
_NUMERIC_DATES = [(1e4, 8e4, 86_400, 25_569), (1e8, 9e9, 1, 0), (1e11, 9e12, 0.001, 0)]
_ADVICE = "Correct it, list it under `missing`, or list the column under `nominal` or `drop`"


def table_decimal_mark(table: Table) -> str | None:
    """The decimal mark of the table as a whole, for columns that do not show their own."""
    texts = (table.columns[i] for i in range(len(table.header)) if i not in table.typed)
    return decimal_mark(cell for column in texts for cell in column[:50])


def read_levels(table: Table, column: int, options: ReadOptions) -> tuple[list[str], Ints]:
    """A column's unique values in sorted order, and each row's code, or -1 if it is missing."""
    declared = table.levels.get(column, frozenset())
    blanks = set(keel.MISSING) - declared if table.declared.get(column) == "nominal" else MISSING
    missing = set(map(category_key, options.missing))
    spellings, codes = categories(
        table.columns[column],
        lambda cell: cell.casefold() in blanks or category_key(cell) in missing,
        declared,
    )
    return [tidy(group[0]) for group in spellings], codes


@dataclass
class ColumnReader:
    """Parses one column. `table_mark` is the result of `table_decimal_mark`."""

    table: Table
    column: int
    options: ReadOptions
    table_mark: str | None

    def __post_init__(self) -> None:
        self.name = self.table.name(self.column)
        self.declared = self.table.declared.get(self.column)
        self.typed = self.table.typed.get(self.column)
        self.has_numeric_dtype = self.typed is not None and self.typed.dtype.kind in "iuf"

    def read(self, nominal: bool, keep: bool) -> Feature | str:
        """Infer the column's kind and parse it, or return the reason to leave it out."""
        keep, header = keep or nominal, self.table.header[self.column]
        is_unnamed = not header and self.table.header_line is not None
        if is_unnamed and not keep and 0 < np.mean(self._cells() != "") < 0.1:
            return "comments beside the table"
        if nominal or self.declared == "nominal":
            return self._id_reason(keep) or self._categories()
        if feature := self._from_dtype():
            return feature

        values, is_string = self._numbers()
        if is_string.any():
            return self._from_strings(values, is_string, keep)
        if np.isnan(values).all() and not self.declared:
            # Without any numbers, "None" is the answer to a checkbox that others left empty.
            strings = {casefolded(cell) for cell in distinct(self._cells())[0]}
            if "none" in strings and strings & MISSING:
                return self._id_reason(keep) or self._categories()
            if not keep:
                return "empty"
        if keep:
            return Feature(values, "number")
        if feature := self._dates_from_numbers(values):
            return feature
        sample = () if self.has_numeric_dtype else self.table.columns[self.column][:SAMPLE_ROWS]
        is_index = is_unnamed and self.column == 0
        if reason := leakage.numeric_id_reason(header, sample, values, is_index):
            return reason
        if not leakage.named_as_id(header) or (np.nan_to_num(values) % 1).any():
            return Feature(values, "number")
        note = f"{self.name!r} is read as categories, since its name says that it is an id"
        return self._id_reason(keep) or self._categories(note)

    def read_like(self, like: Feature) -> Feature:
        """Parse the column as the same kind as `like`: numbers or dates from the training table."""
        feature = self._from_dtype()
        if like.is_duration and not (feature and feature.is_duration):
            # On their own, "3 days" would be the number 3, and 05:30:00 a time of day.
            feature = self._parse_times("duration")
        elif feature is None:
            values, is_string = self._numbers()
            if is_string.any():
                feature = self._parse_times(infer_string_kind(self._levels[0], self._n_present))
                if feature is None and like.kind == "number":
                    raise self._not_a_number(is_string)
            elif np.isnan(values).all():
                return replace(like, values=np.full((len(values), *like.values.shape[1:]), np.nan))
            else:
                feature = self._dates_from_numbers(values) if like.kind == "date" else None
                feature = feature or Feature(values, "number")
        if not feature or feature.contents != like.contents:
            raise self.table.error(
                f"{self.name!r} does not hold {like.contents}, as it does in the table to learn "
                "from; correct it, or leave it out with `drop`"
            )
        return feature

    def _cells(self) -> Cells:
        """The column as strings, which are empty where the option `missing` lists them."""
        cells = self.table.columns[self.column]
        for value in self.options.missing:
            cells = np.where(np.strings.strip(cells) == value, "", cells)
        return cells

    @cached_property
    def _levels(self) -> tuple[list[str], Ints]:
        return read_levels(self.table, self.column, self.options)

    @property
    def _n_present(self) -> int:
        return int((self._levels[1] >= 0).sum())

    def _from_dtype(self) -> Feature | None:
        """The column's dates or durations if it is stored as such, or its vectors."""
        values = self.typed
        if values is None:
            cells = self.table.columns[self.column]
            if not any(cell.startswith("[") for cell in cells[cells != ""][:1]):
                return None
            values = pd.Series(cells, dtype=object)
        if values.dtype.kind == "M" and values.notna().any():
            # NumPy's own conversion overflows at pandas.Timestamp.min.
            return self._dates(values.dt.as_unit("s").to_numpy())
        if values.dtype.kind == "m" and values.notna().any():
            return self._durations(seconds(values))
        if values.dtype == object and (rows := vectors(values)) is not None:
            self._check_finite(rows)
            return Feature(rows, "number")
        return None

    def _from_strings(self, values: Floats, is_string: Bools, keep: bool) -> Feature | str:
        """Read a column in which some or all cells are not numbers."""
        is_numeric = self.declared == "numeric"
        kind = "category" if is_numeric else infer_string_kind(self._levels[0], self._n_present)
        if feature := self._parse_times(kind):
            return feature
        strings, codes = distinct(self.table.columns[self.column][is_string])
        reason = self._id_reason(keep)
        if reason and (leakage.named_as_id(self.name) or leakage.are_codes(strings)):
            return reason
        parsed = values[~np.isnan(values)]
        n_numbers = len(np.unique(parsed))
        mostly_strings = len(parsed) < len(codes) and n_numbers <= max(len(strings), FEW_LEVELS)
        # In categories such as 1, 2, 3 and 4+, the string recurs. A typing error does not.
        recurs = np.bincount(codes).min() >= max(3, len(values) / 100)
        if is_numeric or not (
            mostly_strings or (recurs and n_numbers + len(strings) <= FEW_LEVELS)
        ):
            raise self._not_a_number(is_string)
        if kind == "text":
            return reason or Feature.of_levels(*self._levels, "text")
        note = f"{self.name!r} is read as categories, since it has {quoted(strings)} beside numbers"
        return reason or self._categories(note if n_numbers else None)

    def _categories(self, note: str | None = None) -> Feature:
        if not (note or self.declared):
            note = next(iter(similar_spelling_notes(self._levels[0], self.name)), None)
        return Feature.of_levels(*self._levels, "category", note)

    def _id_reason(self, keep: bool) -> str | None:
        """The reason to leave the column out, if its strings are ids."""
        levels = self._levels[0]
        if keep or not leakage.are_string_ids(self.name, levels, self._n_present):
            return None
        if self.declared == "nominal":  # only its name can overrule the declaration
            if len(levels) <= FEW_LEVELS or not leakage.named_as_id(self.name):
                return None
            if len(levels) < self._n_present and self.table.format == "keel":
                message = f"{self.name!r} is declared nominal but named as an id"
                raise self.table.error(f"{message}; `drop` or `keep` it")
        return "an id"

    def _parse_times(self, kind: str) -> Feature | None:
        """Parse the strings, if `kind` is "date" or "duration" and most of them are of it."""
        levels, codes = self._levels
        if kind == "duration":
            parsed: np.ndarray = dates.parse_durations(levels)
        elif kind == "date":
            try:
                parsed = dates.parse_dates(
                    levels, *dates.infer_format(levels, self.options.date_order)
                )
            except dates.AmbiguousDateError as error:
                message = f"in {self.name!r}, {error}; set `date_order` to {error.choices}"
                raise self.table.error(message) from None
        else:
            return None
        invalid = [levels[index] for index in np.flatnonzero(pd.isna(parsed))]
        if 2 * len(invalid) > len(levels):
            return None
        note = f"{quoted(invalid)} among the {kind}s of {self.name!r} count as missing"
        values = np.asarray(pd.api.extensions.take(parsed, codes, allow_fill=True))
        feature = self._dates(values) if kind == "date" else self._durations(values)
        return replace(feature, note=note) if invalid else feature

    def _dates_from_numbers(self, values: Floats) -> Feature | None:
        """Read numbers as dates, if their range and name suggest it. "Sales to date" does not."""
        words, unique = name_words(self.name), np.unique(values[~np.isnan(values)])
        if not {words[0], words[-1]} & _DATE_WORDS or "to" in words or not len(unique):
            return None
        # A few placeholders, such as 0 and 99991231, may lie outside the range of the real dates.
        n_trimmed = int(len(unique) >= 5) + len(unique) // 50
        low, high = unique[n_trimmed], unique[-1 - n_trimmed]
        if low >= 1800_01_01 and high <= 2200_01_01:
            digits = pd.Series(values).map("{:08.0f}".format)
            times = pd.to_datetime(digits, format="%Y%m%d", errors="coerce")
            return self._dates(times.to_numpy("M8[s]"))
        for smallest, largest, unit, epoch in _NUMERIC_DATES:
            if smallest <= low and high <= largest:
                elapsed = ((values - epoch) * unit).round().clip(-6e10, 2.5e11)
                return self._dates(elapsed.astype("M8[s]"))
        return None

    def _dates(self, times: dates.Times) -> Feature:
        """A date that `missing` lists, in any format, is missing at every time of that day."""
        missing = dates.parse_dates(self.options.missing, self.options.date_order)
        is_missing = np.isin(times, missing) | np.isin(times.astype("M8[D]"), missing)
        return Feature.of_dates(np.where(is_missing, np.array("NaT", times.dtype), times))

    def _durations(self, values: Floats) -> Feature:
        is_missing = np.isin(values, dates.parse_durations(self.options.missing))
        return Feature(np.where(is_missing, np.nan, values), "number", is_duration=True)

    def _numbers(self) -> tuple[Floats, Bools]:
        """The column's numbers, and a mask of the cells that are neither a number nor missing."""
        mark: str = self.options.decimal or "."
        if self.typed is not None and self.has_numeric_dtype:
            values = self.typed.to_numpy(float, na_value=np.nan, copy=True)
            is_string = np.zeros(len(values), bool)
        else:
            cells = self._without_unit(self._cells())
            # In a mixed column, stored fractions are not parsed, as the decimal mark may differ.
            stored = np.full(len(cells), np.nan)
            if self.typed is not None and self.typed.dtype == object:
                stored[:] = [v if isinstance(v, _FLOAT_TYPES) else np.nan for v in self.typed]
                cells = np.where(np.isnan(stored), cells, "")
            mark = self._decimal_mark(cells)
            values = np.where(np.isnan(stored), numbers(cells, mark), stored)
            is_string = np.isnan(values)
            strings, codes = distinct(cells[is_string])
            is_string[is_string] = np.array([not _is_missing(s) for s in strings], bool)[codes]
        # pandas saves -999 as -999.0, and single precision changes -999.9 a little.
        missing = np.array([number(value, mark) for value in self.options.missing])
        as_float32 = missing.clip(-MAX_VALUE, MAX_VALUE).astype("f4")
        values[np.isin(values, [*missing, *as_float32])] = np.nan
        if not is_string.any():
            self._check_finite(values)
        return values, is_string

    def _without_unit(self, cells: Cells) -> Cells:
        """Strip the currency sign or unit that the cells share. A different unit is an error."""
        sample = [cell for cell in cells[cells != ""][:200] if not _is_missing(cell)]
        unit, count = (Counter(map(unit_of, sample)).most_common(1) or [("", 0)])[0]
        if not unit or count < 0.8 * len(sample):
            return cells
        values, codes = distinct(cells)
        for code, value in enumerate(values):
            if not (_is_missing(value) or unit_of(value) == unit or number(value, ".") == 0):
                if len(values) <= FEW_LEVELS or dates.are_durations(values):  # such as 1st and 4th
                    return cells
                problem = f"is not a number in {unit!r}, as the others are. {_ADVICE}"
                raise self._cell_error(codes == code, problem)
        stripped = [value if _is_missing(value) else value.replace(unit, "") for value in values]
        return np.array(stripped, dtype=cells.dtype)[codes]

    def _decimal_mark(self, cells: Cells) -> str:
        if mark := "." if self.table.format == "keel" else self.options.decimal:
            return mark
        if found := decimal_mark(cells[cells != ""][:SAMPLE_ROWS].tolist()) or self.table_mark:
            return found
        # The first rows do not show it, so look at all cells. A point can only be a thousands
        # separator in a workbook, or where semicolons separate the cells.
        has_mark = np.strings.find(cells, ",") >= 0
        if self.table.separator == ";" or self.table.format == "workbook":
            has_mark |= np.strings.find(cells, ".") >= 0
        found = decimal_mark(marked := cells[has_mark].tolist())
        ambiguous = next((cell for cell in marked if _AMBIGUOUS_NUMBER.fullmatch(cell.strip())), "")
        if found is None and ambiguous:
            problem = f"could be {number(ambiguous, ','):g} or {number(ambiguous, '.'):g}"
            raise self._cell_error(cells == ambiguous, f"{problem}; set `decimal` to ',' or '.'")
        return found or "."

    def _check_finite(self, values: Floats) -> None:
        if (is_too_large := np.abs(values) > MAX_VALUE).any():
            problem = "is infinite or too large; correct it, or list it under `missing`"
            raise self._cell_error(is_too_large, problem)

    def _not_a_number(self, is_string: Bools) -> InputError:
        others = f" (nor are {is_string.sum() - 1} more cells)" if is_string.sum() > 1 else ""
        return self._cell_error(
            is_string,
            f"is not a number{others}, but the column is numeric. {_ADVICE}. For further rows of "
            "names or units, set `header`, such as 1-2. For another decimal mark, set `decimal`",
        )

    def _cell_error(self, mask: Bools, problem: str) -> InputError:
        """An error about the first cell that `mask` selects."""
        row = int(np.nonzero(mask)[0][0])
        cell = self.table.columns[self.column][row][:60]
        return self.table.error(f"{cell!r} in {self.name!r} {problem}", row)


def _is_missing(cell: str) -> bool:
    return casefolded(cell) in MISSING_NUMBER
