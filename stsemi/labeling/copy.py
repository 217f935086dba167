"""The labeled copy of a file, whatever its format: whether it can be written, and writing it."""

import gzip
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, cast

import numpy as np

from stsemi.arrays import Ints
from stsemi.data.options import ReadOptions
from stsemi.data.read import workbook
from stsemi.data.read.provenance import added_columns, check_aligned, holds_sources
from stsemi.data.read.table import Table, quoted
from stsemi.data.read.text import is_packed
from stsemi.errors import InputError
from stsemi.files import Writer, replacing
from stsemi.labeling.cell_values import SHEET_COLUMNS, SHEET_ROWS
from stsemi.labeling.filling import Filling
from stsemi.labeling.write_text import write_text_copy
from stsemi.labeling.write_workbook import write_workbook_copy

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
        from stsemi.labeling.write_parquet import write_parquet_copy

        return write_parquet_copy(filling, stream)
    if table.format == "workbook" and not suffix:
        return write_workbook_copy(filling, stream)
    with ExitStack() as stack:
        if is_packed(out):
            # Without a name or a time in it, the same labels give the same bytes.
            packer = stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0))
            stream = cast(IO[bytes], packer)
        if not suffix:
            return write_text_copy(filling, options, stream)
        from stsemi.labeling.write_converted import write_converted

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
    return (path.with_suffix("") if is_packed(path) else path).suffix.lower()
