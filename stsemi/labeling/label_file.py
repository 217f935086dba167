"""Labeling a file from start to end: read, predict, write a copy."""

import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np

from stsemi.data.dataset import Dataset
from stsemi.data.options import ReadOptions
from stsemi.data.read import read_table
from stsemi.data.read.interpret import interpret
from stsemi.data.read.provenance import origins
from stsemi.data.read.table import quoted
from stsemi.data.read.target import find_target
from stsemi.errors import InputError
from stsemi.files import check_outputs
from stsemi.labeling.copy import check_copy, row_numbers, write_copy
from stsemi.labeling.filling import Filling
from stsemi.labeling.label_dataset import label_dataset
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
    if options.target is None and table.format != "keel":
        raise table.error("name the column to fill in with `target`")
    target = find_target(table, options)
    check_copy(table, target, out)
    data = interpret(table, options)
    for line in _describe(data):
        note(line)
    if (data.y >= 0).all():
        raise table.error(
            f"there is nothing to fill in: every row has a label in {table.name(target)!r}. If "
            f"one of {quoted(data.classes)} means no label, name it with `unlabeled`"
        )

    numbers = row_numbers(table, options)
    done = label_dataset(data, settings, origins(table, target), numbers)
    filling = Filling(
        table, target, data.y, done.origins, done.predicted, done.guess, done.confidence
    )

    # Either file may have changed during the learning.
    check_outputs([out], [path], writer="label", source=path, force=force)
    if _version(path) != version:
        raise table.error("the file changed while it was being labeled; run the command again")
    write_copy(filling, options, out)

    first_cells = table.columns[int(target == 0)]  # they help to find a row
    for entry in (*done.report["suggested"], *done.report["doubtful"]):
        entry["first_cell"] = str(first_cells[np.searchsorted(numbers, entry["row"])]).strip()
    return done.report | {"replaced": numbers[filling.replaced_rows()].tolist()}


def _version(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None


def _describe(data: Dataset) -> list[str]:
    read = (
        f"Read {len(data.y):,} rows, {np.count_nonzero(data.y >= 0):,} of them labeled; features: "
        f"{np.count_nonzero(~data.nominal)} numeric, {np.count_nonzero(data.nominal)} nominal."
    )
    left_out = [f"left out {name!r}: {reason}" for name, reason in data.left_out.items()]
    return [read, *(f"Note: {line}" for line in (*left_out, *data.notes))]
