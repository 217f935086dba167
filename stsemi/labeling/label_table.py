"""From a table's cells to what is to be written into it, for files and DataFrames alike."""

from collections.abc import Callable

import numpy as np

from stsemi.arrays import Ints
from stsemi.data.dataset import Dataset
from stsemi.data.options import ReadOptions
from stsemi.data.read.interpret import interpret
from stsemi.data.read.provenance import origins
from stsemi.data.read.table import Table, quoted
from stsemi.data.read.target import find_target
from stsemi.labeling.filling import Filling
from stsemi.labeling.label_dataset import label_dataset
from stsemi.labeling.report import Report
from stsemi.labeling.settings import Settings


def target_of(table: Table, options: ReadOptions) -> int:
    """The column to fill in, which is never guessed."""
    if options.target is None and table.format != "keel":
        raise table.error("name the column to fill in with `target`")
    return find_target(table, options)


def label_table(
    table: Table,
    options: ReadOptions,
    settings: Settings,
    numbers: Ints,
    note: Callable[[str], None],
) -> tuple[Filling, Report]:
    """Learn from the table's labels. The report calls its rows by their rising `numbers`."""
    target, data = target_of(table, options), interpret(table, options)
    for line in _describe(data):
        note(line)
    if (data.y >= 0).all():
        raise table.error(
            f"there is nothing to fill in: every row has a label in {table.name(target)!r}. If "
            f"one of {quoted(data.classes)} means no label, name it with `unlabeled`"
        )
    done = label_dataset(data, settings, origins(table, target), numbers)
    filling = Filling(
        table, target, data.y, done.origins, done.predicted, done.guess, done.confidence
    )
    first_cells = table.columns[int(target == 0)]  # they help to find a row
    for entry in (*done.report["suggested"], *done.report["doubtful"]):
        entry["first_cell"] = str(first_cells[np.searchsorted(numbers, entry["row"])]).strip()
    return filling, done.report | {"replaced": numbers[filling.replaced_rows()].tolist()}


def _describe(data: Dataset) -> list[str]:
    read = (
        f"Read {len(data.y):,} rows, {np.count_nonzero(data.y >= 0):,} of them labeled; features: "
        f"{np.count_nonzero(~data.nominal)} numeric, {np.count_nonzero(data.nominal)} nominal."
    )
    left_out = [f"left out {name!r}: {reason}" for name, reason in data.left_out.items()]
    return [read, *(f"Note: {line}" for line in (*left_out, *data.notes))]
