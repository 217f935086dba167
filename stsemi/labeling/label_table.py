"""Labeling a table that was read from a file or a DataFrame."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from stsemi.arrays import Ints
from stsemi.data.dataset import KIND_WORDS
from stsemi.data.options import ReadOptions
from stsemi.data.read.interpret import interpret
from stsemi.data.read.provenance import SUFFIXES, origins
from stsemi.data.read.table import Table, quoted, tidy
from stsemi.data.read.target import find_target
from stsemi.errors import InputError
from stsemi.labeling.copy import check_added_columns
from stsemi.labeling.filling import Filling
from stsemi.labeling.joining import Joined, join
from stsemi.labeling.label_dataset import label_dataset
from stsemi.labeling.report import Report
from stsemi.labeling.settings import Settings


class Numbered(NamedTuple):
    """A table, and the number by which the report identifies each row."""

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
    joined = _read(to_fill.table, learned, options, settings)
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
        # This cell, often an id, helps the user to find the row.
        entry["first_cell"] = str(source.table.columns[int(labels_at == 0)][place]).strip()
    report["audit"]["waiting"] = to_fill.numbers[joined.places[report["audit"]["waiting"]]].tolist()
    return filling, report | {
        "replaced": to_fill.numbers[filling.replaced_rows()].tolist(),
        "target": table.name(target),
        "left_out": _left_out(joined),
        "learned_from": str(learned.table.path) if learned else None,
    }


def _read(
    table: Table, learned: Numbered | None, options: ReadOptions, settings: Settings
) -> Joined:
    if learned:
        joined = join(table, learned.table, target_of(learned.table, options), options)
        check_added_columns(joined.table, joined.target)
        return joined
    try:
        target = target_of(table, options)
    except InputError as error:
        if not _is_new_name(table, options.target):
            raise
        if not settings.audit:
            advice = "To add it as a new column, and draw the first rows to label, use `audit`"
            raise InputError(f"{error}. {advice}") from None
        table, target = table.with_empty_column(tidy(str(options.target))), len(table.header)
        added = f"there is no column {table.name(target)!r}, so it is added"
        table = replace(table, notes=(*table.notes, added))
    places = np.arange(len(table.lines))
    check_added_columns(table, target)
    data = interpret(table, options, needs_classes=False)
    return Joined(table, target, data, origins(table, target), places >= 0, places, ())


def _is_new_name(table: Table, target: int | str | None) -> bool:
    """Whether `target` can name a new column: not a position, a typo or a second header line."""
    name = tidy(str(target or "")).casefold()
    if not name or name.lstrip("-").isdigit() or not table.header_line:
        return False
    # A header of several lines may have the name above or below the line that was read.
    nearby = [cell for row in table.other_rows.values() for cell in row]
    if table.format in ("delimited", "workbook"):
        nearby += [cell for cells in table.columns for cell in cells[:3]]
    is_nearby = any(tidy(cell).casefold() == name for cell in nearby)
    names = [known.casefold() for known in table.header]
    return not is_nearby and not get_close_matches(name, names, cutoff=0.75)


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
