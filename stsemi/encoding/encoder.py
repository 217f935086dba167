"""Encoding a table as a numeric matrix.

`Columns` infers the kind of each column and parses it. `Encoder` imputes, scales and encodes.
"""

import re
from collections.abc import Iterable, Sequence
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
from stsemi.encoding.sentence_model import SentenceModel
from stsemi.encoding.text import MAX_CATEGORIES, SVD_NORM, TextEncoder, Texts, are_text

Kind = Literal["number", "category", "date", "text", "vector"]
_BRACKETED = re.compile(r"\[(?:[-+.,\deE\s]|nan|null|None)+\]", re.IGNORECASE)


class FreeText(str):
    """Marks a cell as text, so that its column is text in every fold, however few rows it has."""

    __slots__ = ()


def infer_string_kind(values: Sequence[str], n_present: int) -> Kind | Literal["duration"]:
    """The kind of a column of strings, from its unique values and its number of filled cells."""
    if dates.are_durations(values):
        return "duration"
    if dates.are_dates(values):
        return "date"
    return "text" if are_text(values, n_present) else "category"


class Columns:
    """Infers the kind of each column from its dtype and values. An array is all numbers.

    The dtype `category` is always categories. Other strings may also be dates, durations or text.
    A duration is a number of seconds, and lists of numbers of one length are vectors.
    """

    def __init__(self, table: Rows, text_model: str | Path | None = None):
        self.kinds: list[Kind] = ["number"] * table.shape[1]
        self._categories: dict[int, pd.Index] = {}
        #: For dates that came as strings: the result of `dates.infer_format`.
        self._date_formats: dict[int, tuple[dates.DateOrder | None, int | None]] = {}
        self._durations: set[int] = set()
        self._vector_lengths: dict[int, int] = {}
        self._text: TextEncoder | None = None
        if not isinstance(table, pd.DataFrame):
            return
        for index, (_, column) in enumerate(table.items()):
            is_text = any(isinstance(c, FreeText) for c in column.iloc[:1]) and any(strings(column))
            self.kinds[index] = "text" if is_text else self._infer_kind(index, typed(column))
        if "text" in self.kinds:
            model = None if text_model is None else SentenceModel(text_model)
            self._text = TextEncoder(self._strings(table), model)

    def are(self, *kinds: Kind) -> Bools:
        """Which columns are of one of these kinds."""
        return np.isin(self.kinds, kinds)

    def indices(self, kind: Kind) -> list[int]:
        return [index for index, found in enumerate(self.kinds) if found == kind]

    def numbers(self, table: Rows) -> Floats:
        """One number per cell: a date's seconds, a category's code, a text's or a vector's hash.

        A missing value is NaN, and an unseen category -1.
        """
        if not isinstance(table, pd.DataFrame):
            if not self.are("number").all():
                raise ValueError(
                    "X must be a DataFrame, as in fit, since not all columns are numeric."
                )
            return table
        numbers = np.empty(table.shape)
        for index, (_, column) in enumerate(table.items()):
            if self.kinds[index] == "category":
                column = typed(column) if isinstance(column.dtype, pd.ArrowDtype) else column
                is_object = column.dtype == object  # which may hold lists
                inverse, values = pd.factorize(column.map(str, "ignore") if is_object else column)
                codes = self._categories[index].get_indexer(_category_strings(values))
                numbers[:, index] = np.append(codes, np.nan)[inverse]
            elif self.kinds[index] == "text":
                texts = np.array([text.casefold() for text in strings(column)], dtype=object)
                numbers[:, index] = np.where(texts == "", np.nan, pd.util.hash_array(texts) >> 11)
            elif self.kinds[index] == "date":
                numbers[:, index] = seconds(self.times(table, index))
            elif self.kinds[index] == "vector":
                # A fixed projection, so that equal vectors get equal numbers.
                weights = np.random.default_rng(0).random(self._vector_lengths[index])
                rows = self._vectors(table, index)
                numbers[:, index] = np.nansum(rows * weights, axis=1)
                numbers[np.isnan(rows).all(axis=1), index] = np.nan
            elif (column := typed(column)).dtype.kind in "mM":
                numbers[:, index] = seconds(column)
            elif index in self._durations and not is_numeric_dtype(column):
                numbers[:, index] = dates.parse_durations(strings(column))
            else:
                numbers[:, index] = pd.to_numeric(column).to_numpy(float, na_value=np.nan)
        return numbers

    def category(self, column: int, code: int) -> str:
        """The category that `numbers` encodes as `code`."""
        return str(self._categories[column][code])

    def expanded(self, table: Rows) -> Floats:
        """The additional features: dates' cyclical encoding, and vectors' components."""
        parts = [np.empty((len(table), 0))]
        if isinstance(table, pd.DataFrame):
            parts += (dates.cyclical_features(self.times(table, i)) for i in self.indices("date"))
            parts += (self._vectors(table, index) for index in self._vector_lengths)
        return np.hstack(parts)

    def texts(self, table: Rows) -> Texts | None:
        """The text columns, if there are any."""
        return self._text(self._strings(pd.DataFrame(table))) if self._text else None

    def _infer_kind(self, index: int, column: pd.Series) -> Kind:
        if is_numeric_dtype(column) or column.dtype.kind == "m":
            return "number"
        if column.dtype.kind == "M":
            return "date"
        if isinstance(column.dtype, pd.CategoricalDtype):
            used = column.cat.remove_unused_categories().cat.categories
            self._categories[index] = _category_strings(used).unique()
            return "category"
        if (rows := vectors(column)) is not None:
            self._vector_lengths[index] = rows.shape[1]
            return "vector"
        filled = [text for text in strings(column) if text]
        values = list(dict.fromkeys(filled))
        kind = infer_string_kind(values, len(filled))
        if kind == "duration":
            self._durations.add(index)
            return "number"
        if kind == "date":
            try:
                self._date_formats[index] = dates.infer_format(values)
            except dates.AmbiguousDateError as error:
                advice = "convert the column with pandas.to_datetime"
                raise ValueError(f"In {column.name!r}, {error}; {advice}.") from None
        elif kind == "category":
            categories = _category_strings(column.dropna().map(str).unique())
            self._categories[index] = categories.unique().sort_values()
        return kind

    def times(self, table: Rows, index: int) -> pd.Series:
        """A column of dates, parsed if it holds strings."""
        column = typed(pd.DataFrame(table).iloc[:, index])
        if column.dtype.kind == "M":
            return column
        codes, values = pd.factorize(np.array(strings(column), dtype=object))
        order, last_year = self._date_formats.get(index, (None, None))
        order = order or dates.date_order(values.tolist())
        return pd.Series(dates.parse_dates(values.tolist(), order, last_year)[codes])

    def _vectors(self, table: pd.DataFrame, index: int) -> Floats:
        column, length = typed(table.iloc[:, index]), self._vector_lengths[index]
        rows = np.full((len(column), length), np.nan) if column.isna().all() else vectors(column)
        if rows is None or rows.shape[1] != length:
            raise ValueError(f"{column.name!r} must hold lists of {length} numbers, as in fit.")
        return rows

    def _strings(self, table: pd.DataFrame) -> list[list[str]]:
        return [strings(table.iloc[:, index]) for index in self.indices("text")]


