"""The outputs that are written from Arrow arrays: Parquet copies, and conversions of format.

A column keeps its type if the output format can hold all its values exactly, and is text otherwise.
"""

import csv
import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from io import BytesIO
from types import SimpleNamespace
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from stsemi.data.options import ReadOptions
from stsemi.data.read import keel
from stsemi.data.read.cells import category_key, decimal_mark
from stsemi.data.read.delimited import escape_formula
from stsemi.data.read.features import table_decimal_mark
from stsemi.data.read.frames import parquet_parts, read_arrow
from stsemi.data.read.table import SAMPLE_ROWS, Table, quoted
from stsemi.labeling.new_columns import BLANK, NewColumns, as_numbers
from stsemi.labeling.write_excel import CELL_LENGTH, sheet_text
from stsemi.labeling.write_text import write_lines

_CODECS = ("SNAPPY", "GZIP", "BROTLI", "LZ4", "ZSTD")
#: Spark and Avro trust these copies of the schema, which would hide the added columns from them.
_SCHEMA_COPIES = (b"org.apache.spark.sql.parquet.row.metadata", b"parquet.avro.schema")
#: Spreadsheets disagree about the dates before this one.
_FIRST_SHEET_DAY = date(1900, 3, 1)
#: A text of this length fits a cell even if every character has to be escaped as _x0000_.
_SHORT_TEXT = CELL_LENGTH // 7
_TIME_OF_DAY = re.compile(r"\d\d:\d\d:[\d.]+")


def write_parquet_copy(columns: NewColumns, stream: IO[bytes]) -> None:
    """Write a labeled copy of a Parquet file, or of a folder of parts, with the same types.

    The INT96 timestamps of Spark and Impala become ordinary timestamps with the same values.
    """
    content = read_arrow(columns.table.path, exact=True)
    arrays = _new_arrays(columns, None if columns.is_target_new else content[columns.target])
    for name in columns.new_names.values():
        content = content.append_column(name, pa.nulls(len(content)))
    retyped = set()
    for position, array in zip(columns.positions, arrays, strict=True):
        field = content.field(position).with_nullable(True)
        if field.type != array.type:
            retyped.add(field.name)
        content = content.set_column(position, field.with_type(array.type), array)
    content = content.replace_schema_metadata(_updated_metadata(content.schema, retyped))
    pq.write_table(content, stream, compression=_compression(columns.table))


def _new_arrays(columns: NewColumns, target: Any) -> list[Any]:
    """The four columns as Arrow arrays. `target` is the input's target column, if it has a type."""
    cells = _typed_cells(columns, target)
    # Arrow has no `take` for string views.
    plain = cells.cast(pa.large_string()) if pa.types.is_string_view(cells.type) else cells
    labels, guesses = (
        plain.take(pa.array(indices, mask=indices == BLANK)).cast(cells.type)
        for indices in (columns.labels, columns.guesses)
    )
    confidences = pa.array(columns.confidences, from_pandas=True)
    return [labels, _text_array(columns.sources.tolist()), confidences, guesses]


def _text_array(texts: Sequence[str]) -> Any:
    return pa.array([text or None for text in texts], pa.string())


def _typed_cells(columns: NewColumns, target: Any) -> Any:
    """`columns.cells` as an Arrow array, with the type of `target` if all classes fit in it."""
    if target is not None and columns.classes:
        if max(columns.classes) < len(target):
            return target
        with suppress(pa.ArrowException):
            classes = _text_array(columns.training_classes).cast(target.type)
            texts = classes.cast(pa.string()).to_pylist()
            pairs = zip(texts, columns.training_classes, strict=True)
            if all(category_key(a.lower()) == category_key(b.lower()) for a, b in pairs):
                return pa.chunked_array([*target.chunks, classes])
    cells = columns.cells.tolist()
    numbers = as_numbers(list(set(cells)), None)
    # Beside the classes 1 and 2, "none" is a third class and not a missing number.
    is_numeric = numbers and numbers.keys() >= set(columns.classes.values())
    return pa.array(map(numbers.get, cells)) if is_numeric else _text_array(cells)


def _compression(table: Table) -> str:
    """The input's compression, or Snappy for one that pyarrow does not write."""
    metadata = next(m for m in map(pq.read_metadata, parquet_parts(table.path)) if m.num_rows)
    codec = metadata.row_group(0).column(0).compression
    return "NONE" if codec == "UNCOMPRESSED" else codec if codec in _CODECS else "SNAPPY"


def _updated_metadata(schema: Any, retyped: set[str]) -> dict[bytes, bytes]:
    """The file's metadata, without the entries that the new columns make wrong."""
    metadata = {k: v for k, v in (schema.metadata or {}).items() if k not in _SCHEMA_COPIES}
    if saved := schema.pandas_metadata:
        saved["columns"] = [c for c in saved["columns"] if c.get("field_name") not in retyped]
        # pandas would convert the added names to the type of the others, such as int.
        if [level["pandas_type"] for level in saved.get("column_indexes", [])] != ["unicode"]:
            saved["column_indexes"] = []
        metadata[b"pandas"] = json.dumps(saved).encode()
    return metadata


