"""The labeled copy of a file, whatever its format: whether it can be written, and writing it.

Writing a labeled table in another format than it was read from.

A value keeps its type where the new format can hold it exactly, and is written as text elsewhere.

Writing labels into a copy of a Parquet file. Every column keeps its type.
"""

import codecs
import csv
import gzip
import json
import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile
from types import SimpleNamespace
from typing import IO, Any, NamedTuple, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from stsemi.arrays import Ints
from stsemi.data.options import ReadOptions
from stsemi.data.read import excel as workbook
from stsemi.data.read import keel
from stsemi.data.read.added_columns import added_columns, check_aligned, holds_sources
from stsemi.data.read.cells import category_key, decimal_mark
from stsemi.data.read.delimited import escape_formula
from stsemi.data.read.features import table_decimal_mark
from stsemi.data.read.frames import parquet_parts, read_arrow
from stsemi.data.read.table import SAMPLE_ROWS, Table, quoted
from stsemi.data.read.text_file import is_gzipped
from stsemi.errors import InputError
from stsemi.files import Writer, replacing
from stsemi.labeling.new_columns import (
    BLANK,
    CELL_LENGTH,
    SHEET_COLUMNS,
    SHEET_ROWS,
    Filling,
    as_numbers,
    check_encodable,
    sheet_text,
)
from stsemi.labeling.write_excel import write_workbook_copy
from stsemi.labeling.write_text import write_text_copy

_CODECS = ("SNAPPY", "GZIP", "BROTLI", "LZ4", "ZSTD")
#: Spark and Avro trust these copies of the schema, which would hide the added columns from them.
_SCHEMA_COPIES = (b"org.apache.spark.sql.parquet.row.metadata", b"parquet.avro.schema")


def write_parquet_copy(filling: Filling, stream: IO[bytes]) -> None:
    """Write the Parquet file, or folder of parts, of `filling` to `stream`, labeled."""
    content = read_arrow(filling.table.path, exact=True)
    own = None if filling.is_target_new else content[filling.target]
    for name in filling.new_names.values():
        content = content.append_column(name, pa.nulls(len(content)))
    retyped = set()
    for position, column in zip(filling.positions, written_arrays(filling, own), strict=True):
        field = content.field(position)
        if field.type != column.type:
            retyped.add(field.name)
        content = content.set_column(
            position, field.with_type(column.type).with_nullable(True), column
        )
    metadata = _updated_metadata(content.schema.metadata or {}, retyped)
    pq.write_table(content.replace_schema_metadata(metadata), stream, compression=_codec(filling))


def written_arrays(filling: Filling, own: Any) -> list[Any]:
    """The filling's `written` columns as Arrow arrays. `own` is the target, if it has a type."""
    labels, sources, confidences, guesses = filling.written
    classes = _class_values(filling, own)
    # Arrow has no `take` for string views.
    plain = classes.cast(pa.large_string()) if pa.types.is_string_view(classes.type) else classes
    labels, guesses = (
        plain.take(pa.array(rows, mask=rows == BLANK)).cast(classes.type)
        for rows in (labels, guesses)
    )
    return [labels, text_array(sources.tolist()), pa.array(confidences, from_pandas=True), guesses]


def text_array(cells: list[str]) -> Any:
    """Cells as Arrow strings, with null for an empty one."""
    return pa.array([cell or None for cell in cells], pa.string())


def _class_values(filling: Filling, own: Any) -> Any:
    """The filling's `cells`, in the type of the file's `own` target if all classes fit that."""
    if own is not None and filling.examples:
        if max(filling.examples) < len(own):
            return own
        with suppress(pa.ArrowException):
            borrowed = text_array(list(filling.borrowed)).cast(own.type)
            texts = borrowed.cast(pa.string()).to_pylist()
            pairs = zip(texts, filling.borrowed, strict=True)
            if all(category_key(a.lower()) == category_key(b.lower()) for a, b in pairs):
                return pa.chunked_array([*own.chunks, borrowed])
    cells = filling.cells.tolist()
    values = set(cells) - {""}
    numbers = as_numbers(list(values), None)
    # Beside the classes 1 and 2, "none" is a third class and not a missing number.
    is_numeric = numbers and numbers.keys() >= set(filling.examples.values())
    return pa.array(map(numbers.get, cells)) if is_numeric else text_array(cells)


