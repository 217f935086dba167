"""The labeled copy of a file, whatever its format: whether it can be written, and writing it."""

from pathlib import Path

import numpy as np

from stsemi.arrays import Ints
from stsemi.data.options import ReadOptions
from stsemi.data.read import delimited, workbook
from stsemi.data.read.provenance import added_columns, check_aligned, holds_sources
from stsemi.data.read.table import Table, quoted
from stsemi.data.read.text import is_packed, read_text
from stsemi.errors import InputError
from stsemi.labeling.filling import Filling
from stsemi.labeling.write_converted import check_fits_sheet, write_converted
from stsemi.labeling.write_text import write_text_copy
from stsemi.labeling.write_workbook import write_workbook_copy

_PARQUET = (".parquet", ".pq")


def converted_to(table: Table, out: Path) -> str | None:
    """The suffix of the format that `out` asks for, or None if that is the table's own."""
    suffix, own = _suffix(out), _suffix(table.path)
    is_text = table.format in ("delimited", "keel")
    if suffix == own and (is_text or out.suffix.lower() == table.path.suffix.lower()):
        return None
    if suffix in (".csv", ".tsv"):
        fitting = "\t" if suffix == ".tsv" else ",;|"
        return None if table.format == "delimited" and table.separator in fitting else suffix
    if suffix in (".xlsx", *_PARQUET) and not is_packed(out):
        if suffix == ".xlsx":
            return suffix
        return None if table.format == "parquet" else ".parquet"
    is_binary = suffix in (*workbook.SUFFIXES, *_PARQUET)
    if is_text and not is_binary and (suffix != ".arff" or table.format == "keel"):
        return None
    raise InputError(
        f"end `out` in {own!r}, as the input does, or in .csv, .tsv, .xlsx or .parquet"
    )


def output_numbers(table: Table, options: ReadOptions, out: Path) -> Ints:
    """Each data row's number in `out`. Refuses a format that cannot hold the table."""
    suffix = converted_to(table, out)
    if suffix == ".parquet" or (suffix and table.format == "keel"):
        numbers = np.arange(len(table.lines)) + 2
    else:
        numbers = row_numbers(table, options)
    if suffix == ".xlsx":
        check_fits_sheet(table, numbers)
    return numbers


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


def write_copy(filling: Filling, options: ReadOptions, out: Path) -> None:
    """Write the file of `filling` to `out`, labeled."""
    if suffix := converted_to(filling.table, out):
        write_converted(filling, options, output_numbers(filling.table, options, out), out, suffix)
    elif filling.table.format == "workbook":
        write_workbook_copy(filling, out)
    elif filling.table.format == "parquet":
        from stsemi.labeling.write_parquet import write_parquet_copy  # pyarrow is slow to import

        write_parquet_copy(filling, out)
    else:
        write_text_copy(filling, options, out)


def row_numbers(table: Table, options: ReadOptions) -> Ints:
    """Each data row's number in a spreadsheet, or its line in a KEEL or ARFF file."""
    if table.format != "delimited":
        return table.lines
    lines = read_text(table.path, options.encoding).lines
    starts = [line for line, _ in delimited.records(table.path, lines, table.separator)]
    is_hinted = lines[0].startswith("sep=")  # Excel does not show this line
    return np.searchsorted(starts, table.lines) + 1 - is_hinted


def _suffix(path: Path) -> str:
    return (path.with_suffix("") if is_packed(path) else path).suffix.lower()
