"""Labeling a file from start to end: read, predict, write a copy."""

import logging
from collections.abc import Callable
from pathlib import Path

from stsemi.data.options import ReadOptions
from stsemi.data.read import read_table
from stsemi.errors import InputError
from stsemi.files import check_outputs
from stsemi.labeling.copy import check_copy, row_numbers, write_copy
from stsemi.labeling.label_table import label_table, target_of
from stsemi.labeling.report import Report
from stsemi.labeling.settings import Settings

_log = logging.getLogger(__name__)


def label_file(
    path: Path,
    out: Path,
    options: ReadOptions,
    settings: Settings,
    *,
    force: bool = False,
    note: Callable[[str], None] = _log.info,
) -> Report:
    """Write a copy of `path` to `out` with its blank labels filled in, and return the report."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name one file, such as a partition's tra.dat")
    check_outputs([out], [path], writer="label", source=path, force=force)
    version = _version(path)
    table = read_table(path, options)
    target = target_of(table, options)
    check_copy(table, target, out)
    filling, report = label_table(table, options, settings, row_numbers(table, options), note)

    # Either file may have changed during the learning.
    check_outputs([out], [path], writer="label", source=path, force=force)
    if _version(path) != version:
        raise table.error("the file changed while it was being labeled; run the command again")
    write_copy(filling, options, out)
    return report


def _version(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None
