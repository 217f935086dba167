"""The output file of `stsemi label`: its format, the checks before the fit, and the writing."""

import gzip
import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, cast

import numpy as np

from stsemi.arrays import Ints
from stsemi.data.options import ReadOptions
from stsemi.data.read import is_parquet
from stsemi.data.read.frames import parquet_parts
from stsemi.data.read.table import EXCEL_SUFFIXES, Table
from stsemi.data.read.text_file import format_suffix, is_gzipped
from stsemi.errors import InputError
from stsemi.files import Writer, check_outputs, replacing
from stsemi.labeling.new_columns import NewColumns
from stsemi.labeling.write_arrow import write_converted, write_parquet_copy
from stsemi.labeling.write_excel import check_sheet_size, write_workbook_copy
from stsemi.labeling.write_text import write_text_copy

_PARQUET = (".parquet", ".pq")


class OutputFile:
    """The labeled copy of `source`. It never replaces an input. An edited file needs `force`."""

    def __init__(
        self, path: Path, source: Path, learn_from: Path | None, options: ReadOptions, force: bool
    ):
        self.path, self.source, self.options, self.force = path, source, options, force
        self.inputs = [source, learn_from] if learn_from else [source]
        if learn_from and all(map(Path.exists, self.inputs)) and learn_from.samefile(source):
            raise InputError("`learn_from` names the file that is to be filled; leave it out")
        for folder in filter(Path.is_dir, list(self.inputs)):
            if not is_parquet(folder):
                raise InputError(
                    f"{folder} is a folder; name one file, such as a partition's tra.dat"
                )
            if path.resolve().is_relative_to(folder.resolve()):
                raise InputError(
                    f"`out` would become a part of the input {folder}; write it elsewhere"
                )
            self.inputs += parquet_parts(folder)
        self._check_path()
        self.source_version = self._source_version()

    def row_numbers(self, table: Table) -> Ints:
        """Each data row's number in the output."""
        suffix = converted_to(table, self.path)
        if suffix == ".parquet" or (suffix and table.format == "keel"):
            return np.arange(len(table.lines)) + 2
        return table.row_numbers(table.lines)

    def check_writable(self, columns: NewColumns) -> None:
        """Write a trial copy to a temporary file, to find any problem before the fit."""
        table = columns.table
        if format_suffix(self.path) in EXCEL_SUFFIXES:
            last_other_row = table.row_numbers(np.array([max(table.other_rows, default=1)]))[0]
            check_sheet_size(columns, max(self.row_numbers(table)[-1], last_other_row))
        self._write(columns, writer=None)

    def write(self, columns: NewColumns, note: Callable[[str], None]) -> None:
        """Write the output. `note` is told what a change of format leaves out."""
        table, suffix = columns.table, converted_to(columns.table, self.path)
        if suffix and table.format == "workbook":
            sheet = table.sheet
            note(f"Note: {self.path} gets the values of the sheet {sheet!r}, and no other sheet")
        if suffix == ".parquet" and table.format == "delimited" and table.notes:
            note(f"Note: {self.path} gets only the column names and the data rows")
        # Either file may have changed during the fit.
        writer = self._check_path()
        if self._source_version() != self.source_version:
            raise table.error("the file changed while it was being labeled; run the command again")
        self._write(columns, writer)

    def _check_path(self) -> Writer:
        return check_outputs(
            [self.path], self.inputs, writer="label", source=self.source, force=self.force
        )

    def _source_version(self) -> list[tuple[int, int]]:
        files = filter(Path.exists, parquet_parts(self.source))
        return [(status.st_mtime_ns, status.st_size) for status in map(Path.stat, files)]

    def _write(self, columns: NewColumns, writer: Writer | None) -> None:
        """Write in the right format: to `path`, or to a temporary file if there is no `writer`."""
        table, suffix = columns.table, converted_to(columns.table, self.path)
        try:
            with ExitStack() as stack:
                stream: IO[bytes]
                if writer is None:
                    folder = next(filter(Path.exists, Path(os.path.realpath(self.path)).parents))
                    stream = stack.enter_context(TemporaryFile(dir=folder))
                else:
                    scratch = stack.enter_context(replacing(self.path, writer))
                    stream = stack.enter_context(scratch.open("wb"))
                if is_gzipped(self.path) and (suffix or table.format != "parquet"):
                    # Without a name or a time in the header, the same labels give the same bytes.
                    compressed = gzip.GzipFile("", "wb", 6, stream, mtime=0)
                    stream = cast(IO[bytes], stack.enter_context(compressed))
                if suffix:
                    write_converted(columns, self.options, suffix, stream, is_trial=writer is None)
                elif table.format == "parquet":
                    write_parquet_copy(columns, stream)
                elif table.format == "workbook":
                    write_workbook_copy(columns, stream)
                else:
                    write_text_copy(columns, self.options, stream)
        except OSError as error:
            raise OSError(f"{self.path} cannot be written: {error.strerror or error}") from error


def converted_to(table: Table, out: Path) -> str | None:
    """The suffix of the format that `out` asks for, or None if that is the input's format."""
    suffix = format_suffix(out)
    input_suffix = ".parquet" if table.path.is_dir() else format_suffix(table.path)
    is_text = table.format in ("delimited", "keel")
    if suffix == input_suffix and (is_text or out.suffix.lower() == table.path.suffix.lower()):
        return None
    if suffix in (".csv", ".tsv"):
        separators = "\t" if suffix == ".tsv" else ",;|"
        return None if table.format == "delimited" and table.separator in separators else suffix
    if suffix in (".xlsx", *_PARQUET) and not is_gzipped(out):
        if suffix == ".xlsx":
            return suffix
        return None if table.format == "parquet" else ".parquet"
    is_binary = suffix in (*EXCEL_SUFFIXES, *_PARQUET)
    if is_text and not is_binary and (suffix != ".arff" or table.format == "keel"):
        return None
    raise InputError(
        f"end `out` in {input_suffix!r}, as the input does, or in .csv, .tsv, .xlsx or .parquet"
    )
