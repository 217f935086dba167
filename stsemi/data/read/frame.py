"""Data in memory. A DataFrame's values become text, to read as the same table does in a file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.dtypes import StringDType
from sklearn.utils import check_array, check_consistent_length

from stsemi.data.dataset import Dataset
from stsemi.data.options import ReadOptions
from stsemi.data.read.interpret import interpret
from stsemi.data.read.limits import check_size
from stsemi.data.read.table import Cells, Table, tidy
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
    return _FrameTable(
        _NAME,
        "frame",
        tuple(tidy(str(name)) for name in frame.columns),
        [_cells(column, options.decimal or ".") for _, column in frame.items()],
        np.arange(len(frame)) + 2,
        header_line=1,
        declared={at: "nominal" for at, kind in enumerate(frame.dtypes) if kind == "category"},
        index=frame.index,
    )


@dataclass(frozen=True)
class _FrameTable(Table):
    """Its errors name a row by its index."""

    index: pd.Index | None = None

    def error(self, message: str, row: int | None = None) -> InputError:
        if row is None or self.index is None:
            return super().error(message)
        return InputError(f"{self.path}, index {self.index[row]}: {message}")


def _cells(column: pd.Series, mark: str) -> Cells:
    # A float's text is the shortest that reads back as the same float.
    texts = [str(v).replace(".", mark) if isinstance(v, float) else str(v) for v in column.tolist()]
    return np.where(column.isna(), "", np.array(texts, StringDType()))
