"""A table's columns as a complete matrix of numbers.

What each column of a table holds: numbers, categories, dates, text or vectors.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, time
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

from stsemi.arrays import Bools, Floats, Rows
from stsemi.encoding import dates
from stsemi.encoding.dates import GapLimiter
from stsemi.encoding.sentence_model import SentenceModel
from stsemi.encoding.text import MAX_CATEGORIES, TEXT_LENGTH, TextEncoder, Texts, are_text

Kind = Literal["number", "category", "date", "text", "vector"]
_BRACKETED = re.compile(r"\[(?:[-+.,\deE\s]|nan|null|None)+\]", re.IGNORECASE)


class FreeText(str):
    """A cell of a column that is known to be text, whichever rows a fold happens to have."""

    __slots__ = ()


class Columns:
    """Learns a table's columns from their types and values. An array is all numbers.

    The dtype `category` is always categories. Other strings may also be dates, durations or text.
    A duration is a number of seconds, and lists of numbers of one length are vectors.
    """

    def __init__(self, table: Rows, text_model: str | Path | None = None):
        self.kinds: list[Kind] = ["number"] * table.shape[1]
        self._categories: dict[int, pd.Index] = {}
        #: For dates that came as strings: the order of day and month, and the century's last year.
        self._date_formats: dict[int, tuple[dates.DateOrder | None, int | None]] = {}
        self._durations: set[int] = set()
        self._lengths: dict[int, int] = {}
        self._text: TextEncoder | None = None
        if not isinstance(table, pd.DataFrame):
            return
        for at, (_, column) in enumerate(table.items()):
            is_text = any(isinstance(c, FreeText) for c in column.iloc[:1]) and any(strings(column))
            self.kinds[at] = "text" if is_text else self._learn(at, typed(column))
        if "text" in self.kinds:
            model = None if text_model is None else SentenceModel(text_model)
            self._text = TextEncoder(self._strings(table), model)

    def are(self, *kinds: Kind) -> Bools:
        """Which columns are of one of these kinds."""
        return np.isin(self.kinds, kinds)

    def numbers(self, table: Rows) -> Floats:
        """One number a cell: a date's seconds, a category's code, a text's or a vector's hash.

        A missing value is NaN, and an unseen category -1.
        """
        if not isinstance(table, pd.DataFrame):
            if not self.are("number").all():
                raise ValueError("X must be a DataFrame, as it was in fit: not all are numbers.")
            return table
        numbers = np.empty(table.shape)
        for at, (_, column) in enumerate(table.items()):
            if self.kinds[at] == "category":
                column = typed(column) if isinstance(column.dtype, pd.ArrowDtype) else column
                is_object = column.dtype == object  # which may hold lists
                places, values = pd.factorize(column.map(str, "ignore") if is_object else column)
                codes = self._categories[at].get_indexer(_as_text(values))
                numbers[:, at] = np.append(codes, np.nan)[places]
            elif self.kinds[at] == "text":
                texts = np.array([text.casefold() for text in strings(column)], dtype=object)
                numbers[:, at] = np.where(texts == "", np.nan, pd.util.hash_array(texts) >> 11)
            elif self.kinds[at] == "date":
                numbers[:, at] = seconds(self._times(table, at))
            elif self.kinds[at] == "vector":
                # A fixed projection, so that equal vectors get equal numbers.
                weights = np.random.default_rng(0).random(self._lengths[at])
                rows = self._vectors(table, at)
                numbers[:, at] = np.nansum(rows * weights, axis=1)
                numbers[np.isnan(rows).all(axis=1), at] = np.nan
            elif (column := typed(column)).dtype.kind in "mM":
                numbers[:, at] = seconds(column)
            elif at in self._durations and not is_numeric_dtype(column):
                numbers[:, at] = dates.parse_durations(strings(column))
            else:
                numbers[:, at] = pd.to_numeric(column).to_numpy(float, na_value=np.nan)
        return numbers

    def category(self, column: int, place: int) -> str:
        """The value that `numbers` gives this place."""
        return str(self._categories[column][place])

    def expanded(self, table: Rows) -> Floats:
        """The features beyond one a cell: dates' cyclical features, and vectors' components."""
        parts = [np.empty((len(table), 0))]
        if isinstance(table, pd.DataFrame):
            times = (self._times(table, at) for at in np.flatnonzero(self.are("date")).tolist())
            parts += map(dates.cyclical_features, times)
            parts += (self._vectors(table, at) for at in self._lengths)
        return np.hstack(parts)

    def texts(self, table: Rows) -> Texts | None:
        """The text columns, if there are any."""
        return self._text(self._strings(pd.DataFrame(table))) if self._text else None

    def _learn(self, at: int, column: pd.Series) -> Kind:
        if is_numeric_dtype(column) or column.dtype.kind == "m":
            return "number"
        if column.dtype.kind == "M":
            return "date"
        if isinstance(column.dtype, pd.CategoricalDtype):
            used = column.cat.remove_unused_categories().cat.categories
            self._categories[at] = _as_text(used).unique()
            return "category"
        if (rows := vectors(column)) is not None:
            self._lengths[at] = rows.shape[1]
            return "vector"
        filled = [text for text in strings(column) if text]
        values = list(dict.fromkeys(filled))
        if dates.are_durations(values):
            self._durations.add(at)
            return "number"
        if dates.are_dates(values):
            try:
                order = dates.date_order(values)
            except dates.UnknownOrderError as error:
                advice = "convert the column with pandas.to_datetime"
                raise ValueError(f"In {column.name!r}, {error}; {advice}.") from None
            if 2 * np.isnat(dates.parse_dates(values[:200], order)).sum() < len(values[:200]):
                self._date_formats[at] = order, dates.column_century_end(values)
                return "date"
        if are_text(values, len(filled)):
            return "text"
        self._categories[at] = _as_text(column.dropna().map(str).unique()).unique().sort_values()
        return "category"

    def _times(self, table: pd.DataFrame, at: int) -> pd.Series:
        column = typed(table.iloc[:, at])
        if column.dtype.kind == "M":
            return column
        codes, values = pd.factorize(np.array(strings(column), dtype=object))
        order, end = self._date_formats.get(at, (None, None))
        order = order or dates.date_order(values.tolist())
        return pd.Series(dates.parse_dates(values.tolist(), order, end)[codes])

    def _vectors(self, table: pd.DataFrame, at: int) -> Floats:
        column, length = typed(table.iloc[:, at]), self._lengths[at]
        rows = np.full((len(column), length), np.nan) if column.isna().all() else vectors(column)
        if rows is None or rows.shape[1] != length:
            raise ValueError(f"{column.name!r} must hold lists of {length} numbers, as in fit.")
        return rows

    def _strings(self, table: pd.DataFrame) -> list[list[str]]:
        return [strings(table.iloc[:, at]) for at in np.flatnonzero(self.are("text")).tolist()]


def strings(column: pd.Series) -> list[str]:
    """Each cell as text, which is empty where the value is missing."""
    return [str(cell).strip() for cell in np.where(column.isna(), "", column.to_numpy(object))]


def typed(column: pd.Series) -> pd.Series:
    """The column in a standard dtype, whether it came as Arrow data or as Python objects.

    Dates and times become `datetime64` on the local clock, and durations `timedelta64`.
    """
    if isinstance(column.dtype, pd.ArrowDtype):
        column = _from_arrow(column)
    if isinstance(column.dtype, pd.SparseDtype):
        column = pd.Series(column.to_numpy(), column.index, name=column.name)
    if column.dtype == object:
        # A number or a duration that no dtype can hold stays an object.
        with suppress(OverflowError, pd.errors.OutOfBoundsTimedelta):
            column = _from_objects(column)
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    return column.dt.tz_localize(None) if isinstance(column.dtype, pd.DatetimeTZDtype) else column


def seconds(times: pd.Series) -> Floats:
    """Durations in seconds, or dates in seconds since 1970."""
    values = times.to_numpy()
    elapsed = values - np.datetime64(0, "s") if values.dtype.kind == "M" else values
    return elapsed / np.timedelta64(1, "s")


def vectors(column: pd.Series) -> Floats | None:
    """A row for each cell, if the cells are lists of numbers of one length, such as embeddings.

    A list may also be written out, as [0.5, 1.5]. A missing or empty one gives a row of NaN.
    """
    rows = {}
    for row, cell in enumerate(column.to_numpy(object, na_value="")):
        if isinstance(cell, str) and _BRACKETED.fullmatch(cell.strip()):
            cell = re.sub("null|None", "nan", cell.strip()[1:-1]).replace(",", " ").split()
        elif isinstance(cell, str) and cell.strip() in ("", "[]"):
            continue
        elif not isinstance(cell, list | tuple | np.ndarray) or any(
            isinstance(v, str) for v in cell[:1]
        ):
            return None
        if len(cell):
            rows[row] = cell
    with suppress(TypeError, ValueError):  # lengths that differ, or items that are not numbers
        if (filled := np.array(list(rows.values()), dtype=float)).ndim == 2:
            matrix = np.full((len(column), filled.shape[1]), np.nan)
            matrix[list(rows)] = filled
            return matrix
    return None


def _from_arrow(column: pd.Series) -> pd.Series:
    import pyarrow as pa  # slow to import

    try:
        values = pa.array(column).to_pandas(date_as_object=False)
    except (pa.ArrowException, OverflowError, ValueError):  # a record that Python cannot represent
        return column
    return values.set_axis(column.index).rename(column.name)


def _from_objects(column: pd.Series) -> pd.Series:
    present = column.dropna()
    kind = infer_dtype(present)
    if kind in ("decimal", "integer", "floating", "mixed-integer-float"):
        return pd.to_numeric(column)
    if kind in ("date", "datetime", "datetime64", "time"):
        times = np.full(len(column), "NaT", "datetime64[us]")
        times[column.notna().to_numpy()] = [_local_time(value) for value in present]
        return pd.Series(times, column.index, name=column.name)
    return pd.to_timedelta(column) if kind == "timedelta" else column.infer_objects()


def _local_time(value: object) -> object:
    if isinstance(value, time):
        value = datetime.combine(datetime(1970, 1, 1), value)
    return value.replace(tzinfo=None) if isinstance(value, datetime) else value


def _as_text(values: Iterable[object]) -> pd.Index:
    """A category is its text, so that 1, 1.0, True and "1" are one, whatever type they come in."""
    texts = (re.sub(r"^(-?\d+)\.0+$", r"\1", str(value)) for value in values)
    return pd.Index([{"False": "0", "True": "1"}.get(text, text) for text in texts], dtype=object)


Scale = Literal["standard", "minmax", "none"]
#: A date gives its seconds, and two numbers each for its month, weekday and hour.
DATE_WIDTH = 7


class Encoder(TransformerMixin, BaseEstimator):
    """Median-imputes and scales numbers and dates, and one-hot encodes categories, missing as one.

    A DataFrame's types and values tell which column is which, and for an array `nominal` does.
    The result has the numbers first, in the table's order, then dates, vectors, categories, and the
    axes of the text, which are not rescaled one by one.
    """

    def __init__(self, scale: Scale = "standard", nominal: Bools | None = None):
        self.scale = scale
        self.nominal = nominal

    def fit(self, table: Rows, y: object = None, *, columns: Columns | None = None) -> Self:
        """`columns` are those of a larger table, if this is a sample of it."""
        self.columns_ = columns = columns or Columns(table)
        nominal = columns.are("category") if self.nominal is None else self.nominal
        self._numeric = np.flatnonzero(columns.are("number") & ~nominal).tolist()
        cells = columns.numbers(table) if "date" in columns.kinds else np.empty((0, 0))
        self._gaps = {at: GapLimiter(cells[:, at]) for at in np.flatnonzero(columns.are("date"))}
        numbers = self._numbers(table)
        dates = [*np.flatnonzero(columns.are("date")), *range(table.shape[1], numbers.shape[1])]
        scalers = {"standard": StandardScaler(), "minmax": MinMaxScaler(), "none": "passthrough"}
        imputer = SimpleImputer(strategy="median", keep_empty_features=True)
        indicators = OneHotEncoder(
            handle_unknown="infrequent_if_exist", sparse_output=False, max_categories=MAX_CATEGORIES
        )
        parts = [
            (
                "numeric",
                make_pipeline(imputer, scalers[self.scale]),
                [*self._numeric, *map(int, dates)],
            ),
            ("nominal", indicators, np.flatnonzero(nominal)),
        ]
        self._parts = ColumnTransformer(parts).set_output(transform="default").fit(numbers)
        return self

    def transform(self, table: Rows) -> Floats:
        rest, texts = self.without_text(table), self.columns_.texts(table)
        if texts is None:
            return rest
        rows = np.c_[rest, texts.svd]
        if self.scale == "standard":
            # An SVM's gamma counts on a variance of 1 a column, and the axes have far less.
            rows *= np.sqrt(rows.shape[1] / (rest.shape[1] + TEXT_LENGTH**2))
        return rows

    def without_text(self, table: Rows) -> Floats:
        return np.ascontiguousarray(self._parts.transform(self._numbers(table)))

    def with_numeric_values(self, table: pd.DataFrame, positions: Floats) -> pd.DataFrame:
        """`table` with the numbers that its rows have at these positions. Blanks stay blank."""
        moved = table.copy()
        for position, at in zip(positions.T, self._numeric, strict=False):
            if is_numeric_dtype(column := typed(table.iloc[:, at])):
                moved.isetitem(at, np.where(column.isna(), np.nan, position))
        return moved

    def _numbers(self, table: Rows) -> Floats:
        numbers, expanded = self.columns_.numbers(table), self.columns_.expanded(table)
        for at, limit_gaps in self._gaps.items():
            numbers[:, at] = limit_gaps(numbers[:, at])
        return np.c_[numbers, expanded] if expanded.size else numbers