def _codec(filling: Filling) -> str:
    """The input's compression, or Snappy for one that pyarrow does not write."""
    about = next(m for m in map(pq.read_metadata, parquet_parts(filling.table.path)) if m.num_rows)
    codec = about.row_group(0).column(0).compression
    return "NONE" if codec == "UNCOMPRESSED" else codec if codec in _CODECS else "SNAPPY"


def _updated_metadata(metadata: dict[bytes, bytes], retyped: set[str]) -> dict[bytes, bytes]:
    """The file's metadata without what the new columns have made untrue."""
    metadata = {key: value for key, value in metadata.items() if key not in _SCHEMA_COPIES}
    if b"pandas" in metadata:
        about = json.loads(metadata[b"pandas"])
        about["columns"] = [c for c in about["columns"] if c.get("field_name") not in retyped]
        # pandas would convert the added names to the type of the others, such as int.
        if [level["pandas_type"] for level in about.get("column_indexes", [])] != ["unicode"]:
            about["column_indexes"] = []
        metadata[b"pandas"] = json.dumps(about).encode()
    return metadata


#: Spreadsheets disagree about the dates before this one.
_FIRST_SHEET_DAY = date(1900, 3, 1)
#: A text of this length fits a cell even if every character has to be spelled as _x0000_.
_SHORT_TEXT = CELL_LENGTH // 7
_TIME_OF_DAY = re.compile(r"\d\d:\d\d:[\d.]+")


class _Column(NamedTuple):
    texts: list[str]
    #: The same cells as an Arrow array of their type, which is string if they have no other.
    values: Any


def write_converted(
    filling: Filling, options: ReadOptions, suffix: str, stream: IO[bytes], *, is_trial: bool
) -> None:
    """Write the labeled table to `stream`, in the format of `suffix`."""
    table, columns = filling.table, _columns(filling, options)
    names = [*table.header[: filling.width], *filling.new_names.values()]
    if suffix == ".parquet":
        _write_parquet(table, names, columns, stream)
    elif suffix == ".xlsx":
        rows = _rows(table, names, list(map(_sheet_values, columns)))
        if is_trial:  # writing a sheet is slow, and only a long text can make a row fail
            rows = (r for r in rows if any(isinstance(v, str) and len(v) > _SHORT_TEXT for v in r))
        _write_workbook(rows, table.sheet or options.sheet or "labeled", stream)
    else:
        for name in filling.examples.values():  # also a class that no row has yet
            check_encodable(name, options.encoding)
        rows = _rows(table, names, [column.texts for column in columns])
        separator = "\t" if suffix == ".tsv" else options.separator or ","
        _write_delimited(rows, separator, options.encoding, stream)


def _columns(filling: Filling, options: ReadOptions) -> list[_Column]:
    table, written = filling.table, filling.written
    mark = options.decimal or (table.format == "delimited" and table_decimal_mark(table)) or "."
    if table.format == "parquet":
        content = read_arrow(table.path, exact=True)
        columns = [_from_parquet(table, at, content[at], mark) for at in range(filling.width)]
    else:
        columns = [_from_cells(table, at, options, mark) for at in range(filling.width)]
    # Text has no types, and a column of classes is stricter about what it takes for a number.
    has_type = table.format in ("parquet", "workbook") and not filling.is_target_new
    arrays = written_arrays(filling, columns[filling.target].values if has_type else None)
    labels = filling.texts(written.labels)
    if table.format == "keel":  # in other formats, KEEL's word for "no label" would be a class
        is_word = labels == keel.UNLABELED
        labels, arrays[0] = np.where(is_word, "", labels), pc.if_else(is_word, None, arrays[0])
    guesses = filling.texts(written.guesses).tolist()
    texts = labels.tolist(), written.sources.tolist(), written.confidence_texts(mark), guesses
    by_position = dict(enumerate(columns))
    by_position.update(zip(filling.positions, map(_Column, texts, arrays), strict=True))
    return [by_position[position] for position in sorted(by_position)]


