"""A table's columns as a complete matrix of numbers."""

from typing import Literal, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

from stsemi.arrays import Bools, Floats, Rows
from stsemi.encoding.columns import Columns, typed
from stsemi.encoding.dates import GapLimiter
from stsemi.encoding.text import MAX_CATEGORIES, TEXT_LENGTH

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
        rows = np.c_[rest, texts.axes]
        if self.scale == "standard":
            # An SVM's gamma counts on a variance of 1 a column, and the axes have far less.
            rows *= np.sqrt(rows.shape[1] / (rest.shape[1] + TEXT_LENGTH**2))
        return rows

    def without_text(self, table: Rows) -> Floats:
        return np.ascontiguousarray(self._parts.transform(self._numbers(table)))

    def moved(self, table: pd.DataFrame, positions: Floats) -> pd.DataFrame:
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
