"""Tables whose columns have dtypes: DataFrames, (X, y) pairs, and Parquet files and folders."""

import re
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.dtypes import StringDType
from pandas.api.types import infer_dtype
from sklearn.utils import check_array, check_consistent_length

from stsemi.data.dataset import Dataset
from stsemi.data.options import ReadOptions
from stsemi.data.read.table import Cells, LazyCells, Table, check_size, error_at, tidy
from stsemi.data.read.to_dataset import to_dataset
from stsemi.encoding.encoder import typed
from stsemi.errors import InputError
from stsemi.labels import encode_labels

_NAME = Path("the DataFrame")
_BATCH_ROWS = 2048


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
        return to_dataset(frame_table(data, options), options)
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
    table = _table(_NAME, "frame", frame.columns, columns, options)
    return replace(
        table,
        declared={i: "nominal" for i, column in table.typed.items() if column.dtype == "category"},
        locate=lambda table, row: f"{table.path}, index {frame.index[row]}",
    )


def _table(
    path: Path,
    format: Literal["frame", "parquet"],
    names: Iterable[object],
    columns: list[pd.Series],
    options: ReadOptions,
) -> Table:
    """The names count as line 1, and the first row as line 2."""
    convert = as_cells if format == "frame" else _arrow_cells
    cells = LazyCells(len(columns), lambda index: convert(columns[index], options.decimal or "."))
    header, lines = tuple(tidy(str(name)) for name in names), np.arange(len(columns[0])) + 2
    return Table(path, format, header, cells, lines, header_line=1, typed=typed_columns(columns))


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

    is_arrow = isinstance(column.dtype, pd.ArrowDtype)
    if column.dtype == object or (is_arrow and column.dtype.kind == "O"):
        return np.where(column.isna(), "", np.array(list(map(text, column)), StringDType()))
    codes, values = pd.factorize(column)
    return np.array([*map(text, values.tolist()), ""], StringDType())[codes]


def read_parquet(path: Path, options: ReadOptions) -> Table:
    """Read a Parquet file, or a folder of parts as Spark, Dask and Hive write it."""
    content = read_arrow(path)
    if not content.num_rows:
        raise error_at(path, None, "there are no data rows")
    # Parquet has no types for pandas' periods and integer categoricals, so pandas notes them here.
    metadata = (content.schema.pandas_metadata or {}).get("columns", [])
    saved = {column.get("field_name"): column for column in metadata}
    columns, nominal = [], []
    for index, field in enumerate(content.schema):
        dtypes = saved.get(field.name, {})
        columns.append(_series(content[index], str(dtypes.get("numpy_type"))))
        if pa.types.is_dictionary(field.type) or dtypes.get("pandas_type") == "categorical":
            nominal.append(index)
    table = _table(path, "parquet", content.column_names, columns, options)
    return replace(table, declared=dict.fromkeys(nominal, "nominal"))


def parquet_parts(path: Path) -> list[Path]:
    """The file itself, or a folder's data files in order, without _SUCCESS and hidden files."""
    if not path.is_dir():
        return [path]
    parts = [
        part
        for part in path.rglob("*")
        if part.is_file() and part.suffix.lower() in (".parquet", ".pq", ".parq", "")
        if not any(name[0] in "._" and "=" not in name for name in part.relative_to(path).parts)
    ]
    # part.2 comes before part.10.
    return sorted(parts, key=lambda part: re.sub(r"\d+", lambda n: n[0].zfill(20), str(part)))


def read_arrow(path: Path, *, exact: bool = False) -> Any:
    """Read a file or a folder as one Arrow table. Folder names such as site=north add columns.

    With `exact`, a timestamp that Arrow can only hold without its nanoseconds is an error.
    """
    parts = parquet_parts(path)
    if not parts:
        raise error_at(path, None, "this folder has no Parquet files")
    try:
        metadata = [pq.read_metadata(part) for part in parts]
        size = sum(
            m.row_group(g).total_byte_size for m in metadata for g in range(m.num_row_groups)
        )
        check_size(path, size=size, cells=sum(m.num_rows * m.num_columns for m in metadata))
        tables: list[Any] = []
        for part in parts:
            tables.append(_read_part(part, sum(table.nbytes for table in tables)))
            if set(tables[-1].column_names) != set(tables[0].column_names):
                message = f"{part.name} has other columns than {parts[0].name}; name one file"
                raise error_at(path, None, message)
        content = _concatenated(tables)
        int96 = {c.path for m in metadata for c in m.schema if c.physical_type == "INT96"}
        for index, name in enumerate(content.column_names):
            if any(f"{leaf}.".startswith(f"{name}.") for leaf in int96):
                content = _with_nanoseconds(content, index, path, exact)
        return _with_partition_keys(content, path, parts) if path.is_dir() else content
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        message = f"this is not a readable Parquet file ({error}); decompress it, or save it again"
        raise error_at(path, None, message) from None


