"""A table's columns as a complete matrix of numbers: fitted once, and applied to any rows."""

import re
from collections.abc import Iterable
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

Scale = Literal["standard", "minmax", "none"]
#: A nominal column's rarer values, and so unseen ones, share one indicator. This bounds the width.
MAX_CATEGORIES = 64


class Numbering:
    """One number a cell: a date's seconds, a category's place. An array is all numbers already."""

    def __init__(self, table: Rows):
        columns = table.items() if isinstance(table, pd.DataFrame) else ()
        typed = enumerate(_typed(column) for _, column in columns)
        self._categories = {at: _categories(column) for at, column in typed if _is_nominal(column)}
        self.nominal: Bools = np.isin(np.arange(table.shape[1]), list(self._categories))

    def __call__(self, table: Rows) -> Floats:
        """A missing value is NaN, and an unseen category -1."""
        if not isinstance(table, pd.DataFrame):
            if self._categories:
                raise ValueError("X must be a DataFrame, as it was in fit: it has nominal columns.")
            return table
        numbers = np.empty(table.shape)
        for at, (_, column) in enumerate(table.items()):
            if at in self._categories:
                places, values = pd.factorize(column)
                codes = self._categories[at].get_indexer(_as_text(values))
                numbers[:, at] = np.append(codes, np.nan)[places]
            elif (typed := _typed(column)).dtype.kind in "mM":
                seconds = typed.dt.as_unit("us").astype("int64") / 1e6
                numbers[:, at] = np.where(typed.isna(), np.nan, seconds)
            else:
                numbers[:, at] = pd.to_numeric(typed).to_numpy(float, na_value=np.nan)
        return numbers


class Encoder(TransformerMixin, BaseEstimator):
    """Median-imputes and scales numbers and dates; one-hot encodes the rest, missing as a value.

    A DataFrame's types tell which column is which, and for an array `nominal` does. The result
    has the numbers first, in the table's order.
    """

    def __init__(self, scale: Scale = "standard", nominal: Bools | None = None):
        self.scale = scale
        self.nominal = nominal

    def fit(self, table: Rows, y: object = None) -> Self:
        self.numbering_ = Numbering(table)
        nominal = self.numbering_.nominal if self.nominal is None else self.nominal
        self._numeric = np.flatnonzero(~nominal).tolist()
        scalers = {"standard": StandardScaler(), "minmax": MinMaxScaler(), "none": "passthrough"}
        imputer = SimpleImputer(strategy="median", keep_empty_features=True)
        indicators = OneHotEncoder(
            handle_unknown="infrequent_if_exist", sparse_output=False, max_categories=MAX_CATEGORIES
        )
        parts = [
            ("numeric", make_pipeline(imputer, scalers[self.scale]), self._numeric),
            ("nominal", indicators, np.flatnonzero(nominal)),
        ]
        self._parts = ColumnTransformer(parts).set_output(transform="default")
        self._parts.fit(self.numbering_(table))
        return self

    def transform(self, table: Rows) -> Floats:
        return np.ascontiguousarray(self._parts.transform(self.numbering_(table)))

    def moved(self, table: pd.DataFrame, positions: Floats) -> pd.DataFrame:
        """`table` with the numbers that its rows have at these positions. Nothing else can move."""
        moved = table.copy()
        for position, at in zip(positions.T, self._numeric, strict=False):
            if is_numeric_dtype(_typed(table.iloc[:, at])):
                moved.isetitem(at, position)
        return moved


def _is_nominal(column: pd.Series) -> bool:
    return not is_numeric_dtype(column) and column.dtype.kind not in "mM"


def _categories(column: pd.Series) -> pd.Index:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _as_text(column.cat.remove_unused_categories().cat.categories).unique()
    return _as_text(column.dropna().unique()).unique().sort_values()


def _as_text(values: Iterable[object]) -> pd.Index:
    """A category is its text, so that 1, 1.0, True and "1" are one, whatever type they come in."""
    texts = (re.sub(r"^(-?\d+)\.0+$", r"\1", str(value)) for value in values)
    return pd.Index([{"False": "0", "True": "1"}.get(text, text) for text in texts], dtype=object)


def _typed(column: pd.Series) -> pd.Series:
    """Databases and Parquet give numbers and dates as Python objects, which are no categories."""
    if column.dtype != object:
        return column
    kind = infer_dtype(column.dropna())
    if kind in ("date", "datetime"):
        return pd.to_datetime(column, utc=True)
    if kind in ("decimal", "integer", "floating", "mixed-integer-float"):
        return pd.to_numeric(column)
    return column.infer_objects()