class _Column(NamedTuple):
    """A column to convert, as text and as a typed Arrow array."""

    texts: list[str]
    values: Any


def write_converted(
    columns: NewColumns, options: ReadOptions, suffix: str, stream: IO[bytes], *, is_trial: bool
) -> None:
    """Write the labeled table in the format of `suffix`, which is not that of the input."""
    table, content = columns.table, _all_columns(columns, options)
    names = [*table.header[: columns.width], *columns.new_names.values()]
    if suffix == ".parquet":
        names = _parquet_names(table, names)
        pq.write_table(pa.table([column.values for column in content], names=names), stream)
    elif suffix == ".xlsx":
        rows = _rows(table, names, list(map(_sheet_values, content)))
        if is_trial:  # writing a sheet is slow, and only a long text can make a row fail
            rows = (r for r in rows if any(isinstance(v, str) and len(v) > _SHORT_TEXT for v in r))
        _write_workbook(rows, table.sheet or options.sheet or "labeled", stream)
    else:
        separator = "\t" if suffix == ".tsv" else options.separator or ","
        # Consecutive spaces count as one separator, so an empty cell between them needs quotes.
        quoting: Any = csv.QUOTE_ALL if separator == " " else csv.QUOTE_MINIMAL
        # `writerow` returns the result of `write`, which here is the line itself.
        writer = csv.writer(SimpleNamespace(write=str), delimiter=separator, quoting=quoting)
        rows = _rows(table, names, [column.texts for column in content])
        lines = (writer.writerow(map(escape_formula, row)) for row in rows)
        write_lines(lines, columns, options.encoding, stream)


def _all_columns(columns: NewColumns, options: ReadOptions) -> list[_Column]:
    """The input's columns and the new ones, in the order of the output."""
    table = columns.table
    mark = options.decimal or (table.format == "delimited" and table_decimal_mark(table)) or "."
    if table.format == "parquet":
        arrays = read_arrow(table.path, exact=True).columns
        content = {i: _from_parquet(table, i, array) for i, array in enumerate(arrays)}
    else:
        content = {i: _from_cells(table, i, options, mark) for i in range(columns.width)}
    # In a text file, the target's type is decided by the stricter rule of `_typed_cells`.
    has_type = table.format in ("parquet", "workbook") and not columns.is_target_new
    arrays = _new_arrays(columns, content[columns.target].values if has_type else None)
    labels, guesses = columns.texts(columns.labels), columns.texts(columns.guesses)
    if table.format == "keel":  # in other formats, KEEL's word for "no label" would be a class
        is_blank = labels == keel.UNLABELED
        labels, arrays[0] = np.where(is_blank, "", labels), pc.if_else(is_blank, None, arrays[0])
    confidences = columns.confidence_texts(mark)
    texts = labels.tolist(), columns.sources.tolist(), confidences, guesses.tolist()
    content.update(zip(columns.positions, map(_Column, texts, arrays), strict=True))
    return [content[position] for position in sorted(content)]


def _from_cells(table: Table, position: int, options: ReadOptions, mark: str) -> _Column:
    """A column of a text file or a workbook."""
    texts, typed = table.columns[position].tolist(), table.typed.get(position)
    unique = [text for text in dict.fromkeys(texts) if text]
    is_workbook = table.format == "workbook" and bool(unique)
    if is_workbook and set(unique) <= {"True", "False"}:
        values = pa.array([text == "True" if text else None for text in texts])
    elif is_workbook and typed is None:  # a text such as "123" stays text
        values = _text_array(texts)
    elif typed is not None and typed.dtype.kind in "mM":
        is_time = typed.dtype.kind == "M" and all(map(_TIME_OF_DAY.fullmatch, unique))
        values = pa.array(typed.dt.time if is_time else typed, from_pandas=True)
    else:
        mark = options.decimal or decimal_mark(unique[:SAMPLE_ROWS]) or mark
        numbers = as_numbers(unique, mark)
        values = pa.array(map(numbers.get, texts)) if numbers else _text_array(texts)
    return _Column(texts, pa.chunked_array([values]))


def _from_parquet(table: Table, position: int, values: Any) -> _Column:
    """A Parquet column with an exact text for each value. Lists and records become JSON."""
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    typed = table.typed.get(position)
    if typed is not None and typed.dtype.kind == "M" and not pa.types.is_temporal(values.type):
        # Arrow stores pandas' periods as integers.
        values = pa.chunked_array([_text_array(table.columns[position].tolist())])
    with suppress(pa.ArrowException, OverflowError, ValueError):
        if pa.types.is_floating(values.type) or pa.types.is_decimal(values.type):
            return _Column(table.columns[position].tolist(), values)
        texts = list(map(_as_text, values.cast(_text_type(values.type)).to_pylist()))
        if not pa.types.is_temporal(values.type) or "out of range" not in "".join(texts):
            return _Column(texts, values)
    raise table.error(
        f"{table.name(position)!r} has values of the type {values.type} that cannot be written as "
        "text; end `out` in .parquet"
    )