def _from_cells(table: Table, position: int, options: ReadOptions, mark: str) -> _Column:
    """A column of a text file or a workbook."""
    texts, typed = table.columns[position].tolist(), table.typed.get(position)
    different = [text for text in dict.fromkeys(texts) if text]
    is_workbook = table.format == "workbook" and bool(different)
    if is_workbook and set(different) <= {"True", "False"}:
        values = pa.array([text == "True" if text else None for text in texts])
    elif is_workbook and typed is None:  # a text such as "123" stays text
        values = text_array(texts)
    elif typed is not None and typed.dtype.kind in "mM":
        is_time = typed.dtype.kind == "M" and all(map(_TIME_OF_DAY.fullmatch, different))
        values = pa.array(typed.dt.time if is_time else typed, from_pandas=True)
    else:
        mark = options.decimal or decimal_mark(different[:SAMPLE_ROWS]) or mark
        numbers = as_numbers(different, mark)
        values = pa.array(map(numbers.get, texts)) if numbers else text_array(texts)
    return _Column(texts, pa.chunked_array([values]))


def _from_parquet(table: Table, position: int, values: Any, mark: str) -> _Column:
    """A Parquet column with an exact text for each value. Lists and records become JSON."""
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    typed = table.typed.get(position)
    if typed is not None and typed.dtype.kind == "M" and not pa.types.is_temporal(values.type):
        texts = table.columns[position].tolist()  # Arrow has only the numbers of pandas' periods
        return _Column(texts, pa.chunked_array([text_array(texts)]))
    is_number = pa.types.is_floating(values.type) or pa.types.is_decimal(values.type)
    try:
        plain = values.cast(_text_type(values.type, is_number)).to_pylist()
        texts = list(map(_as_text, plain))
        is_held = not pa.types.is_temporal(values.type) or "out of range" not in "".join(texts)
    except (pa.ArrowException, OverflowError, ValueError):
        is_held = False
    if not is_held:
        raise table.error(
            f"{table.name(position)!r} has values of the type {values.type} that cannot be "
            "written as text; end `out` in .parquet"
        )
    if is_number:
        texts = ["" if text == "nan" else text.replace(".", mark) for text in texts]
    return _Column(texts, values)


def _text_type(kind: Any, is_number: bool = False) -> Any:
    """`kind` with strings in place of all values that Arrow prints more exactly than Python."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_text_type(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(_text_type(kind.key_type), _text_type(kind.item_type))
    if pa.types.is_nested(kind):
        return pa.large_list(_text_type(kind.value_type))
    if isinstance(kind, pa.BaseExtensionType):
        return kind if kind.extension_name == "arrow.uuid" else _text_type(kind.storage_type)
    is_json = pa.types.is_boolean(kind) or pa.types.is_integer(kind) or pa.types.is_floating(kind)
    is_kept = (is_json and not is_number) or pa.types.is_duration(kind)
    return kind if is_kept else pa.large_string()


def _as_text(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_as_text)
    if isinstance(value, timedelta):
        return str(pd.Timedelta(value))
    return "" if value is None else str(value)


def _sheet_values(column: _Column) -> Sequence[Any]:
    """The column's values if a sheet holds all of them exactly, and else its texts."""
    values, kind = column.values, column.values.type
    if pa.types.is_floating(kind):  # by way of text, a float32 of 0.1 stays 0.1
        values = values.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_nested(kind) or getattr(kind, "tz", None):
        return column.texts
    try:
        if pa.types.is_temporal(kind) and not pa.types.is_date(kind):
            # This fails for a finer value than the milliseconds that a sheet keeps.
            if pa.types.is_time(kind):
                values = values.cast(pa.time32("ms"))
            else:
                is_timestamp = pa.types.is_timestamp(kind)
                values = values.cast(pa.timestamp("ms") if is_timestamp else pa.duration("ms"))
        found = values.to_pylist()
    except (pa.ArrowException, OverflowError, ValueError):
        return column.texts
    # A sheet has no infinity, and "NA" among numbers stays as it was written.
    found = [None if isinstance(v, float) and not math.isfinite(v) else v for v in found]
    if not all(value is None or _fits_sheet(value) for value in found):
        return column.texts
    return [text if v is None else v for v, text in zip(found, column.texts, strict=True)]


