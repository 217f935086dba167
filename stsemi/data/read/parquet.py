"""Parquet files. Their values become text, so that they read as the same table does in CSV."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.dtypes import StringDType

from stsemi.data.options import ReadOptions
from stsemi.data.read.limits import check_size
from stsemi.data.read.table import Cells, Table, error_at, tidy


def read_parquet(path: Path, options: ReadOptions) -> Table:
    """Read all columns, in the file's order. The names count as line 1, the first row as line 2."""
    try:
        with path.open("rb") as file:
            about = pq.read_metadata(file)
            groups = [about.row_group(place) for place in range(about.num_row_groups)]
            size = sum(group.total_byte_size for group in groups)
            check_size(path, size=size, cells=about.num_rows * about.num_columns)
            # A text that repeats is stored once, so it is measured before it is spelled out.
            packed = pq.ParquetFile(file, read_dictionary=range(about.num_columns))
            content = packed.read(use_threads=False)
        check_size(path, size=sum(map(_unpacked_size, content.columns)))
        columns = [_cells(column, options.decimal or ".") for column in content.columns]
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        message = f"this is no readable Parquet file ({error}); unpack it, or save it again"
        raise error_at(path, None, message) from None
    if not content.num_rows:
        raise error_at(path, None, "there are no data rows")
    header = tuple(map(tidy, content.column_names))
    return Table(path, "parquet", header, columns, np.arange(content.num_rows) + 2, header_line=1)


def _unpacked_size(column: Any) -> int:
    if not pa.types.is_dictionary(column.type):
        return column.nbytes
    return sum(
        pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices), min_count=0).as_py()
        for chunk in column.chunks
    )


def _cells(column: Any, mark: str) -> Cells:
    try:
        text = column.cast(pa.large_string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, records and raw bytes
        values = column.to_pylist()
        return np.array(["" if value is None else str(value) for value in values], StringDType())
    if pa.types.is_boolean(column.type):
        text = pc.utf8_capitalize(text)
    elif pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
        text = pc.replace_substring(pc.replace_substring(text, "nan", ""), ".", mark)
    return text.fill_null("").to_numpy().astype(StringDType())
