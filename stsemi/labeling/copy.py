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
from stsemi.labeling.write_text import write_text_copy
from stsemi.labeling.write_workbook import write_workbook_copy

_FORMATS = {
    **dict.fromkeys((".csv", ".tsv"), "delimited"),
    ".arff": "keel",
    **dict.fromkeys(workbook.SUFFIXES, "workbook"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
}


def check_copy(table: Table, target: int, out: Path) -> None:
    """Refuse a name that belies the format, and added columns that cannot be written over."""
    if _misleads(out, table):
        own = _suffix(table.path)
        raise InputError(f"the output is a copy in the input's format, so end `out` in {own!r}")
    check_added_columns(table, target)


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
    if filling.table.format == "workbook":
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


def _misleads(out: Path, table: Table) -> bool:
    if table.format in ("workbook", "parquet"):
        return (out.suffix.lower(), _suffix(out)) != (
            table.path.suffix.lower(),
            _suffix(table.path),
        )
    suffix = _suffix(out)
    return suffix != _suffix(table.path) and (
        _FORMATS.get(suffix, table.format) != table.format
        or (suffix == ".tsv" and table.separator != "\t")
    )


def _suffix(path: Path) -> str:
    return (path.with_suffix("") if is_packed(path) else path).suffix.lower()