def _fits_sheet(value: Any) -> bool:
    if isinstance(value, int | Decimal):
        return Decimal(f"{value:.15g}") == value
    if isinstance(value, date):
        return (value.date() if isinstance(value, datetime) else value) >= _FIRST_SHEET_DAY
    if isinstance(value, timedelta):
        return timedelta(0) <= value <= date.max - _FIRST_SHEET_DAY
    return isinstance(value, float | time)


def _rows(table: Table, names: list[str], columns: list[Sequence[Any]]) -> Iterator[Sequence[Any]]:
    """All rows from the first on. Titles, further header rows and footnotes keep their rows."""
    data = zip(*columns, strict=True)
    if table.format in ("keel", "parquet"):
        yield names
        yield from data
        return
    others = {}
    numbers = table.row_numbers(np.array(list(table.other_rows), dtype=np.intp)).tolist()
    for number, (line, row) in zip(numbers, table.other_rows.items(), strict=True):
        is_header = (table.header_line or line) < line < table.lines[0]
        padding = [""] * (len(names) - len(row)) if is_header or line > table.lines[-1] else []
        others[number] = names if line == table.header_line else row + padding
    data_numbers = set(table.row_numbers(table.lines).tolist())
    for number in range(1, max(data_numbers | others.keys()) + 1):
        yield next(data) if number in data_numbers else others.get(number, [])


def _write_delimited(
    rows: Iterator[Sequence[str]], separator: str, encoding: str, stream: IO[bytes]
) -> None:
    check_encodable(separator, encoding)
    encode = codecs.getincrementalencoder(encoding)().encode

    def write(line: str) -> None:
        check_encodable(line, encoding)
        stream.write(encode(line))

    # Runs of spaces count as one separator, so an empty cell between them needs quotes.
    quoting: Any = csv.QUOTE_ALL if separator == " " else csv.QUOTE_MINIMAL
    writer = csv.writer(SimpleNamespace(write=write), delimiter=separator, quoting=quoting)
    writer.writerows(map(escape_formula, row) for row in rows)


def _write_workbook(rows: Iterator[Sequence[Any]], title: str, stream: IO[bytes]) -> None:
    from openpyxl import Workbook  # slow to import
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet(re.sub(r"[][\\*?:/]", "_", title)[:31])

    def cell(value: Any) -> Any:
        if isinstance(value, bool | date | time | timedelta):
            return value
        # Left to itself, openpyxl makes a formula of "=1", and rounds a number to 16 digits.
        is_text = isinstance(value, str)
        made = WriteOnlyCell(sheet, sheet_text(value) if is_text else str(value).removesuffix(".0"))
        made.data_type = "s" if is_text else "n"
        return made

    content = BytesIO()  # after a failed write, openpyxl would leave its archive open
    try:
        for row in rows:
            sheet.append([None if value == "" else cell(value) for value in row])
        book.save(content)
    finally:
        with suppress(Exception):  # else its unfinished sheet prints a traceback when it is freed
            sheet.close()
    stream.write(content.getbuffer())


