"""Data in memory: a DataFrame, whose columns keep their types, or arrays."""

from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.dtypes import StringDType
from pandas.api.types import infer_dtype
from sklearn.utils import check_array, check_consistent_length

from stsemi.data.dataset import Dataset
from stsemi.data.options import ReadOptions
from stsemi.data.read.interpret import interpret
from stsemi.data.read.limits import check_size
from stsemi.data.read.table import Cells, LazyCells, Table, tidy
from stsemi.encoding.columns import typed
from stsemi.errors import InputError
from stsemi.labels import encode_labels

_NAME = Path("the DataFrame")


def read_in_memory(data: object, options: ReadOptions) -> Dataset:
    """Read a DataFrame, a `Dataset`, or (X, y) where -1 marks a row without a label."""
    given = sorted(options.model_fields_set & ReadOptions.model_fields.keys())
    if isinstance(data, tuple) and len(data) == 2:
        X, y = data
        try:
            classes, codes = encode_labels(y)
            check_consistent_length(X, codes)
            if not isinstance(X, pd.DataFrame):
                X = check_array(X, dtype=np.float64, ensure_all_finite="allow-nan", input_name="X")
                data = Dataset.of_numbers(X, codes, classes)
        except (TypeError, ValueError) as error:
            raise InputError(f"(X, y): {error}") from error
        if isinstance(X, pd.DataFrame):
            if "target" in given:
                raise InputError("'target' does not apply to (X, y), whose labels are y")
            data, target = X.copy(deep=False), getattr(y, "name", None) or "y"
            while target in X:
                target = f"{target}_"
            data[target] = pd.Categorical.from_codes(codes, pd.Index(classes))
            labels = {"target": str(target), "classes": tuple(map(str, classes))}
            options = options.model_copy(update=labels)
    if isinstance(data, pd.DataFrame):
        return interpret(frame_table(data, options), options)
    if not isinstance(data, Dataset):
        kind = type(data).__name__
        raise InputError(f"data must be a DataFrame, a tuple (X, y) or a Dataset, not {kind}")
    if given:
        raise InputError(f"{given[0]!r} applies only to a file or a DataFrame")
    return data


def frame_table(frame: pd.DataFrame, options: ReadOptions) -> Table:
    """All columns, without the index. A column of the dtype `category` is nominal."""
    check_size(_NAME, cells=frame.size)
    if frame.empty:
        raise InputError(f"{_NAME} is empty")
    columns = [column for _, column in frame.items()]
    values = typed_columns(columns)
    return Table(
        _NAME,
        "frame",
        tuple(tidy(str(name)) for name in frame.columns),
        LazyCells(len(columns), lambda index: as_cells(columns[index], options.decimal or ".")),
        np.arange(len(frame)) + 2,
        header_line=1,
        declared={i: "nominal" for i, column in values.items() if column.dtype == "category"},
        typed=values,
        locate=lambda table, row: f"{table.path}, index {frame.index[row]}",
    )


def typed_columns(columns: list[pd.Series]) -> dict[int, pd.Series]:
    """`Table.typed` for these columns: those that hold anything other than text."""
    values = enumerate(map(typed, columns))
    return {i: column for i, column in values if infer_dtype(column) not in ("string", "empty")}


def as_cells(column: pd.Series, mark: str) -> Cells:
    """A column as text, with `mark` as the decimal mark. A missing value is empty."""

    def text(value: object) -> str:
        if isinstance(value, np.ndarray):
            return str(value.tolist())  # NumPy itself would round and abbreviate
        return str(value).replace(".", mark) if isinstance(value, float | Decimal) else str(value)

    if column.dtype == object or (
        column.dtype.kind == "O" and isinstance(column.dtype, pd.ArrowDtype)
    ):
        return np.where(column.isna(), "", np.array(list(map(text, column)), StringDType()))
    codes, values = pd.factorize(column)
    return np.array([*map(text, values.tolist()), ""], StringDType())[codes]