def _read_part(path: Path, size: int) -> Any:
    """Read one file, after `size` bytes have been read from others."""
    # In nanoseconds, which is the default for Spark's int96 timestamps, the year 9999 overflows.
    with pq.ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
        batches = []
        for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
            # A repeated text is stored once, so the metadata does not bound the size in memory.
            size += sum(c.nbytes for c in batch.columns if not pa.types.is_dictionary(c.type))
            check_size(path, size=size)
            batches.append(batch)
        return pa.Table.from_batches(batches, file.schema_arrow)


def _concatenated(tables: list[Any]) -> Any:
    return pa.concat_tables(tables, promote_options="permissive") if tables[1:] else tables[0]


def _with_nanoseconds(content: Any, index: int, path: Path, exact: bool) -> Any:
    """Replace a column of int96 timestamps by its values in nanoseconds, if it has any."""
    name = content.column_names[index]
    in_nanoseconds = _concatenated(
        [pq.ParquetFile(part).read([name]) for part in parquet_parts(path)]
    )
    leaves = (
        _timestamps(column.combine_chunks()) for column in (content[index], in_nanoseconds[name])
    )
    pairs = [
        [leaf.view(pa.int64()).drop_null().to_numpy() for leaf in (micros, nanos)]
        for micros, nanos in zip(*leaves, strict=True)
        if micros.type != nanos.type
    ]
    # Both sides overflow in the same way, so any difference is due to nanoseconds.
    if all(np.array_equal(micros * 1000, nanos) for micros, nanos in pairs):
        return content
    if all((np.abs(micros) < np.iinfo(np.int64).max // 1000).all() for micros, _ in pairs):
        return content.set_column(index, in_nanoseconds.field(name), in_nanoseconds[name])
    if exact:
        raise error_at(
            path,
            None,
            f"{name!r} has both nanoseconds and dates outside the years 1677 to 2262, which cannot "
            "be copied together; round it to microseconds, or save the table without it",
        )
    return content


def _timestamps(array: Any) -> list[Any]:
    """The arrays of timestamps in an array, at any depth of nesting."""
    if pa.types.is_struct(array.type):
        return [leaf for child in array.flatten() for leaf in _timestamps(child)]
    if pa.types.is_nested(array.type):
        return _timestamps(array.values)
    return [array] if pa.types.is_timestamp(array.type) else []


def _with_partition_keys(content: Any, folder: Path, parts: list[Path]) -> Any:
    import pyarrow.dataset as ds  # slow to import

    dataset = ds.dataset(list(map(str, parts)), partitioning="hive", partition_base_dir=str(folder))
    for name in dataset.schema.names:
        if name not in content.column_names:
            content = content.append_column(name, dataset.to_table(columns=[name])[0])
    return content


def _series(column: Any, saved_dtype: str) -> pd.Series:
    if isinstance(column.type, pa.ExtensionType):
        column = pa.chunked_array([c.storage for c in column.chunks], column.type.storage_type)
    if saved_dtype.startswith("period[") and pa.types.is_int64(column.type):
        ordinals = column.fill_null(np.iinfo(np.int64).min).to_numpy()
        return pd.Series(pd.arrays.PeriodArray(ordinals, pd.PeriodDtype(saved_dtype)))
    return pd.Series(pd.arrays.ArrowExtensionArray(column))


def _arrow_cells(series: pd.Series, mark: str) -> Cells:
    """A column as text, formatted by Arrow where it can."""
    if not isinstance(series.dtype, pd.ArrowDtype) or series.dtype.kind == "m":
        return as_cells(series, mark)
    column = pa.chunked_array(pa.array(series))
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    try:
        text = column.cast(pa.large_string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, records and raw bytes
        return np.array([_nested_text(column, row) for row in range(len(column))], StringDType())
    if pa.types.is_boolean(column.type):
        text = pc.utf8_capitalize(text)
    elif pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
        text = pc.replace_substring(pc.replace_substring(text, "nan", ""), ".", mark)
    return text.fill_null("").to_numpy().astype(StringDType())


def _nested_text(column: Any, row: int) -> str:
    try:
        return str(column[row].as_py()) if column[row].is_valid else ""
    except (OverflowError, ValueError):  # Python's dates end with the year 9999
        return " ".join(column.slice(row, 1).combine_chunks().to_string().split())
