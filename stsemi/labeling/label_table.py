"""From a table's cells to what is to be written into it, for files and DataFrames alike."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stsemi.arrays import Ints
from stsemi.data.dataset import KIND_WORDS
from stsemi.data.options import ReadOptions
from stsemi.data.read.interpret import interpret
from stsemi.data.read.provenance import SUFFIXES, origins
from stsemi.data.read.table import Table, quoted
from stsemi.data.read.target import find_target
from stsemi.labeling.copy import check_added_columns
from stsemi.labeling.filling import Filling
from stsemi.labeling.joining import Joined, join
from stsemi.labeling.label_dataset import label_dataset
from stsemi.labeling.report import Report
from stsemi.labeling.settings import Settings


class Numbered(NamedTuple):
    """A table, and what the report calls each of its rows."""

    table: Table
    numbers: Ints


def target_of(table: Table, options: ReadOptions) -> int:
    """The column to fill in, which is never guessed."""
    if options.target is None and table.format != "keel":
        raise table.error("name the column to fill in with `target`")
    return find_target(table, options)


def label_table(
    to_fill: Numbered,
    options: ReadOptions,
    settings: Settings,
    note: Callable[[str], None],
    learned: Numbered | None = None,
    check: Callable[[Filling], None] | None = None,
) -> tuple[Filling, Report]:
    """Learn from the table's labels, and from those of `learned`.

    `check` is called before the fit with placeholder answers, to test that they can be written.
    """
    joined = _read(to_fill.table, learned, options)
    table, target, data, own = joined.table, joined.target, joined.data, joined.own
    for line in _describe(joined, learned):
        note(line)
    if (data.y >= 0).all():
        raise table.error(
            f"there is nothing to fill in: every row has a label in {table.name(target)!r}. If "
            f"one of {quoted(data.classes)} means no label, name it with `unlabeled`"
        )
    trial = Filling.trial(
        table, target, data.y[own], joined.spellings, target == len(to_fill.table.header)
    )
    if check:
        check(trial)
    done = label_dataset(data, settings, joined.origins, own)
    filling = replace(
        trial,
        origins=done.origins[own],
        predicted=done.predicted[own],
        guess=done.guess[own],
        confidence=done.confidence[own],
    )

    report = done.report
    for entry in (*report["suggested"], *report["doubtful"]):
        source, place, labels_at = to_fill, joined.places[entry["row"]], target
        if learned and not own[entry["row"]]:
            source, labels_at = learned, target_of(learned.table, options)
            entry["file"] = str(learned.table.path)
        entry["row"] = int(source.numbers[place])
        # It helps to find the row.
        entry["first_cell"] = str(source.table.columns[int(labels_at == 0)][place]).strip()
    report["audit"]["waiting"] = to_fill.numbers[joined.places[report["audit"]["waiting"]]].tolist()
    return filling, report | {
        "replaced": to_fill.numbers[filling.replaced_rows()].tolist(),
        "target": table.name(target),
        "left_out": _left_out(joined),
        "learned_from": str(learned.table.path) if learned else None,
    }


def _read(table: Table, learned: Numbered | None, options: ReadOptions) -> Joined:
    if learned:
        joined = join(table, learned.table, target_of(learned.table, options), options)
        check_added_columns(joined.table, joined.target)
        return joined
    target, places = target_of(table, options), np.arange(len(table.lines))
    check_added_columns(table, target)
    data = interpret(table, options, needs_classes=False)
    return Joined(table, target, data, origins(table, target), places >= 0, places, ())


def _describe(joined: Joined, learned: Numbered | None) -> list[str]:
    data, own = joined.data, joined.own
    read = f"Read {own.sum():,} rows, {np.count_nonzero(data.y[own] >= 0):,} of them labeled"
    if learned:
        read += f", and {(~own).sum():,} labeled rows of {learned.table.path}"
    counts = {"number": 0, "category": 0} | Counter(map(str, data.kinds.values()))
    read += "; features: " + ", ".join(f"{n} {KIND_WORDS[kind]}" for kind, n in counts.items())
    left_out = [f"left out {name!r}: {reason}" for name, reason in _left_out(joined).items()]
    return [f"{read}.", *(f"Note: {line}" for line in (*left_out, *data.notes))]


def _left_out(joined: Joined) -> dict[str, str]:
    """The user's own columns that are not used, each with the reason."""
    added = [joined.table.name(joined.target) + suffix for suffix in SUFFIXES]
    return {name: reason for name, reason in joined.data.left_out.items() if name not in added}
