"""Labeling a file from start to end: read, predict, write a copy."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path

from stsemi.data.options import ReadOptions
from stsemi.data.read import is_parquet, read_table
from stsemi.errors import InputError
from stsemi.files import check_outputs
from stsemi.labeling.copy import check_writable, converted_to, output_numbers, write_copy
from stsemi.labeling.label_table import Numbered, label_table
from stsemi.labeling.report import Report
from stsemi.labeling.settings import Settings

_log = logging.getLogger(__name__)


def label_file(
    path: Path,
    out: Path,
    options: ReadOptions,
    settings: Settings,
    *,
    learn_from: Path | None = None,
    force: bool = False,
    note: Callable[[str], None] = _log.info,
) -> Report:
    """Write a copy of `path` to `out` with its blank labels filled in, and return the report."""
    inputs = [path, learn_from] if learn_from else [path]
    for folder in filter(Path.is_dir, list(inputs)):
        if not is_parquet(folder):
            raise InputError(f"{folder} is a folder; name one file, such as a partition's tra.dat")
        if out.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"`out` would become a part of the input {folder}; write it elsewhere")
        inputs += _files(folder)
    check_outputs([out], inputs, writer="label", source=path, force=force)
    version = _version(path)
    table, learned = read_table(path, options), None
    numbers, converted = output_numbers(table, out), converted_to(table, out)
    if learn_from:
        other = read_table(learn_from, options)
        if learn_from.samefile(path):
            raise InputError("`learn_from` names the file that is to be filled; leave it out")
        learned = Numbered(other, other.row_numbers(other.lines))
    check = partial(check_writable, options=options, out=out)
    filling, report = label_table(Numbered(table, numbers), options, settings, note, learned, check)
    if converted and table.format == "workbook":
        note(f"Note: {out} gets the values of the sheet {table.sheet!r}, and no other sheet")
    if converted == ".parquet" and table.format == "delimited" and table.notes:
        note(f"Note: {out} gets only the column names and the data rows")

    # Either file may have changed during the fit.
    writer = check_outputs([out], inputs, writer="label", source=path, force=force)
    if _version(path) != version:
        raise table.error("the file changed while it was being labeled; run the command again")
    write_copy(filling, options, out, writer)
    return report | {"converted": converted}


def _files(path: Path) -> list[Path]:
    """The file, or the parts in a Parquet folder."""
    if not path.is_dir():
        return [path] if path.exists() else []
    from stsemi.data.read.parquet import parquet_parts  # pyarrow is slow to import

    return parquet_parts(path)


def _version(path: Path) -> list[tuple[int, int]]:
    return [(status.st_mtime_ns, status.st_size) for status in map(Path.stat, _files(path))]
