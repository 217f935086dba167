"""DataFrames. Their values become text, so that they read as the same table does in a file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.dtypes import StringDType

from stsemi.data.options import ReadOptions
from stsemi.data.read.limits import check_size
from stsemi.data.read.table import Cells, Table, tidy
from stsemi.errors import InputError

_NAME = Path("the DataFrame")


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