def strings(column: pd.Series) -> list[str]:
    """Each cell as text, which is empty where the value is missing."""
    return [str(cell).strip() for cell in np.where(column.isna(), "", column.to_numpy(object))]


def typed(column: pd.Series) -> pd.Series:
    """The column in a standard dtype, whether it came as Arrow data or as Python objects.

    Dates and times become `datetime64` in local time, and durations `timedelta64`.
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
    with suppress(TypeError, ValueError, OverflowError):  # unequal lengths, or not floats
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


def _category_strings(values: Iterable[object]) -> pd.Index:
    """Categories as strings, such that 1, 1.0, True and "1" are the same category."""
    texts = (re.sub(r"^(-?\d+)\.0+$", r"\1", str(value)) for value in values)
    return pd.Index([{"False": "0", "True": "1"}.get(text, text) for text in texts], dtype=object)


Scale = Literal["standard", "minmax", "none"]
#: A date gives its seconds, and two numbers each for its month, weekday and hour.
DATE_WIDTH = 7


class Encoder(TransformerMixin, BaseEstimator):
    """Imputes (median) and scales numbers and dates, one-hot encodes categories, and encodes text.

    `Columns` infers the kinds of a DataFrame's columns. For an array, the mask `nominal` gives the
    categorical ones. A missing category is a category of its own. The output has the numbers in
    the table's order, then dates, vectors, categories, and the SVD components of the text.
    """

    def __init__(self, scale: Scale = "standard", nominal: Bools | None = None):
        self.scale = scale
        self.nominal = nominal

    def fit(self, table: Rows, y: object = None, *, columns: Columns | None = None) -> Self:
        """Fit to `table`. If it is a sample of a larger table, pass that table's `columns`."""
        self.columns_ = columns = columns or Columns(table)
        nominal = columns.are("category") if self.nominal is None else self.nominal
        self._numeric = np.flatnonzero(columns.are("number") & ~nominal).tolist()
        date_columns = columns.indices("date")
        self._gaps = {i: dates.GapLimiter(seconds(columns.times(table, i))) for i in date_columns}
        numbers = self._numbers(table)
        numeric = [*self._numeric, *date_columns, *range(table.shape[1], numbers.shape[1])]
        scalers = {"standard": StandardScaler(), "minmax": MinMaxScaler(), "none": "passthrough"}
        imputer = SimpleImputer(strategy="median", keep_empty_features=True)
        one_hot = OneHotEncoder(
            handle_unknown="infrequent_if_exist", sparse_output=False, max_categories=MAX_CATEGORIES
        )
        parts = [
            ("numeric", make_pipeline(imputer, scalers[self.scale]), numeric),
            ("nominal", one_hot, np.flatnonzero(nominal)),
        ]
        self._transformer = ColumnTransformer(parts).set_output(transform="default").fit(numbers)
        return self

    def transform(self, table: Rows) -> Floats:
        rest, texts = self.without_text(table), self.columns_.texts(table)
        if texts is None:
            return rest
        rows = np.c_[rest, texts.svd]
        if self.scale == "standard":
            # An SVM's gamma assumes a variance of 1 per column, and SVD components have far less.
            rows *= np.sqrt(rows.shape[1] / (rest.shape[1] + SVD_NORM**2))
        return rows

    def without_text(self, table: Rows) -> Floats:
        return np.ascontiguousarray(self._transformer.transform(self._numbers(table)))

    def with_numeric_values(self, table: pd.DataFrame, values: Floats) -> pd.DataFrame:
        """A copy of `table` with its numeric columns replaced by `values`, except where missing."""
        result = table.copy()
        for new, index in zip(values.T, self._numeric, strict=False):
            if is_numeric_dtype(column := typed(table.iloc[:, index])):
                result.isetitem(index, np.where(column.isna(), np.nan, new))
        return result

    def _numbers(self, table: Rows) -> Floats:
        numbers, expanded = self.columns_.numbers(table), self.columns_.expanded(table)
        for index, limit_gaps in self._gaps.items():
            numbers[:, index] = limit_gaps(numbers[:, index])
        return np.c_[numbers, expanded] if expanded.size else numbers