def _write_parquet(
    table: Table, names: list[str], columns: list[_Column], stream: IO[bytes]
) -> None:
    if not table.header_line or names.count("") > 1:
        names = [name or table.name(position) for position, name in enumerate(names)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise table.error(
            f"several columns are called {quoted(repeated)}, which Parquet's readers do not "
            "allow; rename them, or end `out` in .csv or .xlsx"
        )
    pq.write_table(pa.table([column.values for column in columns], names=names), stream)


_PARQUET = (".parquet", ".pq")


def converted_to(table: Table, out: Path) -> str | None:
    """The suffix of the format that `out` asks for, or None if that is the table's own."""
    suffix, own = _suffix(out), ".parquet" if table.path.is_dir() else _suffix(table.path)
    is_text = table.format in ("delimited", "keel")
    if suffix == own and (is_text or out.suffix.lower() == table.path.suffix.lower()):
        return None
    if suffix in (".csv", ".tsv"):
        fitting = "\t" if suffix == ".tsv" else ",;|"
        return None if table.format == "delimited" and table.separator in fitting else suffix
    if suffix in (".xlsx", *_PARQUET) and not is_gzipped(out):
        if suffix == ".xlsx":
            return suffix
        return None if table.format == "parquet" else ".parquet"
    is_binary = suffix in (*workbook.SUFFIXES, *_PARQUET)
    if is_text and not is_binary and (suffix != ".arff" or table.format == "keel"):
        return None
    raise InputError(
        f"end `out` in {own!r}, as the input does, or in .csv, .tsv, .xlsx or .parquet"
    )


def output_numbers(table: Table, out: Path) -> Ints:
    """Each data row's number in `out`."""
    suffix = converted_to(table, out)
    if suffix == ".parquet" or (suffix and table.format == "keel"):
        return np.arange(len(table.lines)) + 2
    return table.row_numbers(table.lines)


def check_added_columns(table: Table, target: int) -> None:
    """Refuse columns that have the added ones' names, but are not from an earlier labeling."""
    source, *_ = places = added_columns(table, target)
    names = [table.name(place) for place in places if place is not None]
    if names and (source is None or not holds_sources(table.columns[source])):
        raise table.error(
            f"the output adds columns of its own called {quoted(names)}; rename them. If they are "
            "left from an earlier output, delete them to accept its predictions as labels"
        )
    check_aligned(table, target)


def check_writable(trial: Filling, options: ReadOptions, out: Path) -> None:
    """Write a trial copy to a temporary file, to find any obstacle before the fit."""
    folder = next(above for above in Path(os.path.realpath(out)).parents if above.exists())
    with _naming_failures(out), TemporaryFile(dir=folder) as stream:
        _write(trial, options, out, stream, is_trial=True)


def write_copy(
    filling: Filling, options: ReadOptions, out: Path, writer: Writer | None = None
) -> None:
    """Write the file of `filling` to `out`, labeled."""
    with _naming_failures(out), replacing(out, writer) as scratch, scratch.open("wb") as stream:
        _write(filling, options, out, stream, is_trial=False)


@contextmanager
def _naming_failures(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(f"{out} cannot be written: {error.strerror or error}") from error


def _write(
    filling: Filling, options: ReadOptions, out: Path, stream: IO[bytes], *, is_trial: bool
) -> None:
    # pyarrow is slow to import, so the writers that need it are imported late.
    table, suffix = filling.table, converted_to(filling.table, out)
    if _suffix(out) in workbook.SUFFIXES:
        _check_fits_sheet(filling, out)
    if table.format == "parquet" and not suffix:
        return write_parquet_copy(filling, stream)
    if table.format == "workbook" and not suffix:
        return write_workbook_copy(filling, stream)
    with ExitStack() as stack:
        if is_gzipped(out):
            # Without a name or a time in it, the same labels give the same bytes.
            packer = stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0))
            stream = cast(IO[bytes], packer)
        if not suffix:
            return write_text_copy(filling, options, stream)

        return write_converted(filling, options, suffix, stream, is_trial=is_trial)


def _check_fits_sheet(filling: Filling, out: Path) -> None:
    table = filling.table
    last_other = table.row_numbers(np.array([max(table.other_rows, default=1)]))[0]
    sizes = {
        "rows": (max(output_numbers(table, out)[-1], last_other), SHEET_ROWS),
        "columns": (filling.width + len(filling.new_names), SHEET_COLUMNS),
    }
    for what, (size, most) in sizes.items():
        if size > most:
            raise table.error(
                f"the output has {size:,} {what}, and an xlsx sheet holds only {most:,}; end `out` "
                "in .csv or .parquet"
            )


def _suffix(path: Path) -> str:
    return (path.with_suffix("") if is_gzipped(path) else path).suffix.lower()