def _text_type(dtype: Any) -> Any:
    """`dtype` with strings in place of all values that Arrow prints more exactly than Python."""
    if pa.types.is_struct(dtype):
        return pa.struct([field.with_type(_text_type(field.type)) for field in dtype])
    if pa.types.is_map(dtype):
        return pa.map_(_text_type(dtype.key_type), _text_type(dtype.item_type))
    if pa.types.is_nested(dtype):
        return pa.large_list(_text_type(dtype.value_type))
    if isinstance(dtype, pa.BaseExtensionType):
        return dtype if dtype.extension_name == "arrow.uuid" else _text_type(dtype.storage_type)
    kept = pa.types.is_boolean, pa.types.is_integer, pa.types.is_floating, pa.types.is_duration
    return dtype if any(is_kept(dtype) for is_kept in kept) else pa.large_string()


def _as_text(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_as_text)
    if isinstance(value, timedelta):
        return str(pd.Timedelta(value))
    return "" if value is None else str(value)


def _sheet_values(column: _Column) -> Sequence[Any]:
    """The column's values if a sheet can hold all of them exactly, and its texts otherwise.

    A sheet cannot hold integers or decimals of over 15 digits, time zones, times finer than a
    millisecond, dates before March 1900, negative durations, lists or records.
    """
    values, dtype = column.values, column.values.type
    if pa.types.is_nested(dtype) or getattr(dtype, "tz", None):
        return column.texts
    try:
        if pa.types.is_floating(dtype):  # converted through text, a float32 of 0.1 stays 0.1
            values = values.cast(pa.string()).cast(pa.float64())
        # A sheet keeps milliseconds. These casts fail for a more precise value.
        elif pa.types.is_time(dtype):
            values = values.cast(pa.time32("ms"))
        elif pa.types.is_timestamp(dtype):
            values = values.cast(pa.timestamp("ms"))
        elif pa.types.is_duration(dtype):
            values = values.cast(pa.duration("ms"))
        cells = values.to_pylist()
    except (pa.ArrowException, OverflowError, ValueError):
        return column.texts
    # A sheet has no infinity, and "NA" among numbers stays as it was written.
    cells = [None if isinstance(v, float) and not math.isfinite(v) else v for v in cells]
    if not all(value is None or _fits_sheet(value) for value in cells):
        return column.texts
    return [text if v is None else v for v, text in zip(cells, column.texts, strict=True)]


def _fits_sheet(value: Any) -> bool:
    if isinstance(value, int | Decimal):
        return Decimal(f"{value:.15g}") == value
    if isinstance(value, date):
        return (value.date() if isinstance(value, datetime) else value) >= _FIRST_SHEET_DAY
    if isinstance(value, timedelta):
        return timedelta(0) <= value <= date.max - _FIRST_SHEET_DAY
    return isinstance(value, float | time)


def _rows(table: Table, names: list[str], columns: list[Sequence[Any]]) -> Iterator[Sequence[Any]]:
    """All rows of the output. Titles, further header rows and footnotes keep their rows."""
    data = zip(*columns, strict=True)
    if table.format in ("keel", "parquet"):
        yield names
        yield from data
        return
    other_rows = {}
    numbers = table.row_numbers(np.array(list(table.other_rows), dtype=np.intp)).tolist()
    for number, (line, row) in zip(numbers, table.other_rows.items(), strict=True):
        is_header = (table.header_line or line) < line < table.lines[0]
        padding = [""] * (len(names) - len(row)) if is_header or line > table.lines[-1] else []
        other_rows[number] = names if line == table.header_line else row + padding
    data_numbers = set(table.row_numbers(table.lines).tolist())
    for number in range(1, max(data_numbers | other_rows.keys()) + 1):
        yield next(data) if number in data_numbers else other_rows.get(number, [])


def _write_workbook(rows: Iterator[Sequence[Any]], title: str, stream: IO[bytes]) -> None:
    book = Workbook(write_only=True)
    sheet = book.create_sheet(re.sub(r"[][\\*?:/]", "_", title)[:31])

    def cell(value: Any) -> Any:
        if isinstance(value, bool | date | time | timedelta):
            return value
        # By default, openpyxl makes a formula of "=1", and rounds a number to 16 digits.
        is_text = isinstance(value, str)
        text = sheet_text(value) if is_text else str(value).removesuffix(".0")
        result = WriteOnlyCell(sheet, text)
        result.data_type = "s" if is_text else "n"
        return result

    content = BytesIO()  # after a failed write, openpyxl would leave its archive open
    try:
        for row in rows:
            sheet.append([None if value == "" else cell(value) for value in row])
        book.save(content)
    finally:
        with suppress(Exception):  # or its unfinished sheet prints a traceback when it is freed
            sheet.close()
    stream.write(content.getbuffer())


def _parquet_names(table: Table, names: list[str]) -> list[str]:
    if not table.header_line or names.count("") > 1:
        names = [name or table.name(position) for position, name in enumerate(names)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise table.error(
            f"several columns are called {quoted(repeated)}, which Parquet's readers do not "
            "allow; rename them, or end `out` in .csv or .xlsx"
        )
    return names
