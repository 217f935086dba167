"""Labeling a file from start to end: read, predict, write a copy."""

import logging
from collections.abc import Callable
from pathlib import Path

from stsemi.data.options import ReadOptions
from stsemi.data.read import read_table
from stsemi.errors import InputError
from stsemi.files import check_outputs
from stsemi.labeling.copy import converted_to, output_numbers, row_numbers, write_copy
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
    if folder := next(filter(Path.is_dir, inputs), None):
        raise InputError(f"{folder} is a folder; name one file, such as a partition's tra.dat")
    check_outputs([out], inputs, writer="label", source=path, force=force)
    version = _version(path)
    table, learned = read_table(path, options), None
    numbers, converted = output_numbers(table, options, out), converted_to(table, out)
    if learn_from:
        other = read_table(learn_from, options)
        if learn_from.samefile(path):
            raise InputError("`learn_from` names the file that is to be filled; leave it out")
        learned = Numbered(other, row_numbers(other, options))
    filling, report = label_table(Numbered(table, numbers), options, settings, note, learned)
    if converted and table.format == "workbook":
        note(f"Note: {out} gets the values of the sheet {table.sheet!r}, and no other sheet")
    if converted == ".parquet" and table.format == "delimited" and table.notes:
        note(f"Note: {out} gets only the column names and the data rows")

    # Either file may have changed during the learning.
    check_outputs([out], inputs, writer="label", source=path, force=force)
    if _version(path) != version:
        raise table.error("the file changed while it was being labeled; run the command again")
    write_copy(filling, options, out)
    return report | {"converted": converted}


def _version(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None
